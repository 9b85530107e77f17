// The control messages of draft 22, field by field as its figures give them.

import {
  bytes,
  checked,
  code,
  countedBy,
  following,
  groupDeltaFits,
  ifItReads,
  list,
  means,
  message,
  nameFits,
  oneOf,
  pairs,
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
const trackAlias = means("trackAlias", varint());
const namespaceFields = checked(list(bytes({ min: 1 }), { max: 32 }), nameFits(4096));
const trackNamespace = means("namespace", namespaceFields);
const name = checked(bytes(), nameFits(4096, "trackNamespace"));
const trackName = means("trackName", name);
const errorReason = means("reason", bytes({ max: 1024 }));
const newSessionUri = means("uri", bytes({ max: 8192, secret: "query" }));
const largest = means("largest", struct({ group: varint(), object: varint() }));
const flag = uint8({ max: 1 });
const orders = { ASCENDING: 0x1, DESCENDING: 0x2 };

const filterTypes = {
  NONE: 0x0,
  RELATIVE_START: 0x1,
  ABSOLUTE_START: 0x2,
  ABSOLUTE_START_GROUP_END: 0x3,
  ABSOLUTE_RANGE: 0x4,
  NEXT_OBJECT: 0x5,
};
const filter = struct({
  filterType: means("rangeForm", varint(oneOf(filterTypes))),
  startGroup: when("filterType", [0x1, 0x2, 0x3, 0x4], means("startGroup", varint())),
  startObject: when("filterType", [0x2, 0x3, 0x4], means("startObject", varint())),
  endGroupDelta: when(
    "filterType",
    [0x3, 0x4],
    means("endGroupDelta", checked(varint(), groupDeltaFits("startGroup"))),
  ),
  endObject: when("filterType", [0x4], means("endObject", varint())),
});
// Starts and ends in turn, each a delta from the one before. The last end may be left out.
const ranges = trailing(list(varint(), { extent: "rest" }));
const rangeFilter = sized(struct({ setId: trailing(uint8()), ranges }));
const propertyFilter = sized(struct({ setId: trailing(uint8()), propertyType: following("setId", varint()), ranges }));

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
    MAX_FILTER_RANGES: [0x06, varint()],
    MOQT_IMPLEMENTATION: [0x07, bytes()],
    MAX_REQUEST_UPDATES: [0x08, varint()],
  },
  { types: "delta", extent: "rest" },
);

const fillPairs = pairs(
  {
    FILL_TIMEOUT: [0x0a, varint()],
    SUBSCRIBER_PRIORITY: [0x20, means("fillPriority", uint8())],
    LOCATION_FILTER: [0x21, filter],
    GROUP_ORDER: [0x22, means("fillGroupOrder", uint8(oneOf(orders)))],
    SUBGROUP_FILTER: [0x25, rangeFilter],
    OBJECTID_FILTER: [0x26, rangeFilter],
    PRIORITY_FILTER: [0x27, rangeFilter],
    OBJECT_PROPERTY_FILTER: [0x28, propertyFilter],
  },
  { types: "delta", unknown: "rejected", extent: "rest" },
);
// The text does not say whether a count follows the length, and senders differ. No type here is below 0x0a.
const fillParameters = struct({
  numberOfParameters: ifItReads(varint({ max: 0x09 })),
  parameters: checked(fillPairs, countedBy("numberOfParameters")),
});

