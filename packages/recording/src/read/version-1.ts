// Version 1 says neither which track a unit belongs to nor that a unit will never leave. This works both out, by the
// rules of the release that wrote it, so that its recordings look as they did.

import type { EventLine, EventOf, EventsLost, LineCause } from "../format/lines.js";

type Event = Exclude<EventLine, EventsLost>;
type OnTrack = EventOf<"StreamHeader" | "Object" | "Datagram">;
type Unit = EventOf<"Object" | "Datagram" | "ControlMessage">;
type Place = Pick<EventOf<"Discarded">, "from" | "streamId" | "key">;

interface NumberedTrack {
  readonly id: number;
  name: string | undefined;
}

interface Loss {
  readonly cause: LineCause;
  /** Whether it also takes the objects that wait on the event's stream. */
  readonly ofStream: boolean;
}

const DROPS = new Set(["Elided", "Dropped"]);
const CUTS = new Set(["Truncated", "StreamReset", "StreamFinished", "StreamRejected", "SourceStopped"]);

function lossOf(event: Event): Loss | undefined {
  switch (event.type) {
    case "ActionApplied": {
      const ofStream = CUTS.has(event.effect.kind);
      return ofStream || DROPS.has(event.effect.kind) ? { cause: "action", ofStream } : undefined;
    }
    case "ActionFailed":
      return { cause: "action", ofStream: false };
    case "Shaped": {
      const ofStream = event.outcome === "Reset";
      return ofStream || event.outcome === "Dropped" ? { cause: "shaping", ofStream } : undefined;
    }
    case "StreamEnded":
      if (event.end.code === undefined) return undefined;
      return { cause: event.end.kind === "Reset" ? "reset" : "stop", ofStream: true };
    case "Impairment":
      if (event.impairment.kind === "DatagramNotSent") return { cause: "not-sent", ofStream: false };
      return event.impairment.kind === "QueuedBytesAtTeardown" ? { cause: "unknown", ofStream: true } : undefined;
    default:
      return undefined;
  }
}

/** The count was then the least that was lost, where it now is the most. */
function explained(event: Event): Event {
  if (event.type !== "Impairment" || event.impairment.kind !== "QueuedBytesAtTeardown") return event;
  const unread = "unread" in event.impairment ? ", and whatever it had not yet read," : "";
  const explanation = `${event.impairment.bytes} bytes${unread} were still in the proxy when their stream or session ended`;
  return { ...event, explanation };
}

class Session {
  #trackCount = 0;
  /** By sender and alias or, for a fetch, by sender and name. */
  readonly #tracks = new Map<string, NumberedTrack>();
  readonly #streamTracks = new Map<string, { id: number; named: boolean }>();
  /** The units that have no fate yet, by `seq`. */
  readonly #waiting = new Map<number, Place>();
  /** Those that waited when events were last lost. Only an event that names one can still settle it. */
  #inDoubt = new Map<number, Place>();
  readonly #waitingObjects = new Map<string | undefined, Set<number>>();

  upgrade(event: Event): Event[] {
    switch (event.type) {
      case "ControlMessage":
        this.#arrived(event);
        return [event];
      case "Object":
      case "Datagram":
        this.#arrived(event);
        return [this.#addTrackId(event)];
      case "StreamHeader":
        return [this.#addTrackId(event)];
      case "Forwarded":
        this.#settle(event.unit);
        return [event];
      case "SessionEnded":
        return [...this.#discard([...this.#waiting.keys()], "unknown", event), event];
      default: {
        const loss = lossOf(event);
        const { key, unit } = event as Partial<EventOf<"ActionApplied">>;
        const units = [unit ?? 0, ...((loss?.ofStream && this.#waitingObjects.get(key)) || [])];
        if (event.type === "StreamEnded") this.#streamTracks.delete(event.key);
        return [explained(event), ...(loss ? this.#discard(units, loss.cause, event) : [])];
      }
    }
  }

  /** The departures of the units that wait may be among the lost events. */
  eventsLost(): void {
    this.#inDoubt = new Map(this.#waiting);
    this.#waiting.clear();
    this.#waitingObjects.clear();
  }

  #arrived(event: Unit): void {
    const { from, streamId, key } = event as Place;
    this.#waiting.set(event.seq, { from, streamId, key });
    if (event.type !== "Object") return;
    this.#waitingObjects.set(key, (this.#waitingObjects.get(key) ?? new Set<number>()).add(event.seq));
  }

  #settle(unit: number): Place | undefined {
    const place = this.#waiting.get(unit) ?? this.#inDoubt.get(unit);
    const onStream = this.#waitingObjects.get(place?.key);
    this.#waiting.delete(unit);
    this.#inDoubt.delete(unit);
    if (onStream?.delete(unit) && onStream.size === 0) this.#waitingObjects.delete(place?.key);
    return place;
  }

  #discard(units: readonly number[], cause: LineCause, { seq, time, sessionId }: Event): Event[] {
    return units.flatMap((unit): Event[] => {
      const place = this.#settle(unit);
      return place ? [{ type: "Discarded", seq, time, sessionId, ...place, unit, cause, inferred: true }] : [];
    });
  }

  /** In place, since a copy costs more than parsing the line did. */
  #addTrackId(event: OnTrack): OnTrack {
    (event as { trackId?: number }).trackId = this.#trackIdOf(event);
    return event;
  }

  /** A stream keeps its track, even if its alias is given to another. */
  #trackIdOf(event: OnTrack): number {
    if (event.type === "Datagram") return this.#lookUp(event);
    const named = event.track !== undefined;
    const known = this.#streamTracks.get(event.key);
    if (known && (known.named || !named)) return known.id;
    const id = this.#lookUp(event);
    this.#streamTracks.set(event.key, { id, named });
    return id;
  }

  #lookUp({ from, track, trackAlias }: OnTrack): number {
    const name = track && JSON.stringify(track);
    const key = `${from} ${trackAlias ?? `fetch ${name}`}`;
    let found = this.#tracks.get(key);
    const aliasReused = name !== undefined && found?.name !== undefined && found.name !== name;
    if (!found || aliasReused) {
      found = { id: ++this.#trackCount, name };
      this.#tracks.set(key, found);
    }
    found.name ??= name;
    return found.id;
  }
}

/** Returns a function that takes a recording's lines in order, and gives for each the lines that stand for it now. */
export function version1Upgrader(): (event: EventLine) => EventLine[] {
  const sessions = new Map<number, Session>();
  return (event) => {
    if (event.type === "EventsLost") {
      for (const session of sessions.values()) session.eventsLost();
      return [event];
    }
    const session = sessions.get(event.sessionId) ?? new Session();
    if (event.type === "SessionEnded") sessions.delete(event.sessionId);
    else sessions.set(event.sessionId, session);
    return session.upgrade(event);
  };
}
