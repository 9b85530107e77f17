import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { formatCount, formatNote, formatTime, MARK_NAMES, markClass } from "../trace/format.js";
import { type Change, Mark, messageOf, type Note, objectIndex, type SessionTrace } from "../trace/trace.js";
import { contentOf } from "../trace/wording.js";
import { Paged } from "./paged.js";

export interface ListProps {
  readonly session: SessionTrace;
  readonly draft: DraftInfo | undefined;
  /** The session is still going on. */
  readonly follows: boolean;
  readonly selected: number | undefined;
  readonly select: (seq: number, time: number) => void;
}

export function MarkChip({ mark }: { mark: Mark }): JSX.Element {
  return <span class={`chip ${markClass(mark)}`}>{MARK_NAMES[mark]}</span>;
}

export function Incidents({ count }: { count: number }): JSX.Element | false {
  return (
    count > 0 && (
      <span class="tag" title="Not injected: losses at a close, the peers' own resets, refused actions and the like">
        {formatCount(count)} {count === 1 ? "incident" : "incidents"}
      </span>
    )
  );
}

export function NoteText({ note, draft }: { note: Note; draft: DraftInfo | undefined }): JSX.Element {
  return (
    <span>
      {formatNote(draft, note)}
      {note.told && !note.aside && `: ${printable(contentOf(note.told))}`}{" "}
      {note.rule && <span class="tag">{note.rule}</span>}
    </span>
  );
}

/** A long name gives way, and the IDs after it do not. */
export function Named({ name, ids }: { name: string; ids?: string }): JSX.Element {
  return (
    <span class="named" title={name}>
      <span class="name">{name}</span> <span class="ids">{ids}</span>
    </span>
  );
}

export function laneLabel({ lanes }: SessionTrace, id: number | undefined): string {
  return lanes.find((lane) => lane.id === id)?.label ?? "";
}

export function subjectOf(session: SessionTrace, unit = 0, lane?: number): { name: string; ids?: string } {
  const index = objectIndex(session, unit);
  const { objects } = session;
  if (index === undefined)
    return { name: printable(messageOf(session, unit)?.event.message.type ?? laneLabel(session, lane)) };
  return { name: laneLabel(session, objects.lane[index]), ids: `${objects.group[index]}/${objects.object[index]}` };
}

export function NoteList({ session, draft, follows, selected, select }: ListProps): JSX.Element {
  const [only, setOnly] = useState<number>(Mark.None);
  const lastNote = session.notes.at(-1);
  const notes = useMemo(
    () => (lastNote ? session.notes.filter(({ mark, aside }) => (only === Mark.None ? !aside : mark === only)) : []),
    [session, only, lastNote],
  );
  const keyOf = ({ seq, mark }: Note): string => `${seq} ${mark}`;
  const row = (note: Note): JSX.Element => {
    const seq = note.unit ?? note.seq;
    return (
      <button
        key={keyOf(note)}
        type="button"
        class="note"
        aria-current={seq === selected}
        onClick={() => select(seq, note.time)}
      >
        <time>{formatTime(note.time)}</time>
        <MarkChip mark={note.mark} />
        <Named {...subjectOf(session, note.unit, note.lane)} />
        <NoteText note={note} draft={draft} />
      </button>
    );
  };
  const filter = (
    <label class="filter">
      Show{" "}
      <select value={only} onChange={(event) => setOnly(Number(event.currentTarget.value))}>
        {Object.values(Mark).map((mark) => (
          <option key={mark} value={mark}>
            {mark === Mark.None ? "Faults and incidents" : MARK_NAMES[mark]}
          </option>
        ))}
      </select>
    </label>
  );
  return <Paged key={only} items={notes} {...{ keyOf, row, follows }} tools={filter} empty="None." />;
}

export function ChangeList({
  changes,
  follows,
  selected,
  select,
}: ListProps & { changes: readonly Change[] }): JSX.Element {
  const row = ({ seq, time, text }: Change): JSX.Element => (
    <button key={seq} type="button" class="change" aria-current={seq === selected} onClick={() => select(seq, time)}>
      <time>{formatTime(time)}</time>
      <span>{text}</span>
    </button>
  );
  const empty = "No rule, shaping or network was set.";
  return <Paged items={changes} keyOf={({ seq }) => seq} {...{ row, follows, empty }} />;
}
