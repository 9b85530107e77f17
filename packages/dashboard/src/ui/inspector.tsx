// What became of the selected object or message.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { formatCode, formatCount, formatDuration, formatTime } from "../trace/format.js";
import { DATAGRAM, Fate, messageOf, objectIndex, type SessionTrace } from "../trace/trace.js";
import { type Fact, Facts, HexDump, MessageDetail } from "./fields.js";
import { laneLabel, Remarks } from "./note-list.js";

interface Props {
  readonly session: SessionTrace;
  readonly draft: DraftInfo | undefined;
  readonly seq: number | undefined;
  readonly now: number;
}

const KEYS: readonly Fact[] = [
  ["Drag, ← →", "pan"],
  ["Wheel, + −", "zoom"],
  ["0", "fit the session"],
  [", .", "previous or next object"],
  ["P N", "previous or next fault"],
];

function journey(arrival: number, end: number, fate: Fate, now: number): Fact[] {
  const left = {
    [Fate.Forwarded]: `${formatTime(end)}, after ${formatDuration(end - arrival)}`,
    [Fate.Waiting]: `not yet, after ${formatDuration(Math.max(0, now - arrival))}`,
    [Fate.Withheld]: "never, or only in part",
    [Fate.Unknown]: "unknown: events were lost",
  };
  return [
    ["Arrived", formatTime(arrival)],
    ["Left", left[fate]],
  ];
}

function ObjectDetail({ session, draft, now, index }: Props & { index: number }): JSX.Element {
  const { arrival, end, fate, lane, stream, group, object, size, more } = session.objects;
  const { payload, undecoded, status, extensions, why, ...rest } = more[index] || {};
  const bytes = size[index] ?? 0;
  const rare = {
    Because: why,
    ...rest,
    status: status && formatCode(draft, "status", String(status)),
    extensions: extensions && JSON.stringify(extensions),
  };
  const facts: Fact[] = [
    ["Track", laneLabel(session, lane[index])],
    ["Carried", stream[index] === DATAGRAM ? "in a datagram" : `on stream ${stream[index]}`],
    ["Size", `${formatCount(bytes)} bytes`],
    ...journey(arrival[index] ?? 0, end[index] ?? 0, fate[index] ?? Fate.Unknown, now),
    ...Object.entries(rare).flatMap(([name, value]): Fact[] => (value ? [[name, String(value)]] : [])),
  ];
  return (
    <>
      <h3>{undecoded ? "Datagram that did not decode" : `Group ${group[index]}, object ${object[index]}`}</h3>
      <Facts facts={facts} />
      {typeof payload === "string" && <HexDump hex={payload} length={bytes} />}
    </>
  );
}

export function Inspector(props: Props): JSX.Element {
  const { session, seq = 0, now } = props;
  const index = objectIndex(session, seq);
  const message = messageOf(session, seq);
  const lastNote = session.notes.at(-1);
  const notes = useMemo(
    () => (seq && lastNote ? session.notes.filter((note) => (note.unit ?? note.seq) === seq) : []),
    [session, seq, lastNote],
  );
  return (
    <section class="card inspector" aria-label="Selection">
      {index !== undefined && <ObjectDetail {...props} index={index} />}
      {message && (
        <>
          <h3>{printable(`${message.event.message.type} from the ${message.event.from}`)}</h3>
          <Facts facts={journey(message.event.time, message.end, message.fate, now)} />
        </>
      )}
      <Remarks notes={notes} />
      {message && <MessageDetail event={message.event} />}
      {index === undefined && !message && notes.length === 0 && (
        <>
          <h3>Nothing selected</h3>
          <p class="hint">Each bar runs from a unit's arrival at the proxy to its departure. Click one to see more.</p>
          <Facts facts={KEYS} />
        </>
      )}
    </section>
  );
}
