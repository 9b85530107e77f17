import type { EventOf } from "@moqtap/recording";
import { trackLabel } from "../shared/text.js";
import type { Lane, SessionTrace } from "./trace.js";

type OnTrack = EventOf<"StreamHeader" | "Object" | "Datagram">;

interface Entry {
  readonly lane: Lane;
  /** The track's full name, once known. */
  name: string | undefined;
}

/** Finds the lane of each unit of a session. Data that outruns its track's name joins the lane that gets the name. */
export class Lanes {
  readonly #entries = new Map<string, Entry>();
  #nextId = 0;

  constructor(private readonly session: SessionTrace) {}

  of(event: OnTrack): Lane {
    const { from, track, trackAlias } = event;
    const name = track && JSON.stringify(track);
    const key = `${from} ${trackAlias ?? `fetch ${name}`}`;
    let entry = this.#entries.get(key);
    const aliasReused = name !== undefined && entry?.name !== undefined && entry.name !== name;
    if (!entry || aliasReused) {
      const label = trackAlias === undefined ? "unknown track" : `alias ${trackAlias}`;
      entry = { lane: { id: this.#nextId++, from, label, highestObject: 0, lastSeq: 0 }, name: undefined };
      this.#entries.set(key, entry);
      this.session.lanes.push(entry.lane);
    }
    if (track && entry.name === undefined) {
      entry.name = name;
      entry.lane.label = trackLabel(track) + (trackAlias === undefined ? " (fetch)" : "");
    }
    entry.lane.lastSeq = event.seq;
    return entry.lane;
  }

  /** Lets go of the lanes that have had nothing since `seq`. */
  forget(seq: number): void {
    this.session.lanes = this.session.lanes.filter((lane) => lane.lastSeq >= seq);
    for (const [key, { lane }] of this.#entries) if (lane.lastSeq < seq) this.#entries.delete(key);
  }
}
