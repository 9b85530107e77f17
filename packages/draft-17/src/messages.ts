// The control messages of draft 17, field by field as its figures give them.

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
  requiredRequestExists,
  scopedPairs,
  sized,
  struct,
  trailing,
  uint8,
  varint,
  when,
} from "@moqtap/wire/tables";
import * as codes from "./codes.js";

const requestId = means("requestId", varint());
const requiredRequestIdDelta = checked(varint(), requiredRequestExists("requestId"));
const trackAlias = means("trackAlias", varint());
const namespaceFields = checked(list(bytes({ min: 1 }), { max: 32 }), nameFits(4096));
const trackNamespace = means("namespace", namespaceFields);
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
  endGroupDelta: when("filterType", [0x4], means("endGroupDelta", varint())),
});

const token = sized(
  struct({
    aliasType: varint(oneOf({ DELETE: 0x0, REGISTER: 0x1, USE_ALIAS: 0x2, USE_VALUE: 0x3 })),
    tokenAlias: when("aliasType", [0x0, 0x1, 0x2], varint()),
    tokenType: when("aliasType", [0x1, 0x3], varint()),
    tokenValue: when("aliasType", [0x1, 0x3], bytes({ extent: "rest", secret: "all" })),
  }),
);

const setupOptions = pairs(
  {
    PATH: [0x01, means("path", bytes({ secret: "query" }))],
    AUTHORIZATION_TOKEN: [0x03, token],
    MAX_AUTH_TOKEN_CACHE_SIZE: [0x04, varint()],
    AUTHORITY: [0x05, means("authority", bytes())],
    MOQT_IMPLEMENTATION: [0x07, bytes()],
  },
  { types: "delta", extent: "rest" },
);

const parametersOf = scopedPairs(
  {
    DELIVERY_TIMEOUT: [0x02, varint(), ["SUBSCRIBE", "PUBLISH_OK", "REQUEST_UPDATE"]],
    AUTHORIZATION_TOKEN: [
      0x03,
      token,
      ["PUBLISH", "SUBSCRIBE", "REQUEST_UPDATE", "SUBSCRIBE_NAMESPACE", "PUBLISH_NAMESPACE", "TRACK_STATUS", "FETCH"],
    ],
    RENDEZVOUS_TIMEOUT: [0x04, varint(), ["SUBSCRIBE"]],
    EXPIRES: [0x08, varint(), ["SUBSCRIBE_OK", "PUBLISH", "PUBLISH_OK", "REQUEST_OK"]],
    LARGEST_OBJECT: [0x09, largest, ["SUBSCRIBE_OK", "PUBLISH", "REQUEST_OK"]],
    FORWARD: [
      0x10,
      means("forward", flag),
      ["SUBSCRIBE", "REQUEST_UPDATE", "PUBLISH", "PUBLISH_OK", "SUBSCRIBE_NAMESPACE"],
    ],
    SUBSCRIBER_PRIORITY: [
      0x20,
      means("subscriberPriority", uint8()),
      ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "PUBLISH_OK"],
    ],
    SUBSCRIPTION_FILTER: [
      0x21,
      sized(means("subscriptionFilter", filter)),
      ["SUBSCRIBE", "PUBLISH_OK", "REQUEST_UPDATE"],
    ],
    GROUP_ORDER: [0x22, means("groupOrder", uint8(oneOf(orders))), ["SUBSCRIBE", "PUBLISH_OK", "FETCH"]],
    NEW_GROUP_REQUEST: [0x32, varint(), ["SUBSCRIBE", "PUBLISH_OK", "REQUEST_UPDATE"]],
    // Not in this draft: @moq/net negotiates these in SETUP (draft-lcurley-moq-cluster).
    HOP_PATH: [0x40b57, bytes(), ["PUBLISH_NAMESPACE", "NAMESPACE"]],
    ROUTE_COST: [0x40b58, varint(), ["PUBLISH_NAMESPACE", "NAMESPACE"]],
    // Nor is this, which moq-rs negotiates (draft-lcurley-moq-hidden).
    HIDDEN: [0x40b5e, varint(), ["SUBSCRIBE_NAMESPACE"]],
  },
  { types: "delta", unknown: "rejected" },
);

