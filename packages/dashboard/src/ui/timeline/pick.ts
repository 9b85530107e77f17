// Finding the unit that the pointer or a key asks for.

import { countBefore, countBelow, firstWhere, Mark, type SessionTrace } from "../../trace/trace.js";
import type { Box, Scene } from "./scene.js";

const REACH = 10;

export interface Pick {
  readonly seq: number;
  readonly time: number;
}

/** The `seq` of what is drawn nearest to a point. */
export function unitAt(scene: Scene, x: number, y: number): number | undefined {
  const { objects, messages, notes } = scene.session;
  let nearest: number | undefined;
  let least = REACH;
  const consider = (seq: number | undefined, box: Box | undefined): void => {
    if (!box) return;
    const across = Math.max(box.left - x, 0, x - box.right);
    const down = Math.max(box.top - y, 0, y - box.top - box.height);
    const distance = Math.hypot(across, down);
    if (distance < least) [nearest, least] = [seq, distance];
  };
  for (let index = countBelow(objects.arrival, scene.end) - 1; index >= 0; index--) {
    consider(objects.seq[index], scene.objectBox(index));
  }
  for (const message of messages) consider(message.seq, scene.messageBox(message));
  for (const note of notes) if (note.unit === undefined) consider(note.seq, scene.noteBox(note));
  for (const change of scene.landmarks.changes) consider(change.seq, scene.changeBox(change));
  return nearest;
}

/** The object beside `selected` or, with none selected, the first from the time `from`. */
export function stepObject(
  { objects }: SessionTrace,
  selected: number | undefined,
  from: number,
  step: 1 | -1,
): Pick | undefined {
  const next = selected === undefined ? undefined : countBelow(objects.seq, step > 0 ? selected + 1 : selected);
  const index = next === undefined ? countBelow(objects.arrival, from) : next + Math.min(step, 0);
  const seq = objects.seq[index];
  return seq === undefined ? undefined : { seq, time: objects.arrival[index] as number };
}

/** As `stepObject`, among the things that have a note. */
export function stepFault(
  { notes }: SessionTrace,
  selected: number | undefined,
  from: number,
  step: 1 | -1,
): Pick | undefined {
  const first = firstWhere(notes.length, (index) => (notes[index]?.time as number) >= from);
  let index = selected === undefined ? first : countBefore(notes, selected) + Math.min(step, 0);
  for (let note = notes[index]; note; note = notes[index]) {
    const seq = note.unit ?? note.seq;
    // A note may come long after its unit, and must not lead back to it.
    const leadsOn = selected === undefined || (seq - selected) * step > 0;
    if (leadsOn && (!note.aside || note.mark === Mark.Violation)) return { seq, time: note.time };
    index += step;
  }
  return undefined;
}
