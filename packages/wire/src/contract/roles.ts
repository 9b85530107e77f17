// The control plane in terms that mean the same on every draft.

import type { Extension } from "./data-plane.js";

export type GroupOrder = "ascending" | "descending";

export const MESSAGE_ROLES = [
  "setup",
  "goaway",
  "max-request-id",
  "requests-blocked",
  "subscribe",
  "subscribe-ok",
  "request-update",
  "unsubscribe",
  "publish",
  "publish-done",
  "publish-skipped",
  "publish-state",
  "fetch",
  "fetch-ok",
  "fetch-cancel",
  "track-status",
  "publish-namespace",
  "publish-namespace-done",
  "publish-namespace-cancel",
  "subscribe-namespace",
  "subscribe-tracks",
  "unsubscribe-namespace",
  "namespace",
  "namespace-done",
  /** The publisher says that some groups of a subscription will not come. */
  "groups-dropped",
  /** A bitrate that is asked for or measured. */
  "probe",
  /** Any acceptance that has no role of its own. */
  "request-ok",
  /** Any refusal of a request. */
  "request-error",
] as const;

export type MessageRole = (typeof MESSAGE_ROLES)[number];

/** The roles of the messages that begin a request. */
export const REQUEST_ROLES: ReadonlySet<string> = new Set<MessageRole>([
  "subscribe",
  "publish",
  "fetch",
  "track-status",
  "publish-namespace",
  "subscribe-namespace",
  "subscribe-tracks",
]);

export interface Location {
  readonly group: bigint;
  readonly object: bigint;
}

/** Which objects a request asks for. Both ends are included, and an `end` with no object is the whole group. */
export interface Filter {
  /** "next-object" follows the largest so far. `groupsBack` is 0 for the next group, and 1 for the current one. */
  readonly start: Location | "next-object" | { readonly groupsBack: bigint };
  /** Nothing before this is wanted, wherever a relative start falls. */
  readonly floor?: Location;
  readonly end?: { readonly group: bigint; readonly object?: bigint };
}

/** What a publisher says of a track. */
export interface TrackFacts {
  /** The publisher's own order for the track, with the draft's default applied. */
  readonly trackGroupOrder?: GroupOrder;
  /** The priority of objects that carry none. */
  readonly defaultPriority?: number;
  /** The largest object so far. */
  readonly largest?: Location;
  /** Units of a timestamp in a second. */
  readonly timescale?: bigint;
  /** For how long the publisher keeps a group that is not the latest. */
  readonly retentionMs?: bigint;
  /** Every track property, known to the draft or not. Absent if there is none. */
  readonly trackProperties?: readonly Extension[];
}

/** A fact is absent where the message does not state it. */
export interface MessageFacts extends TrackFacts {
  readonly role: MessageRole;
  /** The request that this message starts or is about. Absent where only the stream says which. */
  readonly requestId?: bigint;
  /** Whose request `requestId` is. Early drafts number each side's requests from zero. */
  readonly requester?: "sender" | "receiver";
  /** The earlier request that a joining fetch or an update refers to. */
  readonly relatedRequestId?: bigint;
  readonly namespace?: readonly Uint8Array[];
  readonly trackName?: Uint8Array;
  readonly trackAlias?: bigint;
  /** The order asked for. For a fetch, the draft's default where it has one and the message is silent. */
  readonly groupOrder?: GroupOrder;
  /** The order asked for a subscription's fill. */
  readonly fillGroupOrder?: GroupOrder;
  /** How urgent the subscriber says that its request is. Lower goes first. */
  readonly subscriberPriority?: number;
  /** The same for a subscription's fill. */
  readonly fillPriority?: number;
  /** What a subscription or an update asks for, or a fetch that has no `range`. */
  readonly filter?: Filter;
  /** The subscription also asks for past objects, on a fetch stream. With no filter here, by its own. */
  readonly fill?: { readonly filter?: Filter };
  /** False asks the publisher to send no objects for now. */
  readonly forward?: boolean;
  /** A fetch's range, both ends included. An `end` with no object is the whole group. */
  readonly range?: { readonly start: Location; readonly end: { readonly group: bigint; readonly object?: bigint } };
  readonly code?: bigint;
  readonly reason?: Uint8Array;
  readonly streamCount?: bigint;
  /** Where the answer to a fetch ends. With no object, that is the whole group. */
  readonly fetchEnd?: Filter["end"];
  /** The bounds of what a subscription delivers. */
  readonly firstGroup?: bigint;
  readonly groupAfterLast?: bigint;
  /** Which namespace message of its stream this refers to, from zero. */
  readonly namespaceOrdinal?: bigint;
  /** Request IDs must stay below this: the receiver's or, where the sender says that it is blocked, its own. */
  readonly maxRequestId?: bigint;
  /** GOAWAY: requests from this ID on were not handled. */
  readonly firstUnprocessedRequestId?: bigint;
  /** SETUP: the versions offered, or the one selected. */
  readonly versions?: readonly bigint[];
  readonly path?: Uint8Array;
  readonly authority?: Uint8Array;
  /** GOAWAY: where to reconnect. */
  readonly uri?: Uint8Array;
}

