// Bytes worked out from the figures of the latest drafts, mostly where 22 and 23 differ from those before.

import { expect, test } from "vitest";
import { codecOf, decoded, fromHex, text, toHex } from "./support/drafts.js";
import { at, checkControlBytes, name, none, ns, pairs, track, trackName, trackNamespace } from "./support/golden.js";

const from = { startGroup: 5n, startObject: 6n };
const FILTERS = [
  ["00", { filterType: 0n }],
  ["01 05", { filterType: 1n, startGroup: 5n }],
  ["02 05 06", { filterType: 2n, ...from }],
  ["03 05 06 02", { filterType: 3n, ...from, endGroupDelta: 2n }],
  ["04 05 06 02 07", { filterType: 4n, ...from, endGroupDelta: 2n, endObject: 7n }],
  ["05", { filterType: 5n }],
];

/** No length says where a filter ends, so each is followed by another parameter. */
const filterRows = FILTERS.flatMap(([hex, filter]) => {
  const body = `06 02 21 ${hex} 11 09`;
  const length = toHex(Uint8Array.of(fromHex(body).length));
  const fields = { requestId: 6n, parameters: pairs({ LOCATION_FILTER: filter, NEW_GROUP_REQUEST: 9n }) };
  return [
    [[22], "REQUEST_UPDATE", `02 00${length} ${body}`, fields],
    [[23], "REQUEST_UPDATE", `02 ${length} ${body}`, fields],
  ];
});

const refusal = { retryInterval: 0n, errorReason: none };
const prefix = { requestId: 2n, trackNamespacePrefix: trackNamespace, parameters: [] };

