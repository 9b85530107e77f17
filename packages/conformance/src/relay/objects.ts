// Compares the objects that the relay sends in one session with those that it was sent in any.

import { crc32 } from "node:zlib";
import type { Track } from "@moqtap/engine";
import { ChurnMap } from "@moqtap/engine/internal";
import type { RuleName } from "@moqtap/wire";
import { LIMITS, recentMap } from "../leg/limits.js";
import { placeText } from "../leg/message.js";
import type { EventOf } from "../leg/requests.js";
import type { Party } from "./party.js";
import { lossOf } from "./properties.js";
import type { PartySubscriptions } from "./subscriptions.js";
import { hasOneSource, type Original, propertiesOf, type RelayedTrack, type Source, type Tracks } from "./tracks.js";

type ObjectEvent = EventOf<"Object" | "Datagram">;

/** A track as the relay sends it to this session. */
interface Outflow {
  readonly trackId: number;
  readonly track: RelayedTrack;
  /** Each kind of change is raised once. */
  readonly accused: Set<string>;
}

/** The latest object on a stream: the event's `seq`, and the original that it is or was made from. */
interface Latest {
  readonly seq: number;
  readonly original: Original;
  readonly outflow?: Outflow;
}

const placeOf = ({ groupId: group, objectId: object }: Original): string => placeText({ group, object });

/** A payload with a secret hidden in it has no checksum. */
function digestOf(payload: Uint8Array | undefined, length: number): number | undefined {
  return payload?.length === length ? crc32(payload) : undefined;
}

export class PartyObjects {
  readonly #party: Party;
  readonly #tracks: Tracks;
  readonly #subscriptions: PartySubscriptions;
  /** Both by `trackId`. */
  readonly #sources = recentMap<number, Source>(LIMITS.aliases, () => {});
  readonly #outflows = recentMap<number, Outflow>(LIMITS.aliases, () => {});
  readonly #streams = new ChurnMap<string, Latest>();
  #latestOutflow: Outflow | undefined;

  constructor(party: Party, tracks: Tracks, subscriptions: PartySubscriptions) {
    this.#party = party;
    this.#tracks = tracks;
    this.#subscriptions = subscriptions;
  }

  /** The client's part in publishing the track of one of its units. */
  sourceOf({ trackId, track }: ObjectEvent | EventOf<"ControlMessage">): Source | undefined {
    if (trackId === undefined) return undefined;
    let source = this.#sources.get(trackId);
    if (!source) {
      source = this.#tracks.newSource(this.#party);
      this.#sources.set(trackId, source);
    }
    if (track && !source.track) this.#tracks.join(source, track);
    return source;
  }

