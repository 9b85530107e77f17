import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatTime, MARK_NAMES, markClass } from "../trace/format.js";
import { Mark, messageOf, type Note, objectIndex, type SessionTrace } from "../trace/trace.js";
import { Paged } from "./paged.js";

interface Props {
  readonly session: SessionTrace;
  readonly newest: boolean;
  readonly select: (seq: number, time: number) => void;
}

function MarkChip({ mark }: { mark: Mark }): JSX.Element {
  return <span class={`chip ${markClass(mark)}`}>{MARK_NAMES[mark]}</span>;
}

/** The notes on one unit. */
export function Remarks({ notes }: { notes: readonly Note[] }): JSX.Element[] {
  return notes.map((note) => (
    <p key={note.seq}>
      <MarkChip mark={note.mark} /> {note.text} {note.rule && <span class="tag">{note.rule}</span>}
    </p>
  ));
}

export function laneLabel({ lanes }: SessionTrace, id: number | undefined): string {
  return lanes.find((lane) => lane.id === id)?.label ?? "";
}

function subjectOf(session: SessionTrace, { unit = 0, lane }: Note): string {
  const index = objectIndex(session, unit);
  const { group, object } = session.objects;
  if (index !== undefined) return `${laneLabel(session, lane)} ${group[index]}/${object[index]}`;
  return messageOf(session, unit)?.event.message.type ?? laneLabel(session, lane);
}

export function NoteList({ session, newest, select }: Props): JSX.Element {
  const [only, setOnly] = useState<number>(Mark.None);
  const notes = only === Mark.None ? session.notes : session.notes.filter(({ mark }) => mark === only);
  const row = (note: Note): JSX.Element => (
    <button key={note.seq} type="button" class="note" onClick={() => select(note.unit ?? note.seq, note.time)}>
      <time>{formatTime(note.time)}</time>
      <MarkChip mark={note.mark} />
      <span class="name">{subjectOf(session, note)}</span>
      <span>
        {note.text} {note.rule && <span class="tag">{note.rule}</span>}
      </span>
    </button>
  );
  const filter = (
    <label class="filter">
      Show{" "}
      <select onChange={(event) => setOnly(Number(event.currentTarget.value))}>
        {Object.values(Mark).map((mark) => (
          <option key={mark} value={mark}>
            {mark === Mark.None ? "All" : MARK_NAMES[mark]}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <Paged items={notes} newest={newest} tools={filter} empty="None.">
      {(page) => (newest ? page.reverse() : page).map(row)}
    </Paged>
  );
}
