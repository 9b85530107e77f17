// Streams and datagrams worked out from the drafts' figures. Objects are written "group.subgroup.object@priority".

import { describe, expect, test, vi } from "vitest";
import { codecOf, codecs, decoded, fromHex, join, toHex } from "./support/drafts.js";
import { cut, readStream } from "./support/framing.js";
import { each } from "./support/golden.js";

const LAST = 2n ** 64n - 1n;
const descending = { groupOrder: "descending" };

function summary({ groupId, subgroupId, objectId, priority, status, marker, extensions, payload }): string {
  const parts = [`${groupId}.${subgroupId ?? "-"}.${objectId}@${priority ?? "-"}`, marker, toHex(payload)];
  if (status !== undefined) parts.push(`status=${status}`);
  for (const { type, value } of extensions) parts.push(`${type}:${typeof value === "bigint" ? value : toHex(value)}`);
  return parts.filter(Boolean).join(" ");
}

const STREAMS = [
  [[7], "04 01 02 03 80 | 05 01 aa | 07 00 05", ["2.3.5@128 aa", "2.3.7@128 status=5"]],
  [[8], "04 01 02 03 80 | 05 02 04 09 01 01 ff 01 aa", ["2.3.5@128 aa 4:9 1:ff"]],
  [[9, 10], "04 01 02 03 80 | 05 05 04 09 01 01 ff 01 aa", ["2.3.5@128 aa 4:9 1:ff"]],
  [[11], "0a 01 02 80 | 05 01 aa | 07 01 bb", ["2.5.5@128 aa", "2.5.7@128 bb"]],
  [[12, 13], "1a 01 02 80 | 05 01 aa | 07 01 bb", ["2.5.5@128 aa", "2.5.7@128 bb"]],
  [[14, 15, 16, 17, 18, 19, 20, 21, 22, 23], "1a 01 02 80 | 05 01 aa | 07 01 bb", ["2.5.5@128 aa", "2.5.13@128 bb"]],
  [[15], "35 01 02 03 | 00 04 04 09 02 08 00 00", ["2.3.0@- status=0 4:9 2:8"]],
  [[16, 17, 18, 19, 20, 21, 22, 23], "35 01 02 03 | 00 05 04 09 01 01 ff 01 aa", ["2.3.0@- aa 4:9 5:ff"]],
  [[18, 19, 20, 21, 22, 23], "7c 40 8080 7f | ff8000000000000000 01 aa", ["128.127.9223372036854775808@- aa"]],
  [[7], "05 04 | 01 02 03 80 00 03", ["1.2.3@128 status=3"]],
  [[8, 9, 10, 11, 12, 13, 14], "05 04 | 01 02 03 80 00 01 aa", ["1.2.3@128 aa"]],
  [[15], "05 04 | 1f 05 02 07 80 01 aa | 02 00 03", ["5.2.7@128 aa", "5.3.8@128 status=3"]],
  [
    [16],
    "05 04 | 405c 05 07 80 00 | 408c 06 02 | 00 01 aa",
    ["5.-.7@128", "6.-.2@- END_OF_NON_EXISTENT_RANGE", "6.0.3@128 aa"],
  ],
  [
    [17],
    "05 04 | 1f 05 02 07 80 00 | 05 09 00 | 0a 08 00 | 810c 09 01 | 01 00",
    ["5.2.7@128", "5.2.9@128", "8.3.10@128", "9.-.1@- END_OF_UNKNOWN_RANGE", "9.3.2@128"],
  ],
  [
    [18, 19, 20, 21, 22],
    "05 04 | 1f 05 02 07 80 00 | 05 02 00 | 0a 02 00 | 0c 00 04 00",
    ["5.2.7@128", "5.2.9@128", "8.3.10@128", "9.0.4@128"],
  ],
  [
    [18, 19, 20, 21, 22],
    "05 04 | 1c 09 07 80 00 | 0c 01 00 00 | 810c 05 03 | 5c 00 01 07 00",
    ["9.0.7@128", "7.0.0@128", "5.-.3@- END_OF_UNKNOWN_RANGE", "4.-.1@7"],
    descending,
  ],
  [
    [20, 21, 22],
    "05 04 | 820c 05 03 00 | 10 80 00",
    ["5.-.3@- END_OF_TIMED_OUT_RANGE", "5.0.4@128"],
    { markerHasPayloadLength: true },
  ],
  [
    [23],
    "05 04 | 1f 05 02 07 80 00 | 01 00 | 05 00 00 | 05 03 00 | 0a 02 00 | 0c 00 04 00",
    ["5.2.7@128", "5.2.8@128", "5.2.10@128", "5.2.15@128", "8.3.16@128", "9.0.4@128"],
  ],
  [
    [23],
    "05 04 | 840c 05 03 | 808c 00 00 | 10 80 00 | 820c 00 02 | 810c 02 01 | 04 00 00",
    [
      "5.-.3@- END_OF_GONE_RANGE",
      "5.-.4@- END_OF_NON_EXISTENT_RANGE",
      "5.0.5@128",
      "5.-.8@- END_OF_TIMED_OUT_RANGE",
      "7.-.1@- END_OF_UNKNOWN_RANGE",
      "7.0.3@128",
    ],
  ],
  [
    [23],
    "05 04 | 1f 09 02 07 80 00 | 8081 | 0d 00 00 00 | 8080 | 810c 03 06 00",
    [
      "9.2.7@128",
      `9.-.${LAST}@- END_OF_TRACK`,
      "8.2.0@128",
      `8.-.${LAST}@- END_OF_GROUP`,
      "5.-.6@- END_OF_UNKNOWN_RANGE",
    ],
    { ...descending, markerHasPayloadLength: true },
  ],
];

