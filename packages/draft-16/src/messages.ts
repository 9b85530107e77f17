// The control messages of draft 16, field by field as its figures give them.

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
const namespaceFields = checked(list(bytes({ min: 1 }), { max: 32 }), nameFits(4096));
const trackNamespace = means("namespace", checked(list(bytes({ min: 1 }), { min: 1, max: 32 }), nameFits(4096)));
// A prefix or a suffix may be empty.
const partialNamespace = means("namespace", namespaceFields);
const trackName = means("trackName", checked(bytes(), nameFits(4096, "trackNamespace")));
const errorReason = means("reason", bytes({ max: 1024 }));
const newSessionUri = means("uri", bytes({ max: 8192, secret: "query" }));
const largest = means("largest", struct({ group: varint(), object: varint() }));
const start = struct({ group: means("startGroup", varint()), object: means("startObject", varint()) });
const flag = uint8({ max: 1 });
const orders = { ASCENDING: 0x1, DESCENDING: 0x2 };

const filterTypes = { NEXT_GROUP_START: 0x1, LARGEST_OBJECT: 0x2, ABSOLUTE_START: 0x3, ABSOLUTE_RANGE: 0x4 };
const filter = struct({
  filterType: means("rangeForm", varint(oneOf(filterTypes))),
  startLocation: when("filterType", [0x3, 0x4], start),
  endGroup: when("filterType", [0x4], means("endGroup", varint())),
});

const token = sized(
  struct({
    aliasType: varint(oneOf({ DELETE: 0x0, REGISTER: 0x1, USE_ALIAS: 0x2, USE_VALUE: 0x3 })),
    tokenAlias: when("aliasType", [0x0, 0x1, 0x2], varint()),
    tokenType: when("aliasType", [0x1, 0x3], varint()),
    tokenValue: when("aliasType", [0x1, 0x3], bytes({ extent: "rest", secret: "all" })),
  }),
);

const setupParameters = pairs(
  {
    PATH: [0x01, means("path", bytes({ secret: "query" }))],
    MAX_REQUEST_ID: [0x02, means("maxRequestId", varint())],
    AUTHORIZATION_TOKEN: [0x03, token],
    MAX_AUTH_TOKEN_CACHE_SIZE: [0x04, varint()],
    AUTHORITY: [0x05, means("authority", bytes())],
    MOQT_IMPLEMENTATION: [0x07, bytes()],
  },
  { types: "delta" },
);

const parameters = pairs(
  {
    DELIVERY_TIMEOUT: [0x02, varint({ min: 1 })],
    AUTHORIZATION_TOKEN: [0x03, token],
    EXPIRES: [0x08, varint()],
    LARGEST_OBJECT: [0x09, sized(largest)],
    FORWARD: [0x10, means("forward", varint({ max: 1 }))],
    SUBSCRIBER_PRIORITY: [0x20, means("subscriberPriority", varint({ max: 255 }))],
    SUBSCRIPTION_FILTER: [0x21, sized(means("subscriptionFilter", filter))],
    GROUP_ORDER: [0x22, means("groupOrder", varint(oneOf(orders)))],
    NEW_GROUP_REQUEST: [0x32, varint()],
    // Not in this draft: moq-rs negotiates it in SETUP (draft-lcurley-moq-hidden).
    HIDDEN: [0x40b5e, varint()],
  },
  { types: "delta", unknown: "rejected" },
);

const extensionTable = {
  DELIVERY_TIMEOUT: [0x02, varint({ min: 1 })],
  MAX_CACHE_DURATION: [0x04, varint()],
  DEFAULT_PUBLISHER_PRIORITY: [0x0e, means("defaultPriority", varint({ max: 255 }))],
  DEFAULT_PUBLISHER_GROUP_ORDER: [0x22, means("trackGroupOrder", varint(oneOf(orders)))],
  DYNAMIC_GROUPS: [0x30, varint({ max: 1 })],
} as const;
const immutable = bytes({ holds: pairs(extensionTable, { types: "delta", extent: "rest" }) });
const trackExtensions = means(
  "trackProperties",
  pairs({ ...extensionTable, IMMUTABLE_EXTENSIONS: [0x0b, immutable] }, { types: "delta", extent: "rest" }),
);
const trackDefaults = { defaultPriority: 128, trackGroupOrder: orders.ASCENDING };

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

