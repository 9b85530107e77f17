// What became of the selected object or message, and why.

import { explainWait } from "@moqtap/engine/internal/explain";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { formatCode, formatCount, formatDuration, formatTime } from "../trace/format.js";
import { offersFor } from "../trace/offers.js";
import {
  type Causes,
  DATAGRAM,
  Fate,
  messageOf,
  moreOf,
  objectIndex,
  placeOf,
  type SessionTrace,
} from "../trace/trace.js";
import { type Fact, Facts, HexDump, MessageDetail, ToldDetail } from "./fields.js";
import { laneLabel, MarkChip, NoteText, subjectOf } from "./note-list.js";
import type { Editing } from "./rule-editor.js";
import type { Source } from "./source.js";

interface Props {
  readonly source: Source;
  readonly session: SessionTrace;
  readonly draft: DraftInfo | undefined;
  readonly seq: number | undefined;
  readonly now: number;
  readonly select: (seq: number, time?: number) => void;
  readonly edit: (editing: Editing) => void;
}

const KEYS: readonly Fact[] = [
  ["Drag, ← →", "pan"],
  ["Wheel, + −", "zoom"],
  ["Shift+wheel", "scroll the tracks"],
  ["0", "fit the session"],
  [", .", "previous or next object"],
  ["p n", "previous or next fault"],
  ["/", "search"],
];

function journey({ source, now }: Props, arrival: number, end: number, fate: Fate, { why }: Causes): Fact[] {
  const left = {
    [Fate.Forwarded]: `${formatTime(end)}, after ${formatDuration(end - arrival)}`,
    [Fate.Waiting]: source.live
      ? `not yet, after ${formatDuration(Math.max(0, now - arrival))}`
      : "unknown: the recording stops first",
    [Fate.Withheld]: "never, or only in part",
    [Fate.Unknown]: "unknown: events were lost",
  };
  return [["Arrived", formatTime(arrival)], ["Left", left[fate]], ...(why ? [["Because", why] as const] : [])];
}

function Behind({ session, select, unit }: Props & { unit: number }): JSX.Element {
  const { name, ids } = subjectOf(session, unit);
  const time = placeOf(session, unit)?.time;
  if (time === undefined) return <>behind an earlier part of its stream</>;
  return (
    <>
      behind{" "}
      <button type="button" class="link" onClick={() => select(unit, time)}>
        {ids ? `object ${ids}` : name}
      </button>
    </>
  );
}

function Waits(props: Props & Causes): JSX.Element[] {
  return (props.waits ?? []).map(({ cause, ms, behind }) => (
    <p key={cause} class="wait">
      It waited {formatDuration(ms)} {behind === undefined ? explainWait(cause) : <Behind {...props} unit={behind} />}.
    </p>
  ));
}

/** The first object of the same stream that has yet to leave, if that is another. */
function firstInLine({ objects }: SessionTrace, index: number): number | undefined {
  const { fate, stream, lane, seq } = objects;
  if (fate[index] !== Fate.Waiting || stream[index] === DATAGRAM) return undefined;
  let first = fate.indexOf(Fate.Waiting);
  while (stream[first] !== stream[index] || lane[first] !== lane[index]) first = fate.indexOf(Fate.Waiting, first + 1);
  return first === index ? undefined : seq[first];
}

function ObjectDetail(props: Props & { index: number }): JSX.Element {
  const { session, draft, index } = props;
  const { arrival, end, fate, lane, stream, group, object, size } = session.objects;
  const { payload, undecoded, status, extensions, why, waits, ...rest } = moreOf(session.objects, index);
  const bytes = size[index] ?? 0;
  const rare = {
    ...rest,
    status: status && formatCode(draft, "status", String(status)),
    extensions: Array.isArray(extensions) && extensions.map(({ type, value }) => `type ${type}: ${value}`).join(", "),
  };
  const facts: Fact[] = [
    ["Track", laneLabel(session, lane[index])],
    ["Carried", stream[index] === DATAGRAM ? "in a datagram" : `on stream ${stream[index]}`],
    ["Size", `${formatCount(bytes)} bytes`],
    ...journey(props, arrival[index] ?? 0, end[index] ?? 0, fate[index] ?? Fate.Unknown, { why }),
    ...Object.entries(rare).flatMap(([name, value]): Fact[] => (value ? [[name, String(value)]] : [])),
  ];
  const ahead = firstInLine(session, index);
  return (
    <>
      <h3>{undecoded ? "Datagram that did not decode" : `Group ${group[index]}, object ${object[index]}`}</h3>
      <Facts facts={facts} />
      <Waits {...props} waits={waits} />
      {ahead !== undefined && (
        <p class="wait">
          It is <Behind {...props} unit={ahead} />.
        </p>
      )}
      {typeof payload === "string" && <HexDump hex={payload} length={bytes} />}
    </>
  );
}

function Offers({ source: { live }, session, seq = 0, edit }: Props): JSX.Element | false {
  const offers = offersFor(session, seq, live?.status?.rules.map(({ name }) => name) ?? []);
  return (
    offers.length > 0 && (
      <div class="row offers">
        <span class="muted title">Rule:</span>
        {offers.map(({ label, yaml }) => (
          <button
            key={label}
            type="button"
            class="small"
            aria-label={`${label} the like of it`}
            onClick={() => edit({ yaml })}
          >
            {label}
          </button>
        ))}
      </div>
    )
  );
}

export function Inspector(props: Props): JSX.Element {
  const { source, session, draft, seq = 0 } = props;
  const index = objectIndex(session, seq);
  const message = messageOf(session, seq);
  const change = source.trace.changes.find((each) => each.seq === seq);
  const lastNote = session.notes.at(-1);
  const notes = useMemo(
    () => (seq && lastNote ? session.notes.filter((note) => (note.unit ?? note.seq) === seq) : []),
    [session, seq, lastNote],
  );
  const isUnit = index !== undefined || message !== undefined;
  const moment = isUnit ? undefined : (change ?? notes[0]);
  return (
    <section class={seq ? "card inspector" : "card inspector idle"} aria-label="Selection">
      <div class="content">
        {index !== undefined && <ObjectDetail {...props} index={index} />}
        {message && (
          <>
            <h3>{printable(`${message.event.message.type} from the ${message.event.from}`)}</h3>
            <Facts facts={journey(props, message.event.time, message.end, message.fate, message)} />
            <Waits {...props} waits={message.waits} />
          </>
        )}
        {moment && <h3>At {formatTime(moment.time)}</h3>}
        {change && <p>{change.text}</p>}
        {!change &&
          notes.map((note) => (
            <div key={`${note.seq} ${note.mark}`}>
              <MarkChip mark={note.mark} /> <NoteText note={note} draft={draft} />
              {note.told && <ToldDetail event={note.told} draft={draft} />}
            </div>
          ))}
        {message && <MessageDetail event={message.event} draft={draft} />}
        {!isUnit && !moment && (
          <>
            <h3>{seq ? "What was selected is not on this page" : "Nothing selected"}</h3>
            <p class="hint">
              Each bar runs from an object's arrival at the proxy to its departure. Click one to see more.
            </p>
            <Facts facts={KEYS} />
          </>
        )}
      </div>
      <Offers {...props} />
    </section>
  );
}
