import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Reader, varints } from "../src/bytes.js";
import { applicationCode, H3Error, webTransportCodes } from "../src/h3/errors.js";
import { capsuleReader, closeCapsule, RecordReader, readSettings, record } from "../src/h3/frames.js";
import { decodeFields, encodeFields } from "../src/h3/qpack.js";
import { STATIC_TABLE } from "../src/h3/static-table.js";
import { readProtocols, writeProtocols } from "../src/h3/subprotocols.js";
import { numRuns } from "./fuzz-runs.js";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const junk = fc.uint8Array({ maxLength: 200, size: "max" });
const cuts = fc.array(fc.nat(40));
const latin1 = fc.uint8Array({ maxLength: 300, size: "max" }).map((bytes) => Buffer.from(bytes).toString("latin1"));
const fields = fc.array(fc.oneof(fc.constantFrom(...STATIC_TABLE), fc.tuple(latin1, latin1)));

/** Valid input with a few bytes changed, which reaches further into a parser than junk does. */
function damaged(valid) {
  return fc.tuple(valid, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 })).map(([bytes, changes]) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte] of changes) copy[at % copy.length] = byte;
    return copy;
  });
}

function feed(reader, bytes, sizes) {
  let offset = 0;
  for (const size of sizes) {
    reader.push(bytes.subarray(offset, offset + size));
    offset += size;
  }
  reader.push(bytes.subarray(offset));
}

/** What `parse` gives, or the code with which it refuses. Any other exception fails the test. */
function outcome(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof H3Error) return error.code;
    throw error;
  }
}

test.each([
  ["c2197c5eff14e88c", Number(151288809941952652n)],
  ["9d7f3e7d", 494878333],
  ["7bbd", 15293],
  ["25", 37],
])("the varint %s of RFC 9000", (encoded, value) => {
  expect(new Reader(hex(encoded)).varint()).toBe(value);
  if (Number.isSafeInteger(value)) expect(varints(value)).toEqual(hex(encoded));
});

describe("QPACK", () => {
  test("reads and writes the example of RFC 9204, B.1", () => {
    const section = hex("0000 510b 2f69 6e64 6578 2e68 746d 6c");
    expect(decodeFields(section)).toEqual([[":path", "/index.html"]]);
    expect(encodeFields([[":path", "/index.html"]])).toEqual(section);
  });

  test("reads the Huffman strings of RFC 7541, C.4, as values and as a name", () => {
    expect(decodeFields(hex("0000 508c f1e3c2e5f23a6ba0ab90f4ff 2f01 25a849e95ba97d7f 89 25a849e95bb8e8b4bf"))).toEqual(
      [
        [":authority", "www.example.com"],
        ["custom-key", "custom-value"],
      ],
    );
  });

  test("the static table has the RFC's indices", () => {
    expect([15, 23, 25, 68, 90, 98, 99].map((index) => STATIC_TABLE[index]?.join(" "))).toEqual([
      ":method CONNECT",
      ":scheme https",
      ":status 200",
      ":status 403",
      "origin ",
      "x-frame-options sameorigin",
      undefined,
    ]);
  });

  test.each([
    ["0381 10", /dynamic table/],
    ["0000 80", /dynamic table/],
    ["0000 10", /dynamic table/],
    ["0000 ff24", /past the static table/],
    ["0000 517f ffffff7f", /cannot decode/],
    [`0000 ${"ff16".repeat(1000)}`, /larger than 65536/],
  ])("refuses bad section %#", (section, cause) => {
    expect(() => decodeFields(hex(section))).toThrow(cause);
  });

  test("any fields come back", () => {
    fc.assert(
      fc.property(fields, (sent) => void expect(decodeFields(encodeFields(sent))).toEqual(sent)),
      { numRuns },
    );
  });

  test("junk gives fields or QPACK_DECOMPRESSION_FAILED", () => {
    const sections = fc.oneof(
      junk.map((bytes) => Buffer.of(0, 0, ...bytes)),
      damaged(fields.map(encodeFields)),
    );
    fc.assert(
      fc.property(sections, (section) => {
        const result = outcome(() => decodeFields(section));
        return result === 0x200n || result.flat().every((text) => typeof text === "string");
      }),
      { numRuns },
    );
  });
});

