// The control messages of draft 14, field by field as its figures give them.

import {
  bytes,
  checked,
  code,
  list,
  means,
  message,
  nameFits,
  oneOf,
  pairs,
  sized,
  struct,
  uint8,
  varint,
  when,
} from "@moqtap/wire/tables";
import * as codes from "./codes.js";

const requestId = means("requestId", varint());
const trackAlias = means("trackAlias", varint());
const trackNamespace = means("namespace", list(bytes(), { min: 1, max: 32 }));
const trackName = means("trackName", checked(bytes(), nameFits(4096, "trackNamespace")));
const errorReason = means("reason", bytes({ max: 1024 }));
const newSessionUri = means("uri", bytes({ max: 8192, secret: "query" }));
const largest = means("largest", struct({ group: varint(), object: varint() }));
const start = struct({ group: means("startGroup", varint()), object: means("startObject", varint()) });
const flag = uint8({ max: 1 });
const orders = { ASCENDING: 0x1, DESCENDING: 0x2 };
const groupOrder = means("groupOrder", uint8(oneOf({ PUBLISHERS_ORDER: 0x0, ...orders })));
const publisherOrder = means("trackGroupOrder", uint8(oneOf(orders)));
const subscriberPriority = means("subscriberPriority", uint8({ usual: 128 }));
const forward = means("forward", uint8({ max: 1, usual: 1 }));

const filterTypes = { NEXT_GROUP_START: 0x1, LARGEST_OBJECT: 0x2, ABSOLUTE_START: 0x3, ABSOLUTE_RANGE: 0x4 };
const filter = {
  filterType: means("rangeForm", varint(oneOf(filterTypes, 0x2))),
  startLocation: when("filterType", [0x3, 0x4], start),
  endGroup: when("filterType", [0x4], means("endGroup", varint())),
};

const token = sized(
  struct({
    aliasType: varint(oneOf({ DELETE: 0x0, REGISTER: 0x1, USE_ALIAS: 0x2, USE_VALUE: 0x3 })),
    tokenAlias: when("aliasType", [0x0, 0x1, 0x2], varint()),
    tokenType: when("aliasType", [0x1, 0x3], varint()),
    tokenValue: when("aliasType", [0x1, 0x3], bytes({ extent: "rest", secret: "all" })),
  }),
);

const setupParameters = pairs({
  PATH: [0x01, means("path", bytes({ secret: "query" }))],
  MAX_REQUEST_ID: [0x02, means("maxRequestId", varint())],
  AUTHORIZATION_TOKEN: [0x03, token],
  MAX_AUTH_TOKEN_CACHE_SIZE: [0x04, varint()],
  // The draft gives this number to MOQT_IMPLEMENTATION as well.
  AUTHORITY: [0x05, means("authority", bytes())],
});

const parameters = pairs({
  DELIVERY_TIMEOUT: [0x02, varint()],
  AUTHORIZATION_TOKEN: [0x03, token],
  MAX_CACHE_DURATION: [0x04, varint()],
});

const standalone = struct({
  trackNamespace,
  trackName,
  startLocation: start,
  endLocation: struct({ group: means("endGroup", varint()), object: means("endObjectPlusOne", varint()) }),
});
const joining = struct({
  joiningRequestId: means("relatedRequestId", varint()),
  joiningStart: means("joiningStart", varint()),
});
const fetchEnd = struct({ group: means("lastGroup", varint()), object: means("lastObjectPlusOne", varint()) });

// The TRACK_STATUS messages have the same fields as these.
const subscribe = {
  requestId,
  trackNamespace,
  trackName,
  subscriberPriority,
  groupOrder,
  forward,
  ...filter,
  parameters,
};
const subscribeOk = {
  requestId,
  trackAlias,
  expires: varint(),
  groupOrder: publisherOrder,
  contentExists: means("contentExists", flag),
  largestLocation: when("contentExists", [1], largest),
  parameters,
};
const subscribeError = { requestId, errorCode: code(codes.subscribeError), errorReason };