/** Framing goes on after a violation, and stops where it is lost. */
const FAULTS = [
  [[11], "lost", "0e 01 02 80", "type", 0],
  [[12, 13, 14], "lost", "16 01 02 80", "type", 0],
  [[15, 16, 17, 18, 19, 20, 21, 22, 23], "violation", "16 01 02 80 00 01 aa", "type", 0],
  [[17], "lost", "50 01 02 80", "type", 0],
  [[12, 13, 14, 15], "violation", "11 01 02 80 00 02 04 09 00 01", "status", 9],
  [[15, 16, 17, 18, 19, 20, 21, 22, 23], "violation", "11 01 02 80 00 02 04 09 00 03", "status", 9],
  [[16, 17, 18, 19, 20, 21, 22, 23], "violation", "10 01 02 80 00 00 01", "status", 6],
  [[14, 18], "violation", "11 01 02 80 00 02 05 09 01 aa", "extensions", 8],
  [[18, 19, 20, 21, 22, 23], "lost", "10 01 02 80 ffffffffffffffffff 01 aa 00 01 aa", "objectId", 15],
  [[18], "lost", "10 01 02 80 00 ffffffffffffffffff", "payloadLength", 5],
  [[15], "lost", "05 04 5c 01 02 80 00", "serializationFlags", 2],
  [[15, 16, 17, 18, 19, 20, 21, 22, 23], "lost", "05 04 14 02 80 01 aa", "groupId", 2],
  [[15, 16, 17, 18, 19, 20, 21, 22, 23], "lost", "05 04 1d 01 02 80 01 aa", "subgroupId", 2],
  [[17, 18, 19, 20, 21, 22, 23], "lost", "05 04 808c 01 02 00 01 aa", "priority", 6],
  [[18, 19], "lost", "05 04 820c 01 02", "serializationFlags", 2],
  [[18, 19, 20, 21, 22, 23], "lost", "05 04 1c 01 00 80 00 08 01 00", "groupId", 7, descending],
  [[20, 21, 22], "lost", "05 04 840c 01 02", "serializationFlags", 2],
  [[20, 21, 22], "lost", "05 04 1c 01 00 80 00 8080", "serializationFlags", 7],
  [[23], "lost", "05 04 1c 01 00 80 00 8082", "serializationFlags", 7],
  [[23], "lost", "05 04 8080", "groupId", 2],
  [[23], "lost", "05 04 1c 01 00 80 00 8080 00 00", "objectId", 9],
  [[23], "lost", "05 04 1c 01 00 80 00 8080 08 00 00", "objectId", 9],
  [[23], "lost", "05 04 1c 01 00 80 00 8080 810c 00 00", "objectId", 9],
  [[23], "lost", "05 04 1c 01 00 80 00 810c 02 00", "groupId", 7, descending],
];

