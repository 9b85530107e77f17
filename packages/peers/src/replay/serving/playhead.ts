// One track in one session. It starts with the first subscription on its timeline, and then runs like a live track.
// A position counts steps across laps. Those below zero are the history, which was there before the start.

import type { EventFile } from "@moqtap/recording/internal";
import type { Location, ObjectFields } from "@moqtap/wire";
import { DEFAULT_PRIORITY } from "../../inputs.js";
import { later, type RecordedTrack } from "../indexing/recorded-track.js";
import { firstIndexWhere, isObject, locationOf, type Step } from "../indexing/steps.js";
import type { ObjectLine } from "../indexing/track-indexer.js";
import type { Dialect } from "./dialect.js";
import type { Timeline } from "./timeline.js";

/** A step with its group as the client sees it. */
export interface LapStep extends Step {
  readonly lap: number;
}

export type ReplayedObject = ObjectFields & { readonly groupId: bigint; readonly priority: number };

export interface Medium {
  readonly file: EventFile;
  readonly dialect: Dialect;
  readonly loop: boolean;
  readonly timeline: Timeline;
}

export class Playhead {
  readonly #medium: Medium;
  #hasSubscribed = false;
  #counted: { position: number; largest: Location | undefined };

  constructor(
    readonly track: RecordedTrack,
    medium: Medium,
  ) {
    this.#medium = medium;
    this.#counted = { position: 0, largest: track.facts.largest };
  }

  get #shift(): number | undefined {
    return this.#medium.timeline.shiftOf(this.track);
  }

  get hasStarted(): boolean {
    return this.#shift !== undefined;
  }

  get loops(): boolean {
    return this.#medium.loop && this.track.live.length > 0;
  }

  /** When the track ends, on the session's clock. */
  get endsAt(): number {
    return this.#medium.loop ? Number.POSITIVE_INFINITY : this.track.endsAt + (this.#shift ?? 0);
  }

  start(now: number): void {
    this.#medium.timeline.start(this.track, now);
    this.#hasSubscribed = true;
  }

  /** Undefined past the end. */
  stepAt(position: number): LapStep | undefined {
    const { live, history } = this.track;
    if (position < 0) return { ...history.at(history.length + position), time: this.track.startsAt, lap: 0 };
    if (position >= live.length && !this.loops) return undefined;
    return this.inLap(live.at(position % live.length), Math.floor(position / live.length));
  }

  inLap(step: Step, lap: number): LapStep {
    return { ...step, lap, group: step.group + BigInt(lap) * this.track.lap.groups };
  }

  /** On the session's clock. */
  dueAt({ time, lap }: LapStep): number {
    return time + lap * this.track.lap.ms + (this.#shift ?? 0);
  }

  /**
   * The first step that is still to come for this session. Until it has subscribed, that is the start of the latest
   * group: a client that needed a whole group from the recorded relay needs one when it dials again, too.
   */
  positionAt(now: number): number {
    const edge = this.#edgeAt(now);
    // Where a group is one stream, a subscription goes back to its start anyway.
    if (this.#hasSubscribed || this.#medium.dialect.byPosition) return edge;
    for (let position = edge - 1; position >= Math.max(0, edge - this.track.live.length); position--) {
      const step = this.stepAt(position) as LapStep;
      if (isObject(step) && step.id === 0n) return position;
    }
    return edge;
  }

  /** The first step that is not in the past. */
  #edgeAt(now: number): number {
    const { live, lap, startsAt } = this.track;
    if (this.#shift === undefined || live.length === 0) return 0;
    // Rounding must not put a track's very first step in the past.
    const elapsed = now - (this.#shift + startsAt);
    if (elapsed <= 0) return 0;
    const laps = this.#medium.loop ? Math.floor(elapsed / lap.ms) + 1 : 1;
    return firstIndexWhere(laps * live.length, (position) => this.dueAt(this.stepAt(position) as LapStep) >= now);
  }

  largestAt(now: number): Location | undefined {
    const position = this.positionAt(now);
    let { largest } = this.#counted;
    for (let each = Math.max(this.#counted.position, position - this.track.live.length); each < position; each++) {
      const step = this.stepAt(each) as LapStep;
      if (isObject(step)) largest = later(largest, locationOf(step));
    }
    this.#counted = { position, largest };
    return largest;
  }

  /** Reads an object from the file. Undefined for a status that is not sent. */
  read(step: LapStep): ReplayedObject | undefined {
    const { file, dialect, loop } = this.#medium;
    const { codec, lap, startsAt } = this.track;
    const line = file.eventAt(step.offset) as ObjectLine;
    const { payload } = step.toPayload > 0 ? (file.eventAt(step.offset + step.toPayload) as ObjectLine) : line;
    if (line.objectId !== String(step.id)) throw new Error(`${file.path} has changed since it was opened.`);
    const status = line.status === undefined ? undefined : dialect.statusOf(BigInt(line.status), codec, loop);
    if (line.status !== undefined && status === undefined) return undefined;
    // With no timestamp of its own, an object has that of its arrival, in milliseconds.
    const timestamp = BigInt(line.timestamp ?? Math.max(0, Math.round(step.time - startsAt)));
    return {
      groupId: step.group,
      subgroupId: line.subgroupId === undefined ? undefined : BigInt(line.subgroupId),
      objectId: step.id,
      priority: line.priority ?? this.track.facts.defaultPriority ?? DEFAULT_PRIORITY,
      status,
      timestamp: timestamp + BigInt(step.lap) * lap.timestamps,
      extensions: line.extensions?.map(({ type, value }) => ({
        type: BigInt(type),
        value: BigInt(type) % 2n === 0n ? BigInt(value) : Buffer.from(value, "hex"),
      })),
      payload: payload === undefined ? new Uint8Array(line.payloadLength ?? 0) : Buffer.from(payload, "hex"),
    };
  }
}