const propertyTable = {
  DELIVERY_TIMEOUT: [0x02, varint()],
  MAX_CACHE_DURATION: [0x04, varint()],
  DEFAULT_PUBLISHER_PRIORITY: [0x0e, means("defaultPriority", varint({ max: 255 }))],
  DEFAULT_PUBLISHER_GROUP_ORDER: [0x22, means("trackGroupOrder", varint(oneOf(orders)))],
  DYNAMIC_GROUPS: [0x30, varint({ max: 1 })],
} as const;
const immutable = bytes({ holds: pairs(propertyTable, { types: "delta", extent: "rest" }) });
const trackProperties = means(
  "trackProperties",
  pairs({ ...propertyTable, IMMUTABLE_PROPERTIES: [0x0b, immutable] }, { types: "delta", extent: "rest" }),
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
  SETUP: message(0x2f00, "setup", { setupOptions }),
  GOAWAY: message(0x10, "goaway", { newSessionUri, timeout: varint() }),
  REQUEST_OK: message(0x07, "request-ok", { parameters: parametersOf("REQUEST_OK") }),
  REQUEST_ERROR: message(0x05, "request-error", {
    errorCode: code(codes.requestError),
    retryInterval: varint(),
    errorReason,
  }),
  SUBSCRIBE: message(0x03, "subscribe", {
    requestId,
    requiredRequestIdDelta,
    trackNamespace,
    trackName,
    parameters: parametersOf("SUBSCRIBE"),
  }),
  SUBSCRIBE_OK: message(
    0x04,
    "subscribe-ok",
    { trackAlias, parameters: parametersOf("SUBSCRIBE_OK"), trackProperties },
    { defaults: trackDefaults },
  ),
  REQUEST_UPDATE: message(0x02, "request-update", {
    requestId,
    requiredRequestIdDelta,
    parameters: parametersOf("REQUEST_UPDATE"),
  }),
  PUBLISH: message(
    0x1d,
    "publish",
    {
      requestId,
      requiredRequestIdDelta,
      trackNamespace,
      trackName,
      trackAlias,
      parameters: parametersOf("PUBLISH"),
      trackProperties,
    },
    { defaults: trackDefaults },
  ),
  PUBLISH_OK: message(0x1e, "request-ok", { parameters: parametersOf("PUBLISH_OK") }, { answers: "publish" }),
  PUBLISH_DONE: message(0x0b, "publish-done", {
    statusCode: code(codes.publishDone),
    streamCount: means("streamCount", varint()),
    errorReason,
  }),
  FETCH: message(
    0x16,
    "fetch",
    {
      requestId,
      requiredRequestIdDelta,
      fetchType: means("fetchForm", varint(oneOf({ STANDALONE: 0x1, RELATIVE_JOINING: 0x2, ABSOLUTE_JOINING: 0x3 }))),
      standalone: when("fetchType", [0x1], standalone),
      joining: when("fetchType", [0x2, 0x3], joining),
      parameters: parametersOf("FETCH"),
    },
    { defaults: { groupOrder: orders.ASCENDING } },
  ),
  FETCH_OK: message(0x18, "fetch-ok", {
    endOfTrack: flag,
    endLocation: fetchEnd,
    parameters: parametersOf("FETCH_OK"),
    trackProperties,
  }),
  TRACK_STATUS: message(0x0d, "track-status", {
    requestId,
    requiredRequestIdDelta,
    trackNamespace,
    trackName,
    parameters: parametersOf("TRACK_STATUS"),
  }),
  PUBLISH_NAMESPACE: message(0x06, "publish-namespace", {
    requestId,
    requiredRequestIdDelta,
    trackNamespace,
    parameters: parametersOf("PUBLISH_NAMESPACE"),
  }),
  // It has parameters only under the cluster extension.
  NAMESPACE: message(0x08, "namespace", {
    trackNamespaceSuffix: trackNamespace,
    parameters: trailing(parametersOf("NAMESPACE")),
  }),
  NAMESPACE_DONE: message(0x0e, "namespace-done", { trackNamespaceSuffix: trackNamespace }),
  SUBSCRIBE_NAMESPACE: message(0x11, "subscribe-namespace", {
    requestId,
    requiredRequestIdDelta,
    trackNamespacePrefix: trackNamespace,
    subscribeOptions: varint({ names: { PUBLISH: 0x0, NAMESPACE: 0x1, BOTH: 0x2 }, usual: 0x1 }),
    parameters: parametersOf("SUBSCRIBE_NAMESPACE"),
  }),
  PUBLISH_BLOCKED: message(0x0f, "publish-skipped", {
    trackNamespaceSuffix: trackNamespace,
    trackName: checked(trackName, nameFits(4096, "trackNamespaceSuffix")),
  }),
};