const GOLDEN = [
  ...filterRows,
  [[22], "PUBLISH_NAMESPACE", `06 0005 02 ${ns} 00`, prefix],
  [
    [22],
    "FETCH",
    `16 000e 04 ${ns} ${name} 02 21 03 05 06 02 14 00`,
    { requestId: 4n, ...track, parameters: pairs({ LOCATION_FILTER: FILTERS[3][1], INCLUDE_PROPERTIES: 0 }) },
  ],
  [
    [22],
    "REQUEST_UPDATE",
    "02 0007 06 01 23 03 21 01 05",
    {
      requestId: 6n,
      parameters: pairs({ FILL_PARAMETERS: { parameters: pairs({ LOCATION_FILTER: FILTERS[1][1] }) } }),
    },
  ],
  [
    [23],
    "SETUP",
    "af00 0b 01 02 2f61 07 40 01 03 c10000",
    { setupOptions: pairs({ PATH: text("/a"), MAX_REQUEST_UPDATES: 64n, MAX_CONTROL_MESSAGE_SIZE: 65536n }) },
  ],
  [[23], "GOAWAY", `10 8080 7e ${"75".repeat(126)} 05`, { newSessionUri: text("u".repeat(126)), timeout: 5n }],
  [
    [23],
    "REQUEST_OK",
    "07 08 02 08 64 01 03 04 22 02",
    {
      parameters: pairs({ EXPIRES: 100n, LARGEST_OBJECT: at(3n, 4n) }),
      trackProperties: pairs({ DEFAULT_PUBLISHER_GROUP_ORDER: 2n }),
    },
  ],
  [[23], "REQUEST_ERROR", "05 03 0a 00 00", { errorCode: 0xan, ...refusal, errorDetails: [] }],
  [
    [23],
    "REQUEST_ERROR",
    `05 0b 34 00 00 01 06 01 75 ${ns} 00`,
    {
      errorCode: 0x34n,
      ...refusal,
      errorDetails: pairs({ REDIRECT: { connectUri: text("u"), trackNamespace, trackName: none } }),
    },
  ],
  [
    [23],
    "REQUEST_ERROR",
    "05 0e 33 00 00 02 c04000 00 c04002 03 01 ff",
    {
      errorCode: 0x33n,
      ...refusal,
      errorDetails: [
        { type: "UNSUPPORTED_PROPERTY", value: 0x4000n },
        { type: "UNSUPPORTED_PROPERTY", value: 0x4002n },
        { type: 5n, value: fromHex("ff") },
      ],
    },
  ],
  [
    [23],
    "SUBSCRIBE",
    `03 11 02 ${ns} ${name} 03 11 01 12 02 0a 05 18 02 0f 09`,
    {
      requestId: 2n,
      ...track,
      parameters: pairs({
        PAUSED: 1,
        FILL_PARAMETERS: pairs({ FILL_TIMEOUT: 5n, GROUP_ORDER: 2 }),
        NEW_GROUP_REQUEST: 9n,
      }),
    },
  ],
  [
    [23],
    "SUBSCRIBE_OK",
    "04 05 07 00 0e 8080",
    { trackAlias: 7n, parameters: [], trackProperties: pairs({ DEFAULT_PUBLISHER_PRIORITY: 128n }) },
  ],
  [
    [23],
    "PUBLISH",
    `1d 0c 01 ${ns} ${name} 09 02 23 00 13 02`,
    {
      requestId: 1n,
      ...track,
      trackAlias: 9n,
      parameters: pairs({ FILL_PARAMETERS: [], SUBSCRIBE_TRACKS_ID: 2n }),
      trackProperties: [],
    },
  ],
  [
    [23],
    "PUBLISH_DONE",
    "0b 0b 07 ffffffffffffffffff 00",
    { statusCode: 7n, streamCount: 2n ** 64n - 1n, errorReason: none },
  ],
  [[21, 22], "PUBLISH_STATE_NOTIFY", "22 0003 01 10 00", { parameters: pairs({ FORWARD: 0 }) }],
  [[23], "PUBLISH_STATE_NOTIFY", "22 03 01 11 01", { parameters: pairs({ PAUSED: 1 }) }],
  [
    [23],
    "FETCH",
    `16 09 04 ${ns} ${name} 01 22 02`,
    { requestId: 4n, ...track, parameters: pairs({ GROUP_ORDER: 2 }) },
  ],
  [[23], "TRACK_STATUS", `0d 07 02 ${ns} ${name} 00`, { requestId: 2n, ...track, parameters: [] }],
  [[23], "PUBLISH_NAMESPACE", `06 05 02 ${ns} 00`, prefix],
  [[23], "SUBSCRIBE_NAMESPACE", `50 05 02 ${ns} 00`, prefix],
  [[23], "SUBSCRIBE_TRACKS", `51 05 02 ${ns} 00`, prefix],
  [[23], "NAMESPACE", `08 04 ${ns} 00`, { trackNamespaceSuffix: trackNamespace, parameters: [] }],
  [[23], "NAMESPACE_DONE", `0e 03 ${ns}`, { trackNamespaceSuffix: trackNamespace }],
  [[23], "PUBLISH_SKIPPED", `0f 05 ${ns} ${name}`, { trackNamespaceSuffix: trackNamespace, trackName }],
];

