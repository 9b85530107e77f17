// Control messages between client, proxy and relay, in the order in which they arrived and left.

import type { Side } from "@moqtap/engine";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { printable, trackLabel } from "../shared/text.js";
import { formatDuration, formatTime, MARK_NAMES, markClass } from "../trace/format.js";
import { Fate, Mark, type Message, type Note, type SessionTrace } from "../trace/trace.js";
import { MessageDetail } from "./fields.js";
import { Remarks } from "./note-list.js";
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

export function Ladder({ session, newest }: { session: SessionTrace; newest: boolean }): JSX.Element {
  const { messages, notes } = session;
  const lastNote = notes.at(-1);
  const injections = useMemo(() => lastNote && notes.filter((note) => note.injectedFrom), [notes, lastNote]);
  return (
    <div class="ladder">
      <div class="parties">
        <b>Client</b>
        <b>Proxy</b>
        <b>Relay</b>
      </div>
      <Paged items={rungsOf(messages, injections ?? [])} newest={newest} empty="No control message was decoded.">
        {(page) =>
          page.map((rung) =>
            rung.part === "injected" ? (
              <InjectedRung key={rung.note.seq} note={rung.note} />
            ) : (
              <MessageRung key={`${rung.message.seq} ${rung.part === "departure"}`} {...rung} notes={notes} />
            ),
          )
        }
      </Paged>
    </div>
  );
}

/** The first half is on the sender's side of the proxy, and the second on the receiver's. */
function Halves(props: { time: number; from: Side; first?: JSX.Element; second?: JSX.Element }): JSX.Element {
  return (
    <span class="rung">
      <time>{formatTime(props.time)}</time>
      <span class={`halves from-${props.from}`}>
        {props.first ?? <span />}
        {props.second ?? <span />}
      </span>
    </span>
  );
}

function InjectedRung({ note }: { note: Note }): JSX.Element {
  const arrow = (
    <span class="arrow changed">
      <b>{note.rule ?? "Injected"}</b> <small>{note.text}</small>
    </span>
  );
  return <Halves time={note.time} from={note.injectedFrom ?? "relay"} second={arrow} />;
}

function MessageRung({
  time,
  part,
  message,
  notes,
}: Extract<Rung, { message: Message }> & { notes: readonly Note[] }): JSX.Element {
  const [open, setOpen] = useState(false);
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
      {part === "departure" && name}{" "}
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
    <details onToggle={(toggle) => setOpen(toggle.currentTarget.open)}>
      <summary>
        <Halves
          time={time}
          from={event.from}
          first={part === "departure" ? undefined : arrival}
          second={fate === Fate.Forwarded && part !== "arrival" ? departure : stop}
        />
      </summary>
      {open && (
        <div class="opened">
          <Remarks notes={notes.filter(({ unit }) => unit === message.seq)} />
          <MessageDetail event={event} />
        </div>
      )}
    </details>
  );
}
