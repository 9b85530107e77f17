// The control messages of draft 09, field by field as its figures give them.

import {
  bytes,
  checked,
  code,
  list,
  means,
  message,
  oneOf,
  pairs,
  sized,
  struct,
  uint8,
  varint,
  when,
  zeroWhen,
} from "@moqtap/wire/tables";
import * as codes from "./codes.js";

const subscribeId = means("requestId", varint());
const trackAlias = means("trackAlias", varint());
const trackNamespace = means("namespace", list(bytes(), { min: 1, max: 32 }));
const trackName = means("trackName", bytes());
const reasonPhrase = means("reason", bytes());
const newSessionUri = means("uri", bytes({ secret: "query" }));
const flag = uint8({ max: 1 });
const orders = { ASCENDING: 0x1, DESCENDING: 0x2 };
const groupOrder = means("groupOrder", uint8(oneOf({ PUBLISHERS_ORDER: 0x0, ...orders })));
const publisherOrder = means("trackGroupOrder", uint8(oneOf(orders)));
const subscriberPriority = means("subscriberPriority", uint8({ usual: 128 }));

const filterTypes = { LATEST_OBJECT: 0x2, ABSOLUTE_START: 0x3, ABSOLUTE_RANGE: 0x4 };
const filter = {
  filterType: means("rangeForm", varint(oneOf(filterTypes, 0x2))),
  startGroup: when("filterType", [0x3, 0x4], means("startGroup", varint())),
  startObject: when("filterType", [0x3, 0x4], means("startObject", varint())),
  endGroup: when("filterType", [0x4], means("endGroup", varint())),
};

const setupParameters = pairs(
  {
    PATH: [0x01, means("path", bytes({ secret: "query" }))],
    MAX_SUBSCRIBE_ID: [0x02, means("maxRequestId", sized(varint()))],
  },
  { unknown: "bytes" },
);

const parameters = pairs(
  {
    AUTHORIZATION_INFO: [0x02, bytes({ secret: "all" })],
    DELIVERY_TIMEOUT: [0x03, sized(varint())],
    MAX_CACHE_DURATION: [0x04, sized(varint())],
  },
  { unknown: "bytes" },
);

const standalone = struct({
  trackNamespace,
  trackName,
  startGroup: means("startGroup", varint()),
  startObject: means("startObject", varint()),
  endGroup: means("endGroup", varint()),
  endObject: means("endObjectPlusOne", varint()),
});
const joining = struct({
  joiningSubscribeId: means("relatedRequestId", varint()),
  precedingGroupOffset: means("joiningStart", varint()),
});
const zeroWithoutObjects = zeroWhen("statusCode", [codes.trackStatus.DOES_NOT_EXIST, codes.trackStatus.NOT_YET_BEGUN]);

