// Sends recorded objects on a fetch stream, as fast as the client takes them.

import type { SendStream } from "@moqtap/engine";
import type { GroupOrder, Location } from "@moqtap/wire";
import { openDataStream } from "../../feed.js";
import { compareIds } from "../../inputs.js";
import type { DataStream } from "../../outgoing-stream.js";
import { compareLocations, later } from "../indexing/recorded-track.js";
import { isObject, locationOf, type Step, type Steps } from "../indexing/steps.js";
import type { LapStep, Playhead } from "./playhead.js";
import type { Stage } from "./stage.js";
import { isWithin, type Window } from "./window.js";

/** The recorded objects within a window, in the laps that have begun. Only their indexes are held, a lap at a time. */
export class Selection {
  readonly #laps: number;

  constructor(
    readonly playhead: Playhead,
    private readonly window: Window,
    now: number,
  ) {
    this.#laps = Math.max(1, Math.ceil(playhead.positionAt(now) / Math.max(1, playhead.track.live.length)));
  }

  get last(): Location | undefined {
    let last: Location | undefined;
    for (const step of this.inOrder("descending")) {
      if (last && step.group < last.group) break;
      last = later(last, locationOf(step));
    }
    return last;
  }

  *inOrder(order: GroupOrder): Generator<LapStep> {
    const sign = order === "ascending" ? 1 : -1;
    for (let count = 0; count < this.#laps; count++)
      yield* this.#inLap(sign > 0 ? count : this.#laps - 1 - count, sign);
  }

  *#inLap(lap: number, sign: number): Generator<LapStep> {
    const { live, history, fetched } = this.playhead.track;
    const lists: Steps[] = lap === 0 ? [live, history, fetched] : [live];
    const stepOf = (index: number): Step => (lists[index % 3] as Steps).at(Math.floor(index / 3));
    const shift = BigInt(lap) * this.playhead.track.lap.groups;
    const found: number[] = [];
    for (const [which, list] of lists.entries()) {
      for (let index = 0; index < list.length; index++) {
        const step = list.at(index);
        if (isObject(step) && isWithin({ group: step.group + shift, object: step.id }, this.window))
          found.push(index * 3 + which);
      }
    }
    const compare = (a: Step, b: Step): number => sign * compareIds(a.group, b.group) || compareIds(a.id, b.id);
    let previous: Step | undefined;
    for (const index of found.sort((a, b) => compare(stepOf(a), stepOf(b)))) {
      const step = stepOf(index);
      if (!previous || compareLocations(locationOf(previous), locationOf(step)) !== 0)
        yield this.playhead.inLap(step, lap);
      previous = step;
    }
  }
}

export interface FetchAnswer {
  readonly requestId: bigint;
  readonly groupOrder: GroupOrder;
  /** The request's own stream, where the objects go on that. */
  readonly send?: SendStream;
  onOver(): void;
}

export function sendFetched(stage: Stage, selection: Selection, answer: FetchAnswer): DataStream {
  const { session, dialect } = stage;
  const { requestId, groupOrder, send, onOver } = answer;
  const header = { streamKind: "fetch", requestId } as const;
  const writer = session.codec.createStreamWriter(header, { groupOrder });
  const stream = openDataStream(session, header, writer, new Set<DataStream>(), send);
  const steps = selection.inOrder(groupOrder);
  const pump = stage.guard(() => {
    while (!stream.isOver && !stream.isFull) {
      const { value: step, done } = steps.next();
      const object = done ? undefined : selection.playhead.read(step);
      const fields = object && dialect.inFetch(object);
      if (fields) stream.put(fields);
      if (done) stream.finish();
    }
    if (stream.isOver) onOver();
    else stream.whenRoom(pump);
  });
  pump();
  return stream;
}