/** Every control message, by name. */
export const messages = {
  CLIENT_SETUP: message(
    0x20,
    "setup",
    { supportedVersions: means("versions", list(varint())), parameters: setupParameters },
    { from: "client" },
  ),
  SERVER_SETUP: message(
    0x21,
    "setup",
    { selectedVersion: means("selectedVersion", varint()), parameters: setupParameters },
    { from: "server" },
  ),
  GOAWAY: message(0x10, "goaway", { newSessionUri }),
  MAX_REQUEST_ID: message(0x15, "max-request-id", { requestId: means("maxRequestId", varint()) }),
  REQUESTS_BLOCKED: message(0x1a, "requests-blocked", { maximumRequestId: means("maxRequestId", varint()) }),
  SUBSCRIBE: message(0x03, "subscribe", subscribe),
  SUBSCRIBE_OK: message(0x04, "subscribe-ok", subscribeOk),
  SUBSCRIBE_ERROR: message(0x05, "request-error", subscribeError, { answers: "subscribe" }),
  SUBSCRIBE_UPDATE: message(0x02, "request-update", {
    requestId,
    subscriptionRequestId: means("relatedRequestId", varint()),
    startLocation: start,
    endGroup: means("endGroupPlusOne", varint()),
    subscriberPriority,
    forward,
    parameters,
  }),
  UNSUBSCRIBE: message(0x0a, "unsubscribe", { requestId }),
  PUBLISH_DONE: message(0x0b, "publish-done", {
    requestId,
    statusCode: code(codes.publishDone),
    streamCount: means("streamCount", varint()),
    errorReason,
  }),
  PUBLISH: message(0x1d, "publish", {
    requestId,
    trackNamespace,
    trackName,
    trackAlias,
    groupOrder: publisherOrder,
    contentExists: means("contentExists", flag),
    largestLocation: when("contentExists", [1], largest),
    forward,
    parameters,
  }),
  PUBLISH_OK: message(
    0x1e,
    "request-ok",
    {
      requestId,
      forward,
      subscriberPriority,
      groupOrder: means("groupOrder", uint8(oneOf(orders))),
      ...filter,
      parameters,
    },
    { answers: "publish" },
  ),
  PUBLISH_ERROR: message(
    0x1f,
    "request-error",
    { requestId, errorCode: code(codes.publishError), errorReason },
    { answers: "publish" },
  ),
  FETCH: message(0x16, "fetch", {
    requestId,
    subscriberPriority,
    groupOrder,
    fetchType: means("fetchForm", varint(oneOf({ STANDALONE: 0x1, RELATIVE_JOINING: 0x2, ABSOLUTE_JOINING: 0x3 }))),
    standalone: when("fetchType", [0x1], standalone),
    joining: when("fetchType", [0x2, 0x3], joining),
    parameters,
  }),
  FETCH_OK: message(0x18, "fetch-ok", {
    requestId,
    groupOrder: means("deliveryOrder", uint8(oneOf(orders))),
    endOfTrack: flag,
    endLocation: fetchEnd,
    parameters,
  }),
  FETCH_ERROR: message(
    0x19,
    "request-error",
    { requestId, errorCode: code(codes.fetchError), errorReason },
    { answers: "fetch" },
  ),
  FETCH_CANCEL: message(0x17, "fetch-cancel", { requestId }),
  TRACK_STATUS: message(0x0d, "track-status", subscribe),
  // Its alias is always zero and names no track.
  TRACK_STATUS_OK: message(0x0e, "request-ok", { ...subscribeOk, trackAlias: varint() }, { answers: "track-status" }),
  TRACK_STATUS_ERROR: message(0x0f, "request-error", subscribeError, { answers: "track-status" }),
  PUBLISH_NAMESPACE: message(0x06, "publish-namespace", { requestId, trackNamespace, parameters }),
  PUBLISH_NAMESPACE_OK: message(0x07, "request-ok", { requestId }, { answers: "publish-namespace" }),
  PUBLISH_NAMESPACE_ERROR: message(
    0x08,
    "request-error",
    { requestId, errorCode: code(codes.publishNamespaceError), errorReason },
    { answers: "publish-namespace" },
  ),
  PUBLISH_NAMESPACE_DONE: message(0x09, "publish-namespace-done", { trackNamespace }),
  PUBLISH_NAMESPACE_CANCEL: message(0x0c, "publish-namespace-cancel", {
    trackNamespace,
    errorCode: code(codes.publishNamespaceError),
    errorReason,
  }),
  SUBSCRIBE_NAMESPACE: message(
    0x11,
    "subscribe-namespace",
    { requestId, trackNamespacePrefix: trackNamespace, parameters },
    // moq-rs asks for every namespace with an empty prefix, which only later drafts allow.
    { tolerated: { trackNamespacePrefix: means("namespace", list(bytes(), { max: 32 })) } },
  ),
  SUBSCRIBE_NAMESPACE_OK: message(0x12, "request-ok", { requestId }, { answers: "subscribe-namespace" }),
  SUBSCRIBE_NAMESPACE_ERROR: message(
    0x13,
    "request-error",
    { requestId, errorCode: code(codes.subscribeNamespaceError), errorReason },
    { answers: "subscribe-namespace" },
  ),
  UNSUBSCRIBE_NAMESPACE: message(0x14, "unsubscribe-namespace", { trackNamespacePrefix: trackNamespace }),
};