  sessionEnded(): void {
    if ([...this.#sources.values()].some(({ track }) => !track)) this.#tracks.forgetUnnamed(this.#party);
  }

  object(event: ObjectEvent): void {
    const { groupId, objectId, status = 0n, marker } = event;
    // A relay may say in its own way that an object does not exist, or that a group has ended.
    if (groupId === undefined || objectId === undefined || status !== 0n || marker !== undefined) return;
    const key = event.type === "Object" ? event.key : undefined;
    const before = key === undefined || this.#streams.size === 0 ? undefined : this.#streams.get(key);
    const latest =
      event.from === "client"
        ? this.#published(event, groupId, objectId, before)
        : this.#relayed(event, groupId, objectId, before);
    if (key === undefined) return;
    if (latest && (before || this.#streams.size < LIMITS.streams)) this.#streams.set(key, latest);
    else if (before) this.#streams.delete(key);
  }

  payload({ key, unit, payload }: EventOf<"Payload">): void {
    const latest = this.#streams.get(key);
    if (latest?.seq !== unit) return;
    if (latest.outflow) this.#comparePayload(latest.outflow, latest.original, payload, unit);
    else latest.original.digest = digestOf(payload, latest.original.payloadLength);
  }

  ended({ key, end, seq, header, request }: EventOf<"StreamEnded">): void {
    const latest = this.#streams.get(key);
    if (!latest) return;
    const { original, outflow } = latest;
    this.#streams.delete(key);
    if (end.kind !== "Fin" || header?.streamKind !== "subgroup" || !outflow || !original.next) return;
    if (this.#party.filters || !this.#subscriptions.wantsEverything(request)) return;
    const deed = `finished a stream after ${placeOf(original)}, though its publisher had sent object ${original.next.objectId} next`;
    // The relay may have a reason to end the subscription that it has not given yet.
    this.#accuse(outflow, "relay-stream-order", "fin", deed, [seq, original.next.seq], false);
  }

  #published(event: ObjectEvent, groupId: bigint, objectId: bigint, before: Latest | undefined): Latest | undefined {
    const source = this.sourceOf(event);
    if (!source) return undefined;
    const { seq, streamKind = "datagram", subgroupId, priority, payloadLength = 0, extensions } = event;
    const original: Original = {
      ...{ seq, source, groupId, objectId, streamKind, subgroupId, priority, payloadLength },
      properties: extensions && propertiesOf(extensions),
      key: event.type === "Object" && streamKind === "subgroup" ? event.key : undefined,
      index: before ? before.original.index + 1 : 0,
      digest: digestOf(event.payload, payloadLength),
    };
    if (before && original.key !== undefined) before.original.next = { objectId, seq };
    this.#tracks.keep(original);
    return { seq, original };
  }

  #relayed(event: ObjectEvent, groupId: bigint, objectId: bigint, before: Latest | undefined): Latest | undefined {
    const outflow = this.#outflowOf(event);
    if (!outflow) return undefined;
    const { track } = outflow;
    const original = track.hasOtherSource ? undefined : this.#tracks.originalOf(track, groupId, objectId);
    if (!this.#tracks.isComparable(track, this.#party) || !original) return undefined;
    this.#compareFields(outflow, original, event);
    this.#comparePayload(outflow, original, event.payload, event.seq);
    this.#compareProperties(outflow, original, event);
    if (before && event.streamKind === "subgroup") this.#compareOrder(outflow, before.original, original, event);
    return { seq: event.seq, original, outflow };
  }

  #outflowOf({ trackId, track: name }: ObjectEvent): Outflow | undefined {
    if (trackId === undefined || !name) return undefined;
    if (this.#latestOutflow?.trackId !== trackId)
      this.#latestOutflow = this.#outflows.get(trackId) ?? this.#newOutflow(trackId, name);
    return this.#latestOutflow;
  }

  #newOutflow(trackId: number, name: Track): Outflow | undefined {
    const track = this.#tracks.named(this.#party, name);
    if (!track) return undefined;
    const outflow = { trackId, track, accused: new Set<string>() };
    this.#outflows.set(trackId, outflow);
    return outflow;
  }

  #compareFields(outflow: Outflow, original: Original, event: ObjectEvent): void {
    this.#party.exercise("relay-object-changed");
    const differs = (field: string, sent: unknown, forwarded: unknown): void => {
      if (sent === forwarded || sent === undefined || forwarded === undefined) return;
      const deed = `changed the ${field} of ${placeOf(original)} from ${sent} to ${forwarded}`;
      this.#accuse(outflow, "relay-object-changed", field, deed, [event.seq, original.seq], true);
    };
    differs("payload's length", original.payloadLength, event.payloadLength);
    if (this.#party.codec?.traits.objectIds === "by-position") return;
    differs("priority", original.priority, event.priority);
    const kinds = [original.streamKind, event.streamKind];
    if (!kinds.includes("fetch")) differs("carriage", original.streamKind, event.streamKind);
    if (!kinds.includes("datagram")) differs("subgroup", original.subgroupId, event.subgroupId);
  }

  #comparePayload(outflow: Outflow, original: Original, payload: Uint8Array | undefined, seq: number): void {
    if (
      original.digest === undefined ||
      (digestOf(payload, original.payloadLength) ?? original.digest) === original.digest
    )
      return;
    const deed = `changed the payload of ${placeOf(original)}`;
    this.#accuse(outflow, "relay-object-changed", "payload", deed, [seq, original.seq], true);
  }

  #compareProperties(outflow: Outflow, original: Original, { seq, extensions, streamKind }: ObjectEvent): void {
    if (!original.properties) return;
    this.#party.exercise("relay-properties");
    const loss = lossOf(this.#party, original.properties, extensions, streamKind === "fetch" ? "fetch" : "object");
    if (!loss) return;
    const deed = `${loss.words} ${placeOf(original)}`;
    this.#accuse(outflow, "relay-properties", `property ${loss.isFixed}`, deed, [seq, original.seq], loss.isFixed);
  }

  #compareOrder(outflow: Outflow, before: Original, original: Original, { seq, request }: ObjectEvent): void {
    if (original.key === undefined || original.key !== before.key || this.#party.filters) return;
    this.#party.exercise("relay-stream-order");
    if (original.index === before.index + 1 || original === before) return;
    const skipped = original.index > before.index ? before.next : undefined;
    const flaw = skipped ? `and left out object ${skipped.objectId}` : "the other way round from its publisher";
    const deed = `sent ${placeOf(original)} after object ${before.objectId} on one stream, ${flaw}`;
    const proven = this.#subscriptions.wantsEverything(request);
    this.#accuse(outflow, "relay-stream-order", `order ${proven}`, deed, [seq, (skipped ?? original).seq], proven);
  }

  #accuse(
    { track, accused }: Outflow,
    rule: RuleName,
    kind: string,
    deed: string,
    evidence: number[],
    proven: boolean,
  ): void {
    if (accused.has(kind) || !this.#tracks.isComparable(track, this.#party)) return;
    accused.add(kind);
    this.#party.accuseRelay(rule, deed, evidence, proven && hasOneSource(track, this.#party));
  }
}
