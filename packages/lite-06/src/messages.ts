// The messages of moq-lite 06, field by field. Ends are sent plus one, and zero is none.

import {
  bytes,
  checked,
  code,
  endsFrom,
  list,
  means,
  message,
  noRepeats,
  pairs,
  sized,
  uint8,
  varint,
  zeroWhen,
} from "@moqtap/wire/tables";

/** Only its place in a stream says what the message is. */
const UNTYPED = undefined;

const path = means("joinedNamespace", bytes());
const track = { broadcastPath: path, trackName: means("trackName", bytes()) };
const subscriberPriority = means("subscriberUrgency", uint8({ usual: 127 }));
const subscription = {
  subscriberPriority,
  subscriberMaxAge: varint(),
  groupStart: means("floorGroup", varint()),
  groupEnd: means("endGroupPlusOne", varint()),
  frameStart: means("startObject", varint()),
  frameEnd: means("endObjectPlusOne", checked(varint(), zeroWhen("groupEnd", [0]))),
};
const delivery = {
  publisherPriority: means("publisherUrgency", uint8({ usual: 127 })),
  publisherMaxAge: means("retentionMs", varint()),
};
const route = { hopIds: checked(list(varint()), noRepeats), warmRouteCost: varint(), coldRouteCost: varint() };
const announceId = means("namespaceOrdinal", varint());
const newestFirst = { defaults: { subscriberOrdered: 0 } };

const setupParameters = pairs(
  {
    PROBE: [0x1, sized(varint({ names: { NONE: 0, REPORT: 1, INCREASE: 2 } }))],
    PATH: [0x2, means("path", bytes({ secret: "query" }))],
    ROLE: [0x3, sized(varint({ names: { BOTH: 0, PUBLISHER: 1, SUBSCRIBER: 2 } }))],
    COST: [0x4, sized(varint())],
    HOP: [0x5, sized(varint())],
  },
  { unknown: "bytes" },
);

export const messages = {
  SETUP: message(UNTYPED, "setup", { parameters: checked(setupParameters, noRepeats) }),
  ANNOUNCE_REQUEST: message(UNTYPED, "subscribe-namespace", { broadcastPathPrefix: path }),
  ANNOUNCE_OK: message(
    UNTYPED,
    "request-ok",
    // Zero stands for an unknown hop, which @moq/net 0.2.8 rejects.
    { hopId: varint({ usual: 1 }), activeCount: means("namespaceCount", varint()) },
    { answers: "subscribe-namespace" },
  ),
  ANNOUNCE_START: message(0x0, "namespace", { routePrefixSuffix: path, ...route }),
  ANNOUNCE_END: message(0x1, "namespace-done", { announceId }),
  ANNOUNCE_UPDATE: message(0x2, "namespace", { announceId, ...route }),
  SUBSCRIBE: message(
    UNTYPED,
    "subscribe",
    { subscribeId: means("subscriptionId", varint()), ...track, ...subscription },
    newestFirst,
  ),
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
    {
      ...track,
      subscriberPriority,
      groupSequence: means("startGroup", varint()),
      frameStart: means("startObject", varint()),
      frameEnd: means("endObjectPlusOne", checked(varint(), endsFrom("frameStart"))),
    },
    { defaults: { endGroupDelta: 0n } },
  ),
  PROBE: message(UNTYPED, "probe", { bitrate: varint(), rtt: varint() }),
  GOAWAY: message(UNTYPED, "goaway", { newSessionUri: means("uri", bytes({ max: 8192, secret: "query" })) }),
};