/** Every control message, by name. */
export const messages = {
  CLIENT_SETUP: message(
    0x40,
    "setup",
    { supportedVersions: means("versions", list(varint())), parameters: setupParameters },
    { from: "client" },
  ),
  SERVER_SETUP: message(
    0x41,
    "setup",
    { selectedVersion: means("selectedVersion", varint()), parameters: setupParameters },
    { from: "server" },
  ),
  GOAWAY: message(0x10, "goaway", { newSessionUri }),
  MAX_SUBSCRIBE_ID: message(0x15, "max-request-id", { subscribeId: means("maxRequestId", varint()) }),
  SUBSCRIBES_BLOCKED: message(0x1a, "requests-blocked", { maximumSubscribeId: means("maxRequestId", varint()) }),
  SUBSCRIBE: message(0x03, "subscribe", {
    subscribeId,
    trackAlias,
    trackNamespace,
    trackName,
    subscriberPriority,
    groupOrder,
    ...filter,
    parameters,
  }),
  SUBSCRIBE_OK: message(0x04, "subscribe-ok", {
    subscribeId,
    expires: varint(),
    groupOrder: publisherOrder,
    contentExists: means("contentExists", flag),
    largestGroupId: when("contentExists", [1], means("largestGroup", varint())),
    largestObjectId: when("contentExists", [1], means("largestObject", varint())),
    parameters,
  }),
  SUBSCRIBE_ERROR: message(
    0x05,
    "request-error",
    { subscribeId, errorCode: code(codes.subscribeError), reasonPhrase, trackAlias: varint() },
    { answers: "subscribe" },
  ),
  SUBSCRIBE_UPDATE: message(0x02, "request-update", {
    subscribeId,
    startGroup: means("startGroup", varint()),
    startObject: means("startObject", varint()),
    endGroup: means("endGroupPlusOne", varint()),
    subscriberPriority,
    parameters,
  }),
  UNSUBSCRIBE: message(0x0a, "unsubscribe", { subscribeId }),
  SUBSCRIBE_DONE: message(0x0b, "publish-done", {
    subscribeId,
    statusCode: code(codes.subscribeDone),
    streamCount: means("streamCount", varint()),
    reasonPhrase,
  }),
  FETCH: message(0x16, "fetch", {
    subscribeId,
    subscriberPriority,
    groupOrder,
    fetchType: means("fetchForm", varint(oneOf({ STANDALONE: 0x1, JOINING: 0x2 }))),
    standalone: when("fetchType", [0x1], standalone),
    joining: when("fetchType", [0x2], joining),
    parameters,
  }),
  FETCH_OK: message(0x18, "fetch-ok", {
    subscribeId,
    groupOrder: means("deliveryOrder", uint8(oneOf(orders))),
    endOfTrack: flag,
    largestGroupId: means("lastGroup", varint()),
    largestObjectId: means("lastObject", varint()),
    parameters,
  }),
  FETCH_ERROR: message(
    0x19,
    "request-error",
    { subscribeId, errorCode: code(codes.fetchError), reasonPhrase },
    { answers: "fetch" },
  ),
  FETCH_CANCEL: message(0x17, "fetch-cancel", { subscribeId }),
  TRACK_STATUS_REQUEST: message(0x0d, "track-status", { trackNamespace, trackName }),
  TRACK_STATUS: message(
    0x0e,
    "request-ok",
    {
      trackNamespace,
      trackName,
      statusCode: means("code", varint(oneOf(codes.trackStatus))),
      lastGroupId: checked(means("largestGroup", varint()), zeroWithoutObjects),
      lastObjectId: checked(means("largestObject", varint()), zeroWithoutObjects),
    },
    { answers: "track-status" },
  ),
  ANNOUNCE: message(0x06, "publish-namespace", { trackNamespace, parameters }),
  ANNOUNCE_OK: message(0x07, "request-ok", { trackNamespace }, { answers: "publish-namespace" }),
  ANNOUNCE_ERROR: message(
    0x08,
    "request-error",
    { trackNamespace, errorCode: code(codes.announceError), reasonPhrase },
    { answers: "publish-namespace" },
  ),
  UNANNOUNCE: message(0x09, "publish-namespace-done", { trackNamespace }),
  ANNOUNCE_CANCEL: message(0x0c, "publish-namespace-cancel", {
    trackNamespace,
    errorCode: code(codes.announceError),
    reasonPhrase,
  }),
  SUBSCRIBE_ANNOUNCES: message(0x11, "subscribe-namespace", { trackNamespacePrefix: trackNamespace, parameters }),
  SUBSCRIBE_ANNOUNCES_OK: message(
    0x12,
    "request-ok",
    { trackNamespacePrefix: trackNamespace },
    { answers: "subscribe-namespace" },
  ),
  SUBSCRIBE_ANNOUNCES_ERROR: message(
    0x13,
    "request-error",
    { trackNamespacePrefix: trackNamespace, errorCode: code(codes.subscribeAnnouncesError), reasonPhrase },
    { answers: "subscribe-namespace" },
  ),
  UNSUBSCRIBE_ANNOUNCES: message(0x14, "unsubscribe-namespace", { trackNamespacePrefix: trackNamespace }),
};
