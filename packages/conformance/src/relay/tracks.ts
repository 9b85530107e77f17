// What is known of each track across sessions: who publishes it through the proxy, and what they have sent.

import { crc32 } from "node:zlib";
import type { Track } from "@moqtap/engine";
import type { Extension } from "@moqtap/wire";
import type { Findings } from "../findings/findings.js";
import { FORGOTTEN, LIMITS, recentMap } from "../leg/limits.js";
import type { Party } from "./party.js";

const MAX_SOURCES = 4;
const MAX_PROPERTIES = 32;

/** Each property's type, with its value or a checksum of it. */
export type Properties = readonly { readonly type: bigint; readonly digest: bigint | number }[];

export function propertiesOf(extensions: readonly Extension[] = [], limit = MAX_PROPERTIES): Properties {
  return extensions
    .slice(0, limit)
    .map(({ type, value }) => ({ type, digest: typeof value === "bigint" ? value : crc32(value) }));
}

/** An object as its publisher sent it. */
export interface Original {
  readonly seq: number;
  readonly source: Source;
  readonly groupId: bigint;
  readonly objectId: bigint;
  readonly streamKind: string;
  readonly subgroupId: bigint | undefined;
  readonly priority: number | undefined;
  readonly payloadLength: number;
  readonly properties: Properties | undefined;
  /** Its subgroup stream, and how many objects came before it there. */
  readonly key: string | undefined;
  readonly index: number;
  /** The object after it on that stream. */
  next?: { readonly objectId: bigint; readonly seq: number };
  /** Only where events have payloads. */
  digest?: number;
  /** It was sent twice, and the relay may keep either. */
  repeated?: true;
}

/** One session's part in publishing a track. Its objects may come before its name. */
export class Source {
  track: RelayedTrack | undefined;
  highestGroup = -1n;
  highestForgotten = -1n;
  described: { readonly seq: number; readonly properties: Properties } | undefined;

  constructor(
    readonly id: number,
    readonly party: Party,
  ) {}
}

export class RelayedTrack {
  readonly sources: Source[] = [];
  /** The relay has shown that it has the track from somewhere else too: another publisher, or an earlier run. */
  hasOtherSource = false;
  /** Why it is not judged has been said. */
  isExcused = false;
}

export class Tracks {
  /** A track that seems new may not be. */
  hasForgotten = false;
  readonly #findings: Findings;
  readonly #tracks = recentMap<string, RelayedTrack>(LIMITS.entries, ({ sources }) => {
    this.hasForgotten = true;
    if (sources.length > 0) this.#findings.notJudged(FORGOTTEN);
  });
  readonly #originals = recentMap<string, Original>(LIMITS.originals, ({ source, groupId }) => {
    if (groupId > source.highestForgotten) source.highestForgotten = groupId;
  });
  #sources = 0;

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  /** Undefined if a secret is hidden in its name. */
  named(party: Party, name: Track): RelayedTrack | undefined {
    const key = party.keyOf(name);
    if (key === undefined) return undefined;
    const track = this.#tracks.get(key) ?? new RelayedTrack();
    this.#tracks.set(key, track);
    return track;
  }

  newSource(party: Party): Source {
    return new Source(++this.#sources, party);
  }

  join(source: Source, name: Track): void {
    source.track = this.named(source.party, name);
    if (!source.track) return;
    if (source.track.sources.length < MAX_SOURCES) source.track.sources.push(source);
    else source.track.hasOtherSource = true;
  }

  keep(original: Original): void {
    const { source, groupId, objectId } = original;
    const key = `${source.id} ${groupId} ${objectId}`;
    if (this.#originals.has(key)) original.repeated = true;
    if (groupId > source.highestGroup) source.highestGroup = groupId;
    this.#originals.set(key, original);
  }

  /** Once their session has ended, objects whose track was never named can be compared with nothing. */
  forgetUnnamed(party: Party): void {
    const unnamed = [...this.#originals].filter(([, { source }]) => source.party === party && !source.track);
    for (const [key] of unnamed) this.#originals.delete(key);
  }

  /** The one object that the relay can have made its own from, if there is just one. */
  originalOf(track: RelayedTrack, groupId: bigint, objectId: bigint): Original | undefined {
    const found = track.sources.flatMap(({ id }) => this.#originals.peek(`${id} ${groupId} ${objectId}`) ?? []);
    const mayBeForgotten = track.sources.some(({ highestForgotten }) => groupId <= highestForgotten);
    if (found.length === 0 && mayBeForgotten) this.#findings.notJudged(FORGOTTEN);
    else if (found.length === 0) track.hasOtherSource = true;
    return found.length === 1 && !found[0]?.repeated ? found[0] : undefined;
  }

  /** Whether what the relay sends of `track` to `party` can be compared with what it was sent. */
  isComparable(track: RelayedTrack, party: Party): boolean {
    if (track.sources.length === 0) return false;
    const altered = party.altered || track.sources.some((source) => source.party.altered);
    if (!altered && !track.hasOtherSource) return true;
    if (!track.isExcused) {
      const why = altered ? "after a fault on its way to the relay" : "that the relay also has from elsewhere";
      this.#findings.notJudged(`the relaying of a track ${why}`);
    }
    track.isExcused = true;
    return false;
  }
}

/** With two publishers, or two paths that look alike, a difference need not be the relay's doing. */
export function hasOneSource({ sources }: RelayedTrack, party: Party): boolean {
  return sources.length === 1 && !party.isPathHidden;
}