/** A unit after "-" is dropped. The last column is what must be forwarded. */
const REPAIRS = [
  [[13], "10 01 02 80 | 00 01 aa | -01 01 bb | 02 01 cc", "10 01 02 80 00 01 aa 02 01 cc"],
  [
    [14, 18],
    "11 01 02 80 | -03 00 01 aa | 00 02 04 09 01 bb | 00 00 01 cc",
    "11 01 02 80 04 02 04 09 01 bb 00 00 01 cc",
  ],
  [
    [14],
    "11 01 02 80 | 00 00 01 aa | -3e 00 01 bb | 00 4003 04 4009 01 cc",
    "11 01 02 80 00 00 01 aa 3f 4003 04 4009 01 cc",
  ],
  [[15, 16, 17, 18], "05 04 | -1f 05 02 07 80 01 aa | 02 01 bb", "05 04 1f 05 03 08 80 01 bb"],
  [[16], "05 04 | 1c 05 00 80 00 | -10 07 00 | 408c 06 02 | 00 00", "05 04 1c 05 00 80 00 408c 06 02 10 07 00"],
  [[17], "05 04 | 1c 05 00 80 00 | -00 00 | 0c 06 00 00", "05 04 1c 05 00 80 00 0c 06 00 00"],
  [[18], "05 04 | 1c 05 00 80 00 | -0c 00 00 00 | 0c 00 00 00", "05 04 1c 05 00 80 00 0c 01 00 00"],
  [[18], "05 04 | 1c 05 00 80 00 | -810c 03 04 | 40 00", "05 04 1c 05 00 80 00 4c 01 05 00", descending],
  [[18], "05 04 | 1f 05 02 00 80 00 | 40 00 | -03 02 00 | 0d 00 00 00", "05 04 1f 05 02 00 80 00 40 00 0f 00 02 00 00"],
  [[20, 21, 22], "05 04 | 1c 05 00 80 00 | -00 00 | 00 00", "05 04 1c 05 00 80 00 04 02 00"],
  [[23], "05 04 | 1c 05 00 80 00 | -00 00 | 00 00", "05 04 1c 05 00 80 00 04 00 00"],
  [[23], "05 04 | 1c 05 00 80 00 | -00 00 | 810c 00 01", "05 04 1c 05 00 80 00 810c 00 02"],
  [[23], "05 04 | 1c 05 00 80 00 | -0c 01 03 00 | 840c 00 01", "05 04 1c 05 00 80 00 840c 02 05"],
  [[23], "05 04 | 1c 05 00 80 00 | -00 00 | 8080", "05 04 1c 05 00 80 00 8080"],
  [[23], "05 04 | 5c 05 00 80 00 | -00 00 | 8081 | 0c 00 00 00", "05 04 5c 05 00 80 00 8081 0c 00 00 00", descending],
  // Forwarded as they are, these would end the wrong group, or none.
  [[23], "05 04 | 1c 05 00 80 00 | -0c 00 00 00 | 8080", "05 04 1c 05 00 80 00 808c 01 ffffffffffffffffff"],
  [
    [23],
    "05 04 | -1c 05 00 80 00 | 8081 | 0c 00 00 00",
    "05 04 808c 05 ffffffffffffffffff 00 1c 00 00 80 00",
    { ...descending, markerHasPayloadLength: true },
  ],
];

const DATAGRAMS = [
  [[7], "01 01 02 03 80 01 aa", "2.-.3@128 aa"],
  [[8], "01 01 02 03 80 01 04 09 00 03", "2.-.3@128 status=3 4:9"],
  [[8], "02 01 02 03 80 03", "2.-.3@128 status=3"],
  [[9, 10], "02 01 02 03 80 00 03", "2.-.3@128 status=3"],
  [[11], "02 01 02 03 80 03", "2.-.3@128 status=3"],
  [[12, 13], "04 01 02 03 80 03", "2.-.3@128 status=3"],
  [[14, 15, 16, 17, 18, 19, 20, 21, 22, 23], "04 01 02 03 80 03", "2.-.0@3 8003"],
  [[15, 16, 17, 18, 19, 20, 21, 22, 23], "2c 01 02 04", "2.-.0@- status=4"],
  [[17, 18, 19, 20, 21, 22, 23], "0b 01 40 8080 02 3c 01 aa", "64.-.128@- aa 60:1"],
];