interface TrackIntent {
  readonly requestId: bigint;
  readonly namespace: readonly Uint8Array[];
  readonly trackName: Uint8Array;
}

/** The names that drafts have for a code. The first that this draft has is sent, or else zero. */
type CodeNames = readonly string[];

/** Enough to run a session on any draft. A draft ignores the values that its message does not carry. */
export type MessageIntent =
  | {
      readonly role: "setup";
      readonly from: "client" | "server";
      readonly path?: Uint8Array;
      readonly authority?: Uint8Array;
      readonly maxRequestId?: bigint;
    }
  | {
      readonly role: "goaway";
      /** Default "server". */
      readonly from?: "client" | "server";
      readonly uri?: Uint8Array;
    }
  | ({ readonly role: "subscribe"; readonly trackAlias: bigint } & TrackIntent)
  | ({ readonly role: "track-status" } & TrackIntent)
  | ({
      readonly role: "subscribe-ok";
      readonly requestId: bigint;
      readonly trackAlias: bigint;
      readonly firstGroup?: bigint;
    } & TrackFacts)
  | { readonly role: "groups-dropped"; readonly firstDropped: bigint; readonly lastDropped: bigint }
  /** Answers a namespace subscription with what follows its prefix. */
  | { readonly role: "namespace"; readonly namespace: readonly Uint8Array[] }
  | { readonly role: "unsubscribe"; readonly requestId: bigint }
  /** By default, the track ended. */
  | {
      readonly role: "publish-done";
      readonly requestId: bigint;
      readonly streamCount: bigint;
      readonly groupAfterLast?: bigint;
      readonly largest?: Location;
      readonly code?: CodeNames;
    }
  | ({
      readonly role: "fetch";
      readonly groupOrder: GroupOrder;
      readonly range: NonNullable<MessageFacts["range"]>;
    } & TrackIntent)
  | {
      readonly role: "fetch-ok";
      readonly requestId: bigint;
      readonly groupOrder: GroupOrder;
      /** The last object that will be delivered. */
      readonly end: Location;
      /** The track's largest object. Some drafts require it when it lies in the range asked for. */
      readonly largest?: Location;
      readonly trackProperties?: TrackFacts["trackProperties"];
    }
  | {
      readonly role: "publish-namespace" | "subscribe-namespace";
      readonly requestId: bigint;
      readonly namespace: readonly Uint8Array[];
    }
  | ({
      readonly role: "request-ok";
      readonly answers: "publish-namespace" | "subscribe-namespace" | "track-status" | "request-update";
      /** How many namespaces follow at once. */
      readonly namespaceCount?: bigint;
      readonly requestId: bigint;
      readonly namespace: readonly Uint8Array[];
      readonly trackName?: Uint8Array;
      /** A track's status, on the drafts that have one. */
      readonly code?: CodeNames;
    } & TrackFacts)
  /** By default, the track does not exist. */
  | {
      readonly role: "request-error";
      readonly answers: MessageRole;
      readonly requestId: bigint;
      readonly namespace?: readonly Uint8Array[];
      readonly code?: CodeNames;
      readonly reason: Uint8Array;
    };
