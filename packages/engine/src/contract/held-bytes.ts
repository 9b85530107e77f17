// How much memory a collection of events keeps alive.

import type { Track } from "../hook/hook.js";
import type { ProxyEvent } from "./events.js";

/** For each value of a message, besides its text. */
const VALUE_BYTES = 32;
/** Events of media are many, and but for their track, extensions and payload they all have about one size. */
const MEDIA: ReadonlySet<string> = new Set([
  "StreamOpened",
  "StreamHeader",
  "Object",
  "Datagram",
  "Forwarded",
  "Discarded",
]);

function bytesOfTrack({ namespace, name = "" }: Track): number {
  // A name is kept as bytes and as text.
  return namespace.reduce((sum, part) => sum + 8 * VALUE_BYTES + 3 * part.length, 3 * name.length);
}

/** What events share, such as a track or the buffer under a view, counts once while any of them is held. */
export class HeldBytes {
  total = 0;
  readonly #holders = new Map<object, { count: number; bytes: number }>();

  add(event: ProxyEvent): void {
    this.#event(event, 1);
  }

  remove(event: ProxyEvent): void {
    this.#event(event, -1);
  }

  #event(event: ProxyEvent, sign: number): void {
    const { track, extensions, payload } = event as { track?: Track; extensions?: unknown; payload?: unknown };
    if (track) this.#share(track, sign, bytesOfTrack);
    if (MEDIA.has(event.type)) {
      if (extensions) this.#value(extensions, sign);
      if (payload) this.#value(payload, sign);
    } else {
      for (const value of Object.values(event)) if (value !== track) this.#value(value, sign);
    }
  }

  #value(value: unknown, sign: number): void {
    if (typeof value === "string") this.total += sign * value.length;
    if (typeof value !== "object" || value === null) return;
    if (value instanceof Uint8Array) {
      this.#share(value.buffer, sign, ({ byteLength }) => byteLength);
      return;
    }
    for (const inner of Object.values(value)) {
      this.total += sign * VALUE_BYTES;
      this.#value(inner, sign);
    }
  }

  #share<Thing extends object>(thing: Thing, sign: number, measure: (thing: Thing) => number): void {
    let held = this.#holders.get(thing);
    if (!held) {
      held = { count: 0, bytes: measure(thing) };
      this.#holders.set(thing, held);
      this.total += held.bytes;
    }
    held.count += sign;
    if (held.count > 0) return;
    this.#holders.delete(thing);
    this.total -= held.bytes;
  }
}