describe("streams", () => {
  test.each(each(STREAMS))("draft %i reads and writes %s", (draft, hex, expected, options = undefined) => {
    const units = hex.split("|").map(fromHex);
    const { read } = readStream(codecOf(draft), [join(units)], options);
    expect(read).toMatchObject({ violations: [], error: undefined });
    expect(read.objects.map(summary)).toEqual(expected);
    const writer = codecOf(draft).createStreamWriter({ ...read.header, type: undefined }, options);
    expect([writer.header, ...read.objects.map(writer.encode)]).toEqual(units);
  });

  test.each(each(FAULTS))("draft %i reports %s for %s", (draft, outcome, hex, field, offset, options = undefined) => {
    const { violations, error } = readStream(codecOf(draft), [fromHex(hex)], options).read;
    const fault = { kind: "invalid", field, offset };
    expect({ violations, error }).toMatchObject(
      outcome === "lost" ? { violations: [], error: fault } : { violations: [fault], error: undefined },
    );
  });

  test.each(each(REPAIRS))("draft %i repairs %s", (draft, hex, expected, options = undefined) => {
    const [header, ...records] = hex.split("|");
    const { framer, frames } = readStream(codecOf(draft), [fromHex(hex.replaceAll(/[|-]/g, ""))], options);
    const repair = framer.createRepair();
    const sent = [fromHex(header)];
    for (const [index, frame] of frames.entries()) {
      const { bytes, headerLength } = frame;
      if (records[index].includes("-")) repair.drop(frame);
      else sent.push(repair.keep(frame) ?? bytes.subarray(0, headerLength), bytes.subarray(headerLength));
    }
    expect(toHex(join(sent))).toBe(toHex(fromHex(expected)));
    expect(repair.owed).toBe(false);
  });

  test("the first bytes say what a stream is", () => {
    const kinds = (hex: string) => [11, 14, 15, 17, 18].map((draft) => codecOf(draft).uniStreamKind(fromHex(hex)));
    expect(kinds("16")).toEqual(["unknown", "unknown", "subgroup", "subgroup", "subgroup"]);
    expect(kinds("20")).toEqual(["unknown", "unknown", "unknown", "unknown", "unknown"]);
    expect(kinds("af00")).toEqual([undefined, undefined, undefined, "control", "control"]);
    expect(kinds("fc")).toEqual([undefined, undefined, undefined, "unknown", undefined]);
    expect(kinds("f0132b3e28").slice(3)).toEqual(["unknown", "padding"]);
    expect(kinds("f100000010").slice(3)).toEqual(["unknown", "unknown"]);
  });

  test.each([8, 14, 18])("draft %i does linear work on a long header that comes byte by byte", (draft) => {
    const codec = codecOf(draft);
    const header = { streamKind: "subgroup", trackAlias: 1n, groupId: 2n, priority: 3, hasExtensions: true };
    const writer = codec.createStreamWriter(header);
    const extensions = Array(10_000).fill({ type: 2n, value: 1000n });
    const bytes = join([writer.header, writer.encode({ objectId: 0n, extensions })]);
    const attempts = vi.spyOn(Object.getPrototypeOf(codec.createStreamFramer()), "parse");
    expect(readStream(codec, cut(bytes, [1])).read.objects[0].extensions).toHaveLength(10_000);
    expect(attempts.mock.calls.length).toBeLessThan(60);
    attempts.mockRestore();
    const limited = readStream(codec, [bytes.subarray(0, 12)], { maxHeaderBytes: 1000 });
    expect(limited.read.error).toMatchObject({ kind: "limit", field: "extensions" });
  });

  test.each(
    each([
      [[8], "04 01 02 03 80 00 01 01 80010000", []],
      [[9, 10], "04 01 02 03 80 00 80010005 01 80010000", []],
      [[11], "09 01 02 80 00 80010005 01 80010000", [{ field: "extensions", offset: 10 }]],
      [[12, 13, 14, 15, 16], "11 01 02 80 00 80010005 01 80010000", [{ field: "extensions", offset: 10 }]],
      [[17, 18, 19, 20, 21, 22, 23], "11 01 02 80 00 c10004 01 c10000", [{ field: "extensions", offset: 9 }]],
    ]),
  )("draft %i judges an extension of 65,536 bytes", (draft, start, violations) => {
    const bytes = join([fromHex(start), new Uint8Array(65_536), fromHex("01 aa")]);
    const { read } = readStream(codecOf(draft), [bytes], { maxHeaderBytes: 100_000 });
    expect(read).toMatchObject({ violations, error: undefined });
  });

  test("a writer refuses what its draft cannot say, and goes on afterwards", () => {
    const header = { streamKind: "subgroup", trackAlias: 1n, groupId: 2n, priority: 3 };
    expect(() => codecOf(11).createStreamWriter({ ...header, endOfGroup: true })).toThrow(/endOfGroup/);
    expect(() => codecOf(14).createStreamWriter({ ...header, priority: undefined })).toThrow(/priority/);
    const writer = codecOf(14).createStreamWriter(header);
    writer.encode({ objectId: 5n });
    expect(() => writer.encode({ objectId: 5n })).toThrow(/objectId/);
    expect(() => writer.encode({ objectId: 6n, extensions: [{ type: 2n, value: 1n }] })).toThrow(/extensions/);
    expect(() => writer.encode({ objectId: 6n, status: 3n, payload: fromHex("aa") })).toThrow(/payload/);
    expect(toHex(writer.encode({ objectId: 6n, status: 3n }))).toBe("000003");
  });

  test("a fetch writer of draft 23 refuses an object twice, and the end of a group that it is not in", () => {
    const writer = codecOf(23).createStreamWriter({ streamKind: "fetch", requestId: 0n });
    const [object, end] = [
      { groupId: 1n, objectId: 5n, priority: 0 },
      { groupId: 1n, objectId: LAST, marker: "END_OF_GROUP" },
    ];
    expect(() => writer.encode(end)).toThrow(/END_OF_GROUP needs/);
    writer.encode(object);
    expect(() => writer.encode(object)).toThrow(/order/);
    expect(() => writer.encode({ ...end, objectId: 5n })).toThrow(/END_OF_GROUP needs/);
    expect(toHex(writer.encode(end))).toBe("8080");
  });
});

