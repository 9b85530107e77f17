// What a client's protocol can express, found by asking its codec, and a recording's values in its terms.

import type { Codec, DatagramFields, Extension, ObjectFields, TrackFacts } from "@moqtap/wire";
import { keyOf } from "../../inputs.js";
import { codeNamed } from "../../session.js";
import type { Feature, RecordedTrack, TrackName } from "../indexing/recorded-track.js";
import { NESTED_EXTENSIONS } from "../indexing/track-indexer.js";

const PLACE = { trackAlias: 0n, groupId: 0n, objectId: 0n, priority: 0 } as const;
/** What a protocol that keeps groups for a stated time is told, where the recording states none. */
const RETENTION_MS = 30_000n;

function attempt<Value>(make: () => Value): Value | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}

/** The bytes of a datagram that has `extensions`. */
function withExtensions(codec: Codec, extensions: readonly Extension[]): Uint8Array | undefined {
  return attempt(() => codec.encodeDatagram({ ...PLACE, extensions, payload: Uint8Array.of(0) }));
}

/** Whether a list of properties has the same bytes in both. The sample differs by varint, and by the coding of types. */
function nestsAlike(a: Codec, b: Codec): boolean {
  const sample = [2n, 4n].map((type) => ({ type, value: 100n }));
  const [one, other] = [a, b].map((codec) => withExtensions(codec, sample)?.subarray(-5).join());
  return one === other;
}

export function protocolName({ draft }: Codec): string {
  return typeof draft === "number" ? `draft ${draft}` : draft;
}

export class Dialect {
  /** A group is one stream, and an object's ID is its place there. */
  readonly byPosition: boolean;
  readonly marksEndOfGroup: boolean;
  /** Whether a subscription is over once its filter's range is. */
  readonly endsWithRange: boolean;
  readonly #fetchHasStatus: boolean;
  readonly #fetchHasDatagrams: boolean;
  readonly #datagramEndsGroup: boolean;

  constructor(readonly codec: Codec) {
    const fetched = (fields: Partial<ObjectFields>): boolean =>
      Boolean(
        attempt(() => codec.createStreamWriter({ streamKind: "fetch", requestId: 0n }).encode({ ...PLACE, ...fields })),
      );
    this.byPosition = codec.traits.objectIds === "by-position";
    this.marksEndOfGroup = Boolean(
      attempt(() => codec.createStreamWriter({ streamKind: "subgroup", ...PLACE, endOfGroup: true })),
    );
    this.endsWithRange = codec.traits.requestsEndBy === "stream-end" || this.hasCode("SUBSCRIPTION_ENDED");
    this.#fetchHasStatus = fetched({ subgroupId: 0n, status: codeNamed(codec.codes.status, "END_OF_GROUP") });
    this.#fetchHasDatagrams = fetched({});
    this.#datagramEndsGroup = Boolean(attempt(() => codec.encodeDatagram({ ...PLACE, endOfGroup: true })));
  }

  hasCode(name: string): boolean {
    return [...this.codec.codes.byMessage.values()].some((codes) => codeNamed(codes, name) !== undefined);
  }

  /** A namespace as the client has it: a protocol may join its parts, and cut them elsewhere. */
  namespaceOf(namespace: TrackName["namespace"]): TrackName["namespace"] | undefined {
    return this.#nameOf({ namespace, trackName: Uint8Array.of(0x61) })?.namespace;
  }

  /** Equal to `keyOf` the namespace and name in a request for the track. */
  keyOf(track: TrackName): string | undefined {
    const name = this.#nameOf(track);
    return name && keyOf([...name.namespace, name.trackName]);
  }

