// Bytes worked out from the drafts' figures. Spaces part the fields.

import { expect, test } from "vitest";
import { codecOf, fromHex, text, toHex } from "./support/drafts.js";
import { at, checkControlBytes, name, none, ns, pairs, track, trackName, trackNamespace } from "./support/golden.js";

const GOLDEN = [
  [
    [7],
    "CLIENT_SETUP",
    "4040 0d 01 c0000000ff000007 01 00 01 03",
    { supportedVersions: [0xff000007n], parameters: pairs({ ROLE: 3n }) },
  ],
  [
    [7],
    "SUBSCRIBE_DONE",
    "0b 06 01 03 00 01 05 06",
    { subscribeId: 1n, statusCode: 3n, reasonPhrase: none, contentExists: 1, finalGroup: 5n, finalObject: 6n },
  ],
  [
    [8, 9, 10],
    "ANNOUNCE",
    `06 0b ${ns} 02 08 01 ff 03 02 4064`,
    {
      trackNamespace,
      parameters: [
        { type: 8n, value: fromHex("ff") },
        { type: "DELIVERY_TIMEOUT", value: 100n },
      ],
    },
  ],
  [
    [11],
    "ANNOUNCE",
    `06 0009 02 ${ns} 01 01 02 02 07`,
    { requestId: 2n, trackNamespace, parameters: pairs({ AUTHORIZATION_TOKEN: { aliasType: 2n, tokenAlias: 7n } }) },
  ],
  [
    [14],
    "PUBLISH_NAMESPACE",
    `06 000b 02 ${ns} 03 3e 01 02 05 3e 02`,
    {
      requestId: 2n,
      trackNamespace,
      parameters: [
        { type: 0x3en, value: 1n },
        { type: "DELIVERY_TIMEOUT", value: 5n },
        { type: 0x3en, value: 2n },
      ],
    },
  ],
  [
    [15],
    "REQUEST_OK",
    "07 0009 02 02 09 02 05 06 20 4080",
    { requestId: 2n, parameters: pairs({ LARGEST_OBJECT: at(5n, 6n), SUBSCRIBER_PRIORITY: 128n }) },
  ],
  [
    [16],
    "REQUEST_OK",
    "07 0009 02 02 09 02 05 06 17 4080",
    { requestId: 2n, parameters: pairs({ LARGEST_OBJECT: at(5n, 6n), SUBSCRIBER_PRIORITY: 128n }) },
  ],
  [
    [17, 18, 19, 20, 21, 22],
    "SETUP",
    "af00 000b 01 02 2f61 03 8400 03 00 2a 00",
    {
      setupOptions: [
        ...pairs({ PATH: text("/a"), MAX_AUTH_TOKEN_CACHE_SIZE: 1024n, MOQT_IMPLEMENTATION: none }),
        { type: 0x31n, value: none },
      ],
    },
  ],
  [
    [19, 20, 21, 22],
    "SETUP",
    "af00 0004 06 08 02 40",
    { setupOptions: pairs({ MAX_FILTER_RANGES: 8n, MAX_REQUEST_UPDATES: 64n }) },
  ],
  [[17, 19, 20, 21, 22], "GOAWAY", "10 0004 01 75 8080", { newSessionUri: text("u"), timeout: 128n }],
  [[18], "GOAWAY", "10 0003 00 05 04", { newSessionUri: none, timeout: 5n, requestId: 4n }],
  [
    [17],
    "SUBSCRIBE",
    `03 0014 40 01 ${ns} ${name} 04 10 00 10 c8 01 04 04 05 06 02 01 02`,
    {
      requestId: 64n,
      requiredRequestIdDelta: 1n,
      ...track,
      parameters: pairs({
        FORWARD: 0,
        SUBSCRIBER_PRIORITY: 200,
        SUBSCRIPTION_FILTER: { filterType: 4n, startLocation: at(5n, 6n), endGroupDelta: 2n },
        GROUP_ORDER: 2,
      }),
    },
  ],
  [
    [18, 19, 20, 21, 22],
    "SUBSCRIBE",
    `03 0012 02 ${ns} ${name} 03 03 03 03 00 74 00 02 00 09 1d c8`,
    {
      requestId: 2n,
      ...track,
      parameters: [
        { type: "AUTHORIZATION_TOKEN", value: { aliasType: 3n, tokenType: 0n, tokenValue: text("t") } },
        { type: "AUTHORIZATION_TOKEN", value: { aliasType: 0n, tokenAlias: 9n } },
        { type: "SUBSCRIBER_PRIORITY", value: 200 },
      ],
    },
  ],
  [
    [17, 18, 19, 20, 21, 22],
    "SUBSCRIBE_OK",
    "04 000f 07 02 08 64 01 8080 03 0b 02 22 02 03 8080",
    {
      trackAlias: 7n,
      parameters: pairs({ EXPIRES: 100n, LARGEST_OBJECT: at(128n, 3n) }),
      trackProperties: pairs({ IMMUTABLE_PROPERTIES: fromHex("2202"), DEFAULT_PUBLISHER_PRIORITY: 128n }),
    },
  ],
  [[17], "REQUEST_OK", "07 0001 00", { parameters: [] }],
  [
    [18, 19, 20, 21, 22],
    "REQUEST_OK",
    "07 0003 00 04 09",
    { parameters: [], trackProperties: pairs({ MAX_CACHE_DURATION: 9n }) },
  ],
  [[17], "REQUEST_ERROR", "05 0004 34 01 01 78", { errorCode: 0x34n, retryInterval: 1n, errorReason: text("x") }],
  [
    [18, 19, 20, 21, 22],
    "REQUEST_ERROR",
    `05 000a 34 00 00 01 75 ${ns} ${name}`,
    { errorCode: 0x34n, retryInterval: 0n, errorReason: none, redirect: { connectUri: text("u"), ...track } },
  ],
  [
    [17],
    "REQUEST_UPDATE",
    "02 0005 06 01 01 32 09",
    { requestId: 6n, requiredRequestIdDelta: 1n, parameters: pairs({ NEW_GROUP_REQUEST: 9n }) },
  ],
  [
    [18, 19, 20, 21, 22],
    "REQUEST_UPDATE",
    `02 0006 06 01 34 ${ns}`,
    { requestId: 6n, parameters: pairs({ TRACK_NAMESPACE_PREFIX: trackNamespace }) },
  ],
  [
    [19, 20, 21, 22],
    "REQUEST_UPDATE",
    "02 000b 06 02 25 05 01 03 02 05 05 03 00",
    {
      requestId: 6n,
      parameters: pairs({ SUBGROUP_FILTER: { setId: 1, ranges: [3n, 2n, 5n, 5n] }, OBJECT_PROPERTY_FILTER: {} }),
    },
  ],
  [
    [17],
    "PUBLISH",
    `1d 000b 01 00 ${ns} ${name} 09 00 30 01`,
    {
      requestId: 1n,
      requiredRequestIdDelta: 0n,
      ...track,
      trackAlias: 9n,
      parameters: [],
      trackProperties: pairs({ DYNAMIC_GROUPS: 1n }),
    },
  ],
  [
    [18, 19, 20, 21, 22],
    "PUBLISH",
    `1d 000a 01 ${ns} ${name} 09 01 10 01`,
    { requestId: 1n, ...track, trackAlias: 9n, parameters: pairs({ FORWARD: 1 }), trackProperties: [] },
  ],
  [[17], "PUBLISH_OK", "1e 0003 01 20 ff", { parameters: pairs({ SUBSCRIBER_PRIORITY: 255 }) }],
  [
    [17, 18, 19, 20, 21, 22],
    "PUBLISH_DONE",
    "0b 000b 02 ff3fffffffffffffff 00",
    { statusCode: 2n, streamCount: 2n ** 62n - 1n, errorReason: none },
  ],
  [
    [17],
    "FETCH",
    "16 0006 04 01 02 02 03 00",
    {
      requestId: 4n,
      requiredRequestIdDelta: 1n,
      fetchType: 2n,
      joining: { joiningRequestId: 2n, joiningStart: 3n },
      parameters: [],
    },
  ],
  [
    [18, 19],
    "FETCH",
    `16 000e 04 01 ${ns} ${name} 01 02 03 04 01 0a 05`,
    {
      requestId: 4n,
      fetchType: 1n,
      standalone: { ...track, startLocation: at(1n, 2n), endLocation: at(3n, 4n) },
      parameters: pairs({ FILL_TIMEOUT: 5n }),
    },
  ],
  [
    [20, 21],
    "FETCH",
    `16 000f 04 ${ns} ${name} 02 21 04 01 02 02 03 14 00`,
    {
      requestId: 4n,
      ...track,
      parameters: pairs({
        LOCATION_FILTER: { startGroup: 1n, startObject: 2n, endGroupDelta: 2n, endObject: 3n },
        INCLUDE_PROPERTIES: 0,
      }),
    },
  ],
  [
    [17, 18, 19, 20, 21, 22],
    "FETCH_OK",
    "18 0006 01 03 04 00 22 02",
    {
      endOfTrack: 1,
      endLocation: at(3n, 4n),
      parameters: [],
      trackProperties: pairs({ DEFAULT_PUBLISHER_GROUP_ORDER: 2n }),
    },
  ],
  [
    [17],
    "TRACK_STATUS",
    `0d 0008 02 00 ${ns} ${name} 00`,
    { requestId: 2n, requiredRequestIdDelta: 0n, ...track, parameters: [] },
  ],
  [[18, 19, 20, 21, 22], "TRACK_STATUS", `0d 0007 02 ${ns} ${name} 00`, { requestId: 2n, ...track, parameters: [] }],
  [
    [17],
    "PUBLISH_NAMESPACE",
    `06 0006 02 00 ${ns} 00`,
    { requestId: 2n, requiredRequestIdDelta: 0n, trackNamespace, parameters: [] },
  ],
  [[18, 19, 20, 21], "PUBLISH_NAMESPACE", "06 0003 02 00 00", { requestId: 2n, trackNamespace: [], parameters: [] }],
  [[16, 17, 18, 19, 20, 21, 22], "NAMESPACE", `08 0003 ${ns}`, { trackNamespaceSuffix: trackNamespace }],
  [[16, 17, 18, 19, 20, 21, 22], "NAMESPACE_DONE", "0e 0001 00", { trackNamespaceSuffix: [] }],
  [
    [17],
    "SUBSCRIBE_NAMESPACE",
    "11 0005 02 00 00 02 00",
    { requestId: 2n, requiredRequestIdDelta: 0n, trackNamespacePrefix: [], subscribeOptions: 2n, parameters: [] },
  ],
  [
    [18, 19, 20, 21, 22],
    "SUBSCRIBE_NAMESPACE",
    `50 0005 02 ${ns} 00`,
    { requestId: 2n, trackNamespacePrefix: trackNamespace, parameters: [] },
  ],
  [
    [18, 19, 20, 21, 22],
    "SUBSCRIBE_TRACKS",
    "51 0005 02 00 01 10 00",
    { requestId: 2n, trackNamespacePrefix: [], parameters: pairs({ FORWARD: 0 }) },
  ],
  [[17, 18], "PUBLISH_BLOCKED", `0f 0005 ${ns} ${name}`, { trackNamespaceSuffix: trackNamespace, trackName }],
  [[19, 20, 21, 22], "PUBLISH_SKIPPED", `0f 0005 ${ns} ${name}`, { trackNamespaceSuffix: trackNamespace, trackName }],
  [
    [20, 21, 22],
    "REQUEST_UPDATE",
    "02 0006 06 01 23 02 22 02",
    { requestId: 6n, parameters: pairs({ FILL_PARAMETERS: { parameters: pairs({ GROUP_ORDER: 2 }) } }) },
  ],
  [
    [20, 21, 22],
    "REQUEST_UPDATE",
    "02 0007 06 01 23 03 01 22 02",
    {
      requestId: 6n,
      parameters: pairs({ FILL_PARAMETERS: { numberOfParameters: 1n, parameters: pairs({ GROUP_ORDER: 2 }) } }),
    },
  ],
];

