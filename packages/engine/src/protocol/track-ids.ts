import type { Track } from "../hook/hook.js";
import { recentMap } from "./recent.js";

function keyOf({ namespaceBytes, nameBytes }: Track): string {
  return [...namespaceBytes, nameBytes ?? []].map((part) => Buffer.from(part).toString("base64")).join("/");
}

/** Numbers the tracks that one side publishes. Data that outruns its track's name already has the number. */
export class TrackIds {
  readonly #next: () => number;
  /** By name, or by an alias that has none yet. */
  readonly #ids = recentMap<string | bigint, number>((_, key) => String(key).length);

  constructor(next: () => number) {
    this.#next = next;
  }

  ofUnnamed(alias: bigint): number {
    return this.#obtain(alias, undefined);
  }

  ofNamed(track: Track, alias: bigint | undefined): number {
    const early = alias === undefined ? undefined : this.#ids.get(alias);
    if (alias !== undefined) this.#ids.delete(alias);
    return this.#obtain(keyOf(track), early);
  }

  #obtain(key: string | bigint, early: number | undefined): number {
    const id = this.#ids.get(key) ?? early ?? this.#next();
    this.#ids.set(key, id);
    return id;
  }
}
