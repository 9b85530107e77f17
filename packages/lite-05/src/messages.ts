// The messages of moq-lite 05, field by field. In a request, a start or end group is sent plus one, and zero is none.

import {
  bytes,
  checked,
  code,
  list,
  means,
  message,
  noRepeats,
  oneOf,
  pairs,
  sized,
  uint8,
  varint,
} from "@moqtap/wire/tables";

/** Only its place in a stream says what the message is. */
const UNTYPED = undefined;

const path = means("joinedNamespace", bytes());
const track = { broadcastPath: path, trackName: means("trackName", bytes()) };
const subscriberPriority = means("subscriberUrgency", uint8({ usual: 127 }));
const subscription = {
  subscriberPriority,
  subscriberOrdered: means("subscriberOrdered", uint8({ max: 1 })),
  subscriberMaxLatency: varint(),
  groupStart: means("startGroupPlusOne", varint()),
  groupEnd: means("endGroupPlusOne", varint()),
};
const delivery = {
  publisherPriority: means("publisherUrgency", uint8({ usual: 127 })),
  publisherOrdered: means("publisherOrdered", uint8({ max: 1 })),
  publisherMaxLatency: means("retentionMs", varint()),
};

const setupParameters = pairs(
  {
    PROBE: [0x1, sized(varint({ names: { NONE: 0, REPORT: 1, INCREASE: 2 } }))],
    PATH: [0x2, means("path", bytes({ secret: "query" }))],
    ROLE: [0x3, sized(varint({ names: { BOTH: 0, PUBLISHER: 1, SUBSCRIBER: 2 } }))],
  },
  { unknown: "bytes" },
);

export const messages = {
  SETUP: message(UNTYPED, "setup", { parameters: checked(setupParameters, noRepeats) }),
  ANNOUNCE_REQUEST: message(UNTYPED, "subscribe-namespace", { broadcastPathPrefix: path, excludeHop: varint() }),
  ANNOUNCE_OK: message(
    UNTYPED,
    "request-ok",
    // Zero stands for an unknown hop, which @moq/net 0.2.8 rejects.
    { hopId: varint({ usual: 1 }), activeCount: means("namespaceCount", varint()) },
    { answers: "subscribe-namespace" },
  ),
  ANNOUNCE_BROADCAST: message(
    UNTYPED,
    "namespace",
    {
      // RESTART is not in the text. Its author's libraries read it as ACTIVE.
      announceStatus: means("namespaceActive", uint8(oneOf({ ENDED: 0, ACTIVE: 1, RESTART: 2 }))),
      broadcastPathSuffix: path,
      hopIds: list(varint()),
    },
    { alsoRole: "namespace-done" },
  ),
  SUBSCRIBE: message(UNTYPED, "subscribe", {
    subscribeId: means("subscriptionId", varint()),
    ...track,
    ...subscription,
  }),
  SUBSCRIBE_UPDATE: message(UNTYPED, "request-update", subscription),
  SUBSCRIBE_OK: message(0x0, "subscribe-ok", { group: means("firstGroup", varint()) }),
  SUBSCRIBE_END: message(0x1, "publish-done", { group: means("groupAfterLast", varint()) }),
  SUBSCRIBE_DROP: message(0x2, "groups-dropped", {
    groupStart: means("firstDropped", varint()),
    groupEnd: means("lastDropped", varint()),
    errorCode: code({}),
  }),
  TRACK: message(UNTYPED, "track-status", track),
  TRACK_INFO: message(
    UNTYPED,
    "request-ok",
    { ...delivery, timescale: means("timescale", varint({ min: 1, usual: 1000 })) },
    { answers: "track-status" },
  ),
  FETCH: message(
    UNTYPED,
    "fetch",
    { ...track, subscriberPriority, groupSequence: means("startGroup", varint()) },
    { defaults: { startObject: 0n, endGroupDelta: 0n } },
  ),
  PROBE: message(UNTYPED, "probe", { bitrate: varint(), rtt: varint() }),
  GOAWAY: message(UNTYPED, "goaway", { newSessionUri: means("uri", bytes({ secret: "query" })) }),
};