const VIOLATIONS = [
  [[7, 8, 9, 10], "an unknown track status", `0e 08 ${ns} ${name} 05 00 00`, "statusCode", 7],
  [[7, 8, 9, 10], "a last object of a missing track", `0e 08 ${ns} ${name} 01 00 07`, "lastObjectId", 9],
  [[11, 12], "a largest location of a missing track", "0e 0005 00 01 00 07 00", "largestLocation", 5],
  [[7], "a SETUP without ROLE", "4041 09 c0000000ff000007 00", "parameters", 11],
  [[8, 9, 10], "a parameter longer than its integer", `06 08 ${ns} 01 03 02 05 00`, "parameters.DELIVERY_TIMEOUT", 9],
  [[7, 8, 9, 10], "an empty namespace", "09 01 00", "trackNamespace", 2],
  [[11, 12, 13, 14, 15], "33 namespace fields", `09 0022 21 ${"00".repeat(33)}`, "trackNamespace", 3],
  [[11, 12, 13, 14, 15, 16], "a URI of 8,193 bytes", `10 2003 6001 ${"61".repeat(8193)}`, "newSessionUri", 3],
  [[11, 12, 13, 14, 15, 16], "a reason of 1,025 bytes", `0b 0406 00 00 00 4401 ${"61".repeat(1025)}`, "errorReason", 6],
  [[15, 16], "a full name of 4,097 bytes", `03 1007 00 ${ns} 5000 ${"61".repeat(4096)} 00`, "trackName", 7],
  [[15, 16], "a priority of 256", "07 0005 00 01 20 4100", "parameters.SUBSCRIBER_PRIORITY", 6],
  [[16], "a delivery timeout of 0", "07 0004 00 01 02 00", "parameters.DELIVERY_TIMEOUT", 6],
  [[16], "an unknown parameter", "07 0004 00 01 3e 00", "parameters", 5],
  [[16, 17, 18, 19, 20, 21, 22], "an empty namespace field", "08 0002 01 00", "trackNamespaceSuffix[0]", 4],
  [[17], "a seven-byte integer", "10 0008 00 fc000000000001", "timeout", 4],
  [[17], "a required request below zero", "02 0003 02 02 00", "requiredRequestIdDelta", 4],
  [[17, 18, 19, 20, 21, 22], "an unknown parameter", "04 0004 00 01 3e 00", "parameters", 5],
  [[17, 18, 19, 20, 21, 22], "GROUP_ORDER in SUBSCRIBE_OK", "04 0004 00 01 22 01", "parameters", 5],
  [
    [17, 18, 19, 20, 21, 22],
    "a track order of 3",
    "04 0004 00 00 22 03",
    "trackProperties.DEFAULT_PUBLISHER_GROUP_ORDER",
    6,
  ],
  [[17, 18, 19, 20, 21, 22], "a type above 2^64 - 1", "af00 000c 02 00 ffffffffffffffffff 00", "setupOptions", 6],
  [[18, 19, 20, 21, 22], "FORWARD of 2", "02 0004 00 01 10 02", "parameters.FORWARD", 6],
  [[18, 19, 20, 21, 22], "the old PUBLISH_OK", "1e 0001 00", "type", 0],
  [[18, 19, 20, 21, 22], "a redirect under another code", "05 0006 10 00 00 00 00 00", "body", 6],
  [
    [18],
    "an end group above 2^64 - 1",
    "02 0010 00 01 21 0c 04 01 00 ffffffffffffffffff",
    "parameters.SUBSCRIPTION_FILTER.endGroupDelta",
    10,
  ],
  [
    [20, 21, 22],
    "a token in FILL_PARAMETERS",
    "02 0009 06 01 23 05 01 03 02 02 01",
    "parameters.FILL_PARAMETERS.parameters",
    8,
  ],
];