/** Every control message, by name. */
export const messages = {
  CLIENT_SETUP: message(0x20, "setup", { parameters: setupParameters }, { from: "client" }),
  SERVER_SETUP: message(0x21, "setup", { parameters: setupParameters }, { from: "server" }),
  GOAWAY: message(0x10, "goaway", { newSessionUri }),
  MAX_REQUEST_ID: message(0x15, "max-request-id", { maxRequestId: means("maxRequestId", varint()) }),
  REQUESTS_BLOCKED: message(0x1a, "requests-blocked", { maximumRequestId: means("maxRequestId", varint()) }),
  REQUEST_OK: message(0x07, "request-ok", { requestId, parameters }),
  REQUEST_ERROR: message(0x05, "request-error", {
    requestId,
    errorCode: code(codes.requestError),
    retryInterval: varint(),
    errorReason,
  }),
  SUBSCRIBE: message(0x03, "subscribe", { requestId, trackNamespace, trackName, parameters }),
  SUBSCRIBE_OK: message(
    0x04,
    "subscribe-ok",
    { requestId, trackAlias, parameters, trackExtensions },
    { defaults: trackDefaults },
  ),
  REQUEST_UPDATE: message(0x02, "request-update", {
    requestId,
    existingRequestId: means("relatedRequestId", varint()),
    parameters,
  }),
  UNSUBSCRIBE: message(0x0a, "unsubscribe", { requestId }),
  PUBLISH: message(
    0x1d,
    "publish",
    { requestId, trackNamespace, trackName, trackAlias, parameters, trackExtensions },
    { defaults: trackDefaults },
  ),
  PUBLISH_OK: message(0x1e, "request-ok", { requestId, parameters }, { answers: "publish" }),
  PUBLISH_DONE: message(0x0b, "publish-done", {
    requestId,
    statusCode: code(codes.publishDone),
    streamCount: means("streamCount", varint()),
    errorReason,
  }),
  FETCH: message(
    0x16,
    "fetch",
    {
      requestId,
      fetchType: means("fetchForm", varint(oneOf({ STANDALONE: 0x1, RELATIVE_JOINING: 0x2, ABSOLUTE_JOINING: 0x3 }))),
      standalone: when("fetchType", [0x1], standalone),
      joining: when("fetchType", [0x2, 0x3], joining),
      parameters,
    },
    { defaults: { groupOrder: orders.ASCENDING } },
  ),
  FETCH_OK: message(0x18, "fetch-ok", {
    requestId,
    endOfTrack: flag,
    endLocation: fetchEnd,
    parameters,
    trackExtensions,
  }),
  FETCH_CANCEL: message(0x17, "fetch-cancel", { requestId }),
  TRACK_STATUS: message(0x0d, "track-status", { requestId, trackNamespace, trackName, parameters }),
  PUBLISH_NAMESPACE: message(0x06, "publish-namespace", { requestId, trackNamespace, parameters }),
  PUBLISH_NAMESPACE_DONE: message(0x09, "publish-namespace-done", { requestId }),
  PUBLISH_NAMESPACE_CANCEL: message(0x0c, "publish-namespace-cancel", {
    requestId,
    errorCode: code(codes.requestError),
    errorReason,
  }),
  NAMESPACE: message(0x08, "namespace", { trackNamespaceSuffix: partialNamespace }),
  NAMESPACE_DONE: message(0x0e, "namespace-done", { trackNamespaceSuffix: partialNamespace }),
  SUBSCRIBE_NAMESPACE: message(0x11, "subscribe-namespace", {
    requestId,
    trackNamespacePrefix: partialNamespace,
    subscribeOptions: varint({ names: { PUBLISH: 0x0, NAMESPACE: 0x1, BOTH: 0x2 }, usual: 0x1 }),
    parameters,
  }),
};