  /** Why the track cannot be sent, if it cannot. */
  obstacleTo(track: RecordedTrack): string | undefined {
    const { codec, byPosition } = this;
    const has = (feature: Feature): boolean => track.features.has(feature);
    const datagram = { ...PLACE, groupId: track.largestId, payload: new Uint8Array(track.largestDatagram) };
    // On the recorded protocol, it is what the relay did.
    const barsMixing = codec !== track.codec && codec.rules["delivery-mode"] !== undefined;
    const obstacles: readonly (readonly [boolean, string])[] = [
      [this.keyOf(track) === undefined, "a name that is not allowed there"],
      [has("extensions") && !withExtensions(codec, [{ type: 2n, value: 0n }]), "objects with properties"],
      [has("nested-extensions") && !nestsAlike(codec, track.codec), "immutable properties in another encoding"],
      [has("datagrams") && !codec.traits.hasDatagrams, "datagrams"],
      [has("datagrams") && has("streams") && barsMixing, "objects both on streams and in datagrams"],
      [!attempt(() => codec.traits.varint.encode(track.largestId)), `an ID as large as ${track.largestId}`],
      [
        has("datagrams") && !attempt(() => codec.encodeDatagram(datagram)),
        `a datagram of ${track.largestDatagram} bytes`,
      ],
      [byPosition && has("datagrams-in-groups"), "datagrams that are not whole groups"],
      [byPosition && has("subgroups"), "subgroups"],
      [byPosition && has("gaps"), "groups whose objects do not count up from 0 on one stream"],
      [byPosition && has("priorities"), "objects of different priorities"],
    ];
    const found = obstacles.find(([applies]) => applies);
    return found && `${protocolName(codec)} cannot express the track ${track.label}, which has ${found[1]}`;
  }

  /** What is left out of a track that can be sent. */
  lossesOf({ features, label }: RecordedTrack): string[] {
    const name = protocolName(this.codec);
    const keepsTimestamps = this.#keepsTimestamps();
    return [
      features.has("timestamps") &&
        !keepsTimestamps &&
        `The frames' timestamps are left out on ${name}, which has none.`,
      features.has("partial-groups") &&
        this.byPosition &&
        `The recording of ${label} begins inside a group. On ${name}, a group with no start is left out.`,
    ].filter((loss) => typeof loss === "string");
  }

  factsOf({ facts, codec }: RecordedTrack): TrackFacts {
    const { trackProperties, retentionMs = RETENTION_MS } = facts;
    const fits = ({ type }: Extension): boolean => type !== NESTED_EXTENSIONS || nestsAlike(codec, this.codec);
    return { ...facts, retentionMs, trackProperties: trackProperties?.filter(fits) };
  }

  /** Undefined where the protocol says the same with no object: by a gap, a FIN or the subscription's end. */
  statusOf(status: bigint, from: Codec, looping: boolean): bigint | undefined {
    const name = from.codes.status.get(status) ?? "";
    if (status === 0n) return status;
    if (!name.startsWith("END_OF_TRACK")) return codeNamed(this.codec.codes.status, name);
    // Drafts differ on where such an object stands.
    return !looping && this.codec.codes.status.get(status) === name ? status : undefined;
  }

  /** A code that this protocol has no name for is sent as it was, unless the protocol gives that number a meaning. */
  resetCodeOf(code: bigint, from: Codec): bigint {
    const { reset } = this.codec.codes;
    const name = from.codes.reset.get(code);
    return codeNamed(reset, name ?? "") ?? (reset.has(code) ? 0n : code);
  }

  inDatagram(object: ObjectFields & { groupId: bigint }, endOfGroup: boolean): Omit<DatagramFields, "trackAlias"> {
    // Not every draft lets a datagram that states a status say more.
    const status = object.status || undefined;
    return { ...object, status, endOfGroup: endOfGroup && status === undefined && this.#datagramEndsGroup };
  }

  /** Undefined for a status, where a fetch has none. */
  inFetch(object: ObjectFields): ObjectFields | undefined {
    if (object.status && !this.#fetchHasStatus) return undefined;
    return { ...object, subgroupId: object.subgroupId ?? (this.#fetchHasDatagrams ? undefined : object.objectId) };
  }

  #nameOf({ namespace, trackName }: TrackName): TrackName | undefined {
    const message = attempt(() =>
      this.codec.compose({ role: "subscribe", requestId: 0n, trackAlias: 0n, namespace, trackName }),
    );
    return message && (this.codec.describe(message) as TrackName);
  }

  #keepsTimestamps(): boolean {
    const encode = (timestamp: bigint): string =>
      this.codec
        .createStreamWriter({ streamKind: "subgroup", ...PLACE })
        .encode({ objectId: 0n, timestamp })
        .join();
    return encode(0n) !== encode(1n);
  }
}