describe("datagrams", () => {
  test.each(each(DATAGRAMS))("draft %i reads and writes %s", (draft, hex, expected) => {
    const { object, ...rest } = decoded(codecOf(draft).decodeDatagram(fromHex(hex)));
    const fields = { ...object, ...rest, extensions: object.extensions() };
    expect(summary(fields)).toBe(expected);
    expect(codecOf(draft).encodeDatagram(fields)).toEqual(fromHex(hex));
  });

  test("an extension holds 65,535 bytes at most", () => {
    const read = (start: string, length: number) =>
      codecOf(23).decodeDatagram(join([fromHex(start), new Uint8Array(length), fromHex("aa")]));
    expect(read("0d 01 02 c10003 01 c0ffff", 65_535).ok).toBe(true);
    expect(read("0d 01 02 c10004 01 c10000", 65_536).error).toMatchObject({ field: "extensions", offset: 7 });
  });

  test("padding is known from draft 18", () => {
    expect(codecOf(17).decodeDatagram(fromHex("f0132b3e29 0000")).ok).toBe(false);
    expect(decoded(codecOf(18).decodeDatagram(fromHex("f0132b3e29 0000")))).toEqual({ kind: "padding" });
  });

  test("draft 14 alone has no delimited payload", () => {
    expect(codecs.filter(({ traits }) => !traits.datagramPayloadDelimited).map(({ draft }) => draft)).toEqual([14]);
  });
});
