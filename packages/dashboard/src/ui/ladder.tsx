// Control messages between client, proxy and relay, in the order in which they arrived and left.

import type { Side } from "@moqtap/engine";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { printable, trackLabel } from "../shared/text.js";
import { formatDuration, formatTime, MARK_NAMES, markClass } from "../trace/format.js";
import { Fate, Mark, type Message, type Note } from "../trace/trace.js";
import { contentOf } from "../trace/wording.js";
import type { ListProps } from "./note-list.js";
import { Paged } from "./paged.js";

/** A message that waited longer than this leaves on a rung of its own, so that overtaking shows. */
const LATE_MS = 20;

type Rung =
  | { readonly time: number; readonly part: "whole" | "arrival" | "departure"; readonly message: Message }
  | { readonly time: number; readonly part: "injected"; readonly note: Note };

function rungsOf(messages: readonly Message[], injections: readonly Note[]): Rung[] {
  const rungs = messages.flatMap((message): Rung[] => {
    const { event, fate, end, mark } = message;
    const deferred = mark === Mark.Delayed || mark === Mark.Held || end - event.time > LATE_MS;
    if (fate !== Fate.Forwarded || !deferred) return [{ time: event.time, part: "whole", message }];
    return [
      { time: event.time, part: "arrival", message },
      { time: end, part: "departure", message },
    ];
  });
  const injected = injections.map((note): Rung => ({ time: note.time, part: "injected", note }));
  return [...rungs, ...injected].sort((a, b) => a.time - b.time);
}

function seqOf(rung: Rung): number {
  return rung.part === "injected" ? (rung.note.unit ?? rung.note.seq) : rung.message.seq;
}

function keyOf(rung: Rung): string {
  return rung.part === "injected" ? `note ${rung.note.seq}` : `${rung.message.seq} ${rung.part === "departure"}`;
}

export function Ladder({ session, follows, selected, select }: ListProps): JSX.Element {
  const { messages, notes } = session;
  const lastNote = notes.at(-1);
  const ofOurs = useMemo(
    () => (lastNote ? notes.filter((note) => note.injectedFrom || note.told) : []),
    [notes, lastNote],
  );
  const toldFor = new Map(ofOurs.map(({ unit, told, injectedFrom }) => [injectedFrom ? undefined : unit, told]));
  const injections = ofOurs.filter((note) => note.injectedFrom);
  const parties = (
    <div class="parties">
      <b>Client</b>
      <b>Proxy</b>
      <b>Relay</b>
    </div>
  );
  const row = (rung: Rung): JSX.Element => (
    <button
      key={keyOf(rung)}
      type="button"
      class="rung"
      aria-current={seqOf(rung) === selected}
      onClick={() => select(seqOf(rung), rung.time)}
    >
      <time>{formatTime(rung.time)}</time>
      {rung.part === "injected" ? (
        <InjectedRung note={rung.note} />
      ) : (
        <MessageRung {...rung} told={toldFor.get(rung.message.seq)} />
      )}
    </button>
  );
  return (
    <div class="ladder">
      <Paged
        items={rungsOf(messages, injections)}
        {...{ keyOf, row, follows }}
        tools={parties}
        empty="No control message was decoded."
      />
    </div>
  );
}

/** The first half is on the sender's side of the proxy, and the second on the receiver's. */
function Halves(props: { from: Side; first?: JSX.Element; second?: JSX.Element }): JSX.Element {
  return (
    <span class={`halves from-${props.from}`}>
      {props.first ?? <span />}
      {props.second ?? <span />}
    </span>
  );
}

function InjectedRung({ note }: { note: Note }): JSX.Element {
  const arrow = (
    <span class="arrow changed">
      <b>{printable(note.told ? contentOf(note.told) : note.text)}</b>{" "}
      <small>injected {note.rule && `by ${note.rule}`}</small>
    </span>
  );
  return <Halves from={note.injectedFrom ?? "relay"} second={arrow} />;
}

function MessageRung({ part, message, told }: Extract<Rung, { message: Message }> & Pick<Note, "told">): JSX.Element {
  const { event, fate, mark, end } = message;
  const name = <b>{printable(event.message.type)}</b>;
  const done = mark === Mark.None ? "" : markClass(mark);
  const arrival = (
    <span class="arrow">
      {name} <small>{event.track && trackLabel(event.track)}</small>
    </span>
  );
  const departure = (
    <span class={`arrow ${done}`}>
      {told ? <b>{printable(contentOf(told))}</b> : part === "departure" && name}{" "}
      <small>{`${done && `${done}, `}left after ${formatDuration(end - event.time)}`}</small>
    </span>
  );
  const stuck = { [Fate.Waiting]: "Waiting", [Fate.Withheld]: "Not forwarded", [Fate.Unknown]: "Unknown" };
  const stop = (
    <span class={`stop ${done}`}>
      {done === "" && fate !== Fate.Forwarded ? stuck[fate] : done && MARK_NAMES[mark]}
    </span>
  );
  return (
    <Halves
      from={event.from}
      first={part === "departure" ? undefined : arrival}
      second={fate === Fate.Forwarded && part !== "arrival" ? departure : stop}
    />
  );
}