checkControlBytes(GOLDEN, VIOLATIONS);

test("the examples of vi64 in draft 18", () => {
  const { peek, encode } = codecOf(18).traits.varint;
  const examples = {
    25: 37n,
    bbbd: 15293n,
    ed7f3e7d: 226442877n,
    faa1a0e403d8: 2893212287960n,
    fc8998abc66bc0: 151288809941952n,
    fefa318fa8e3ca11: 70423237261249041n,
    ffffffffffffffffff: 2n ** 64n - 1n,
  };
  for (const [hex, value] of Object.entries(examples)) {
    expect(peek(fromHex(hex))).toEqual({ value, size: hex.length / 2 });
    expect(toHex(encode(value))).toBe(hex);
  }
  expect(peek(fromHex("8025"))?.value).toBe(37n);
});

test("a number that drafts reuse has each draft's own name", () => {
  const names = (pick) => [7, 11, 17, 18].map((draft) => pick(codecOf(draft).codes));
  expect(names(({ reset }) => reset.get(4n))).toEqual([undefined, undefined, "UNKNOWN_OBJECT_STATUS", "GOING_AWAY"]);
  expect(names(({ status }) => status.get(5n))).toEqual(["END_OF_SUBGROUP", undefined, undefined, undefined]);
  expect(names(({ termination }) => termination.get(7n))).toEqual([
    undefined,
    "TOO_MANY_REQUESTS",
    "INVALID_REQUIRED_REQUEST_ID",
    undefined,
  ]);
  expect(names(({ byMessage }) => byMessage.get("PUBLISH_DONE")?.get(5n))).toEqual([
    undefined,
    undefined,
    "EXPIRED",
    "TOO_FAR_BEHIND",
  ]);
});
