import type { Side } from "@moqtap/engine";
import type { EventOf } from "@moqtap/recording";
import { trackLabel } from "../shared/text.js";
import type { Lane, SessionTrace } from "./trace.js";

/** A number, since a string would be built and hashed for every object. */
function keyOf(from: Side, trackId: number | undefined, fetched: boolean): number {
  return 4 * (trackId ?? -1) + (from === "relay" ? 2 : 0) + (fetched ? 1 : 0);
}

/** Gives each track of a session a lane, and another for what is fetched from it. */
export class Lanes {
  readonly #session: SessionTrace;
  readonly #lanes = new Map<number, Lane>();
  #nextId = 0;

  constructor(session: SessionTrace) {
    this.#session = session;
  }

  of({ seq, from, track, trackId, trackAlias }: EventOf<"StreamHeader" | "Object" | "Datagram">): Lane {
    const fetched = trackAlias === undefined;
    const key = keyOf(from, trackId, fetched);
    let lane = this.#lanes.get(key);
    if (!lane) {
      const label = fetched ? "unknown track" : `alias ${trackAlias}`;
      lane = { id: this.#nextId++, from, label, alias: trackAlias, highestObject: 0, lastSeq: 0 };
      this.#lanes.set(key, lane);
      this.#session.lanes.push(lane);
    }
    if (track && !lane.track) {
      lane.track = { namespace: track.namespace, name: track.name, bytes: track.bytes };
      lane.label = trackLabel(track) + (fetched ? " (fetch)" : "");
    }
    lane.lastSeq = seq;
    return lane;
  }

  /** The lane of a track's subscription. */
  find(from: Side, trackId: number | undefined): Lane | undefined {
    return this.#lanes.get(keyOf(from, trackId, false));
  }

  /** Lets go of the lanes that have had nothing since `seq`. */
  forget(seq: number): void {
    this.#session.lanes = this.#session.lanes.filter((lane) => lane.lastSeq >= seq);
    for (const [key, lane] of this.#lanes) if (lane.lastSeq < seq) this.#lanes.delete(key);
  }
}
