// The messages of moq-lite 04, field by field. In a request, a start or end group is sent plus one, and zero is none.

import { bytes, code, list, means, message, oneOf, uint8, varint } from "@moqtap/wire/tables";

/** Only its place in a stream says what the message is. */
const UNTYPED = undefined;

const path = means("joinedNamespace", bytes());
const track = { broadcastPath: path, trackName: means("trackName", bytes()) };
const subscriberPriority = means("subscriberUrgency", uint8({ usual: 127 }));
const subscription = {
  subscriberPriority,
  subscriberOrdered: means("subscriberOrdered", uint8({ max: 1 })),
  subscriberMaxLatency: varint(),
  startGroup: means("startGroupPlusOne", varint()),
  endGroup: means("endGroupPlusOne", varint()),
};
const delivery = {
  publisherPriority: means("publisherUrgency", uint8({ usual: 127 })),
  publisherOrdered: means("publisherOrdered", uint8({ max: 1 })),
  publisherMaxLatency: means("retentionMs", varint()),
};

export const messages = {
  ANNOUNCE_INTEREST: message(UNTYPED, "subscribe-namespace", { broadcastPathPrefix: path, excludeHop: varint() }),
  ANNOUNCE: message(
    UNTYPED,
    "namespace",
    {
      announceStatus: means("namespaceActive", uint8(oneOf({ ENDED: 0, ACTIVE: 1 }))),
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
  SUBSCRIBE_OK: message(0x0, "subscribe-ok", { ...delivery, startGroup: varint(), endGroup: varint() }),
  SUBSCRIBE_DROP: message(0x1, "groups-dropped", {
    startGroup: means("firstDropped", varint()),
    endGroup: means("lastDropped", varint()),
    errorCode: code({}),
  }),
  FETCH: message(
    UNTYPED,
    "fetch",
    { ...track, subscriberPriority, groupSequence: means("startGroup", varint()) },
    { defaults: { startObject: 0n, endGroupDelta: 0n } },
  ),
  PROBE: message(UNTYPED, "probe", { bitrate: varint(), rtt: varint() }),
  GOAWAY: message(UNTYPED, "goaway", { newSessionUri: means("uri", bytes({ secret: "query" })) }),
};