describe("frames", () => {
  const records = fc.array(fc.tuple(fc.oneof(fc.nat(5), fc.maxSafeNat()), junk), { minLength: 1 });
  const encode = (list) => Buffer.concat(list.map(([type, value]) => record(type, value)));

  /** Gathers even types, up to 200 bytes. */
  function read(bytes, sizes) {
    const found = [];
    const reader = new RecordReader((type) =>
      type % 2 ? undefined : { limit: 200, whole: (value) => found.push([type, value]) },
    );
    return { found, refusal: outcome(() => feed(reader, bytes, sizes)), whole: reader.betweenRecords };
  }

  test("are found under any chunking, and unwanted ones are passed over", () => {
    fc.assert(
      fc.property(records, cuts, (sent, sizes) => {
        const found = sent.filter(([type]) => type % 2 === 0);
        expect(read(encode(sent), sizes)).toEqual({ found, refusal: undefined, whole: true });
      }),
      { numRuns },
    );
  });

  test("junk reads the same under any chunking", () => {
    fc.assert(
      fc.property(fc.oneof(junk, damaged(records.map(encode))), cuts, (bytes, sizes) => {
        expect(read(bytes, sizes)).toEqual(read(bytes, []));
      }),
      { numRuns },
    );
  });

  test("a value over the limit is refused at its header", () => {
    expect(read(varints(2, 2 ** 40), []).refusal).toBe(0x107n);
  });

  test("junk SETTINGS give settings or H3_FRAME_ERROR", () => {
    expect([...readSettings(hex("33 01 ab603742 01"))]).toEqual([
      [0x33, 1],
      [0x2b603742, 1],
    ]);
    fc.assert(
      fc.property(junk, (bytes) => {
        const result = outcome(() => readSettings(bytes));
        return result === 0x106n || result.size <= bytes.length / 2;
      }),
      { numRuns },
    );
  });
});

describe("capsules", () => {
  function closes(bytes, sizes = []) {
    const found = [];
    const reader = capsuleReader(
      (code, reason) => found.push([code, Buffer.from(reason).toString()]),
      () => undefined,
    );
    return outcome(() => feed(reader, bytes, sizes)) ?? found;
  }

  test("WT_CLOSE_SESSION has a 32-bit code and a message, and may follow others", () => {
    expect(closeCapsule(0xfffffffen, Buffer.from("hi"))).toEqual(hex("6843 06 fffffffe 6869"));
    expect(closes(hex("800078ae 00 6843 06 fffffffe 6869"))).toEqual([[0xfffffffen, "hi"]]);
    expect(closes(hex("6843 03 000000"))).toBe(0x10en);
  });

  test("any reason leaves as UTF-8 of 1,024 bytes at most", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 1100, size: "max" }), (reason) => {
        const reader = new Reader(closeCapsule(0n, reason));
        reader.varint();
        const message = reader.bytes(reader.varint()).subarray(4);
        new TextDecoder("utf-8", { fatal: true }).decode(message);
        return message.length <= 1024;
      }),
      { numRuns },
    );
  });

  test("junk reads the same under any chunking", () => {
    fc.assert(
      fc.property(damaged(junk.map((reason) => closeCapsule(7n, reason))), cuts, (bytes, sizes) => {
        expect(closes(bytes, sizes)).toEqual(closes(bytes));
      }),
      { numRuns },
    );
  });
});

describe("WebTransport codes", () => {
  test("span the draft's range and skip reserved values", () => {
    expect([0n, 2n ** 32n - 1n].map(webTransportCodes.toWire)).toEqual([0x52e4a40fa8dbn, 0x52e5ac983162n]);
    fc.assert(
      fc.property(fc.bigInt(0n, 2n ** 32n - 1n), (code) => {
        const wire = webTransportCodes.toWire(code);
        return (wire - 0x21n) % 0x1fn !== 0n && applicationCode(wire) === code;
      }),
      { numRuns },
    );
  });

  test("a code from outside the range reads as bare, and WT_SESSION_GONE as none", () => {
    expect([0x10cn, 0x52e4a40fa8f9n, 0x170d7b68n].map(webTransportCodes.fromWire)).toEqual([
      { code: 0x10cn, bare: true },
      { code: 0x52e4a40fa8f9n, bare: true },
      undefined,
    ]);
  });
});

test("subprotocols are read quoted or bare, and written quoted", () => {
  expect(readProtocols('"moqt-16";q=1, moqt-18,moq-00')).toEqual(["moqt-16", "moqt-18", "moq-00"]);
  expect([undefined, '"open', "1, 2", "(a b)"].flatMap(readProtocols)).toEqual([]);
  expect(writeProtocols(["moqt-16", "moq-00"])).toBe('"moqt-16", "moq-00"');
});