const VIOLATIONS = [
  [[22], "a filter of type 6", "02 0004 06 01 21 06", "parameters.LOCATION_FILTER.filterType", 6],
  [[21, 22], "PAUSED", "02 0004 06 01 11 01", "parameters", 5],
  [[21, 22], "parameters in NAMESPACE", "08 0002 00 00", "body", 4],
  [[23], "FORWARD", "02 04 06 01 10 01", "parameters", 4],
  [[23], "PAUSED of 2", "02 04 06 01 11 02", "parameters.PAUSED", 5],
  [[23], "the old FETCH_OK", "18 04 01 03 04 00", "type", 0],
  [[23], "an empty track name", `03 06 02 ${ns} 00 00`, "trackName", 6],
  [[23], "REDIRECT without its detail", "05 03 34 00 00", "errorDetails", 5],
  [[23], "NEW_GROUP_REQUEST in SUBSCRIBE_TRACKS", "51 05 02 00 01 32 09", "parameters", 5],
  [[23], "PAUSED in FILL_PARAMETERS", "02 06 06 01 23 01 11 01", "parameters.FILL_PARAMETERS", 6],
  [[23], "a message size below 65,535", "af00 05 09 03 c0fffe", "setupOptions.MAX_CONTROL_MESSAGE_SIZE", 5],
  [
    [17, 18, 19, 20, 21, 22],
    "a skipped name of 4,097 bytes",
    `0f 1005 ${ns} 9000 ${"62".repeat(4096)}`,
    "trackName",
    6,
  ],
  [[23], "a skipped name of 4,097 bytes", `0f 9005 ${ns} 9000 ${"62".repeat(4096)}`, "trackName", 6],
  [[23], "a PATH of 65,536 bytes", `af00 c10004 01 c10000 ${"2f".repeat(65_536)}`, "setupOptions.PATH", 6],
  [
    [23],
    "a token of 65,536 bytes in SETUP",
    `af00 c10004 03 c10000 03 00 ${"aa".repeat(65_534)}`,
    "setupOptions.AUTHORIZATION_TOKEN",
    6,
  ],
  [
    [23],
    "immutable properties of 65,536 bytes",
    `07 c10005 00 0b c10000 01 c0fffc ${"aa".repeat(65_532)}`,
    "trackProperties.IMMUTABLE_PROPERTIES",
    6,
  ],
  [
    [23],
    "a redirect of 65,536 bytes",
    `05 c10007 34 00 00 01 c10000 c0fffb ${"75".repeat(65_531)} 00 00`,
    "errorDetails.REDIRECT",
    8,
  ],
];

checkControlBytes(GOLDEN, VIOLATIONS);

test("a message of draft 23 may be longer than 65,535 bytes", () => {
  const fields = { trackProperties: [1, 3].map((type) => ({ type, value: "x".repeat(40_000) })) };
  const message = codecOf(23).buildMessage("REQUEST_OK", fields);
  const bytes = codecOf(23).encodeMessage(message);
  expect(toHex(bytes.subarray(0, 4))).toBe("07c13889");
  expect(decoded(codecOf(23).decodeMessage(bytes))).toEqual(message);
  expect(() => codecOf(22).buildMessage("REQUEST_OK", fields)).toThrow(/length/);
});

test("a key-value pair holds 65,535 bytes at most, and a message parameter is not one", () => {
  const codec = codecOf(23);
  const token = (length: number) => ({ AUTHORIZATION_TOKEN: { aliasType: 3, tokenValue: "x".repeat(length - 2) } });
  const longest = codec.buildMessage("SETUP", { setupOptions: token(65_535) });
  const update = codec.buildMessage("REQUEST_UPDATE", { parameters: token(65_536) });
  for (const message of [longest, update]) {
    expect(decoded(codec.decodeMessage(codec.encodeMessage(message)))).toEqual(message);
  }
  expect(() => codec.buildMessage("SETUP", { setupOptions: token(65_536) })).toThrow(/AUTHORIZATION_TOKEN has 65536/);
});

test("the codes that draft 23 adds, renames and removes", () => {
  const names = (table, values) =>
    [22, 23].map((draft) => values.map((value) => table(codecOf(draft).codes).get(value)));
  expect(names(({ termination }) => termination, [6n, 0x203n, 0x306n, 0x401n])).toEqual([
    ["KEY_VALUE_FORMATTING_ERROR", undefined, undefined, undefined],
    ["MALFORMED_KEY_VALUE", "TRUNCATED_OBJECT", "CLOSED_CONTROL_STREAM", "FIELD_LENGTH_EXCEEDED"],
  ]);
  expect(names(({ reset }) => reset, [6n])).toEqual([["UNKNOWN_OBJECT_STATUS"], [undefined]]);
  expect(names(({ byMessage }) => byMessage.get("REQUEST_ERROR"), [0xan, 0x30n])).toEqual([
    [undefined, "PREFIX_OVERLAP"],
    ["UNAVAILABLE", undefined],
  ]);
  expect(names(({ byMessage }) => byMessage.get("PUBLISH_DONE"), [7n])).toEqual([[undefined], ["EXPIRED_AUTH_TOKEN"]]);
});