// SUBSCRIBE_TRACKS may have any parameter of SUBSCRIBE, though its own section lists fewer.
// What the text allows in PUBLISH_OK, TRACK_STATUS_OK and the like is allowed in REQUEST_OK.
const parametersOf = scopedPairs(
  {
    OBJECT_DELIVERY_TIMEOUT: [0x02, varint(), ["SUBSCRIBE", "PUBLISH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    AUTHORIZATION_TOKEN: [
      0x03,
      token,
      [
        "PUBLISH",
        "SUBSCRIBE",
        "REQUEST_UPDATE",
        "SUBSCRIBE_NAMESPACE",
        "SUBSCRIBE_TRACKS",
        "PUBLISH_NAMESPACE",
        "TRACK_STATUS",
        "FETCH",
      ],
    ],
    RENDEZVOUS_TIMEOUT: [0x04, varint(), ["SUBSCRIBE", "SUBSCRIBE_TRACKS"]],
    SUBGROUP_DELIVERY_TIMEOUT: [0x06, varint(), ["SUBSCRIBE", "PUBLISH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    EXPIRES: [0x08, varint(), ["SUBSCRIBE_OK", "PUBLISH", "REQUEST_OK"]],
    LARGEST_OBJECT: [0x09, largest, ["SUBSCRIBE_OK", "PUBLISH", "REQUEST_OK", "PUBLISH_STATE_NOTIFY"]],
    FILL_TIMEOUT: [0x0a, varint(), ["FETCH"]],
    FORWARD: [
      0x10,
      means("forward", flag),
      ["SUBSCRIBE", "REQUEST_UPDATE", "PUBLISH", "SUBSCRIBE_TRACKS", "PUBLISH_STATE_NOTIFY"],
    ],
    SUBSCRIBER_PRIORITY: [
      0x20,
      means("subscriberPriority", uint8()),
      ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "PUBLISH", "SUBSCRIBE_TRACKS"],
    ],
    LOCATION_FILTER: [
      0x21,
      filter,
      ["SUBSCRIBE", "FETCH", "PUBLISH", "REQUEST_UPDATE", "PUBLISH_STATE_NOTIFY", "SUBSCRIBE_TRACKS"],
    ],
    GROUP_ORDER: [
      0x22,
      means("groupOrder", uint8(oneOf(orders))),
      ["SUBSCRIBE", "PUBLISH", "FETCH", "SUBSCRIBE_TRACKS"],
    ],
    FILL_PARAMETERS: [0x23, means("fill", sized(fillParameters)), ["SUBSCRIBE", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    SUBGROUP_FILTER: [0x25, rangeFilter, ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    OBJECTID_FILTER: [0x26, rangeFilter, ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    PRIORITY_FILTER: [0x27, rangeFilter, ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    OBJECT_PROPERTY_FILTER: [0x28, propertyFilter, ["SUBSCRIBE", "FETCH", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    TRACK_PROPERTY_FILTER: [0x29, propertyFilter, ["SUBSCRIBE_TRACKS", "REQUEST_UPDATE"]],
    NEW_GROUP_REQUEST: [0x32, varint(), ["SUBSCRIBE", "REQUEST_UPDATE", "SUBSCRIBE_TRACKS"]],
    TRACK_NAMESPACE_PREFIX: [0x34, namespaceFields, ["REQUEST_UPDATE"]],
    INCLUDE_PROPERTIES: [0x35, flag, ["SUBSCRIBE", "TRACK_STATUS", "FETCH", "SUBSCRIBE_TRACKS"]],
    // Not in this draft: moq-rs negotiates these in SETUP (draft-lcurley-moq-cluster and -hidden).
    HOP_PATH: [0x40b57, bytes(), ["PUBLISH_NAMESPACE", "NAMESPACE"]],
    ROUTE_COST: [0x40b58, varint(), ["PUBLISH_NAMESPACE", "NAMESPACE"]],
    HIDDEN: [0x40b5e, varint(), ["SUBSCRIBE_NAMESPACE"]],
  },
  { types: "delta", unknown: "rejected" },
);

const propertyTable = {
  OBJECT_DELIVERY_TIMEOUT: [0x02, varint()],
  MAX_CACHE_DURATION: [0x04, varint()],
  SUBGROUP_DELIVERY_TIMEOUT: [0x06, varint()],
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

const fetchEnd = struct({ group: means("lastGroup", varint()), object: means("lastObject", varint()) });
const redirect = struct({ connectUri: bytes({ secret: "query" }), trackNamespace: namespaceFields, trackName: name });

/** Every control message, by name. */
export const messages = {
  SETUP: message(0x2f00, "setup", { setupOptions }),
  GOAWAY: message(0x10, "goaway", { newSessionUri, timeout: varint() }),
  REQUEST_OK: message(0x07, "request-ok", { parameters: parametersOf("REQUEST_OK"), trackProperties }),
  REQUEST_ERROR: message(0x05, "request-error", {
    errorCode: code(codes.requestError),
    retryInterval: varint(),
    errorReason,
    redirect: when("errorCode", [codes.requestError.REDIRECT], redirect),
  }),
  SUBSCRIBE: message(0x03, "subscribe", {
    requestId,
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
  REQUEST_UPDATE: message(0x02, "request-update", { requestId, parameters: parametersOf("REQUEST_UPDATE") }),
  PUBLISH_STATE_NOTIFY: message(0x22, "publish-state", { parameters: parametersOf("PUBLISH_STATE_NOTIFY") }),
  PUBLISH: message(
    0x1d,
    "publish",
    { requestId, trackNamespace, trackName, trackAlias, parameters: parametersOf("PUBLISH"), trackProperties },
    { defaults: trackDefaults },
  ),
  PUBLISH_DONE: message(0x0b, "publish-done", {
    statusCode: code(codes.publishDone),
    streamCount: means("streamCount", varint()),
    errorReason,
  }),
  FETCH: message(
    0x16,
    "fetch",
    { requestId, trackNamespace, trackName, parameters: parametersOf("FETCH") },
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
    trackNamespace,
    trackName,
    parameters: parametersOf("TRACK_STATUS"),
  }),
  PUBLISH_NAMESPACE: message(0x06, "publish-namespace", {
    requestId,
    trackNamespacePrefix: trackNamespace,
    parameters: parametersOf("PUBLISH_NAMESPACE"),
  }),
  // It has parameters only under the cluster extension.
  NAMESPACE: message(
    0x08,
    "namespace",
    { trackNamespaceSuffix: trackNamespace },
    { tolerated: { parameters: parametersOf("NAMESPACE") } },
  ),
  NAMESPACE_DONE: message(0x0e, "namespace-done", { trackNamespaceSuffix: trackNamespace }),
  SUBSCRIBE_NAMESPACE: message(0x50, "subscribe-namespace", {
    requestId,
    trackNamespacePrefix: trackNamespace,
    parameters: parametersOf("SUBSCRIBE_NAMESPACE"),
  }),
  SUBSCRIBE_TRACKS: message(0x51, "subscribe-tracks", {
    requestId,
    trackNamespacePrefix: trackNamespace,
    parameters: parametersOf("SUBSCRIBE_TRACKS"),
  }),
  PUBLISH_SKIPPED: message(0x0f, "publish-skipped", {
    trackNamespaceSuffix: trackNamespace,
    trackName: checked(trackName, nameFits(4096, "trackNamespaceSuffix")),
  }),
};
