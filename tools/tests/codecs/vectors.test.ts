// Public test vectors, one JSON object per line in draft-NN.jsonl. They are not part of this repository.

import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { DecodeError, Extension } from "@moqtap/wire";
import { describe, expect, test } from "vitest";
import { type AnyCodec, codecs, fromHex, join, repositoryRoot, toHex } from "./support/drafts.js";
import { cut, readStream } from "./support/framing.js";
import { expectFields, withNamedParameters } from "./support/vector-fields.js";

const folder = resolve(repositoryRoot, process.env.MOQTAP_VECTORS ?? "../shared/vectors");

/** Vectors that the text overrules, with what must come out instead. */
const OVERRULED = [
  {
    id: /^subscribe-ok\/no-content$/,
    drafts: [7, 8, 9, 10, 11, 12, 13, 14],
    section: "SUBSCRIBE_OK: a Group Order of 0 is a protocol error",
    instead: { error: { kind: "invalid", field: "groupOrder" } },
  },
  {
    id: /^datagram\/datagram-status/,
    drafts: [12],
    section: "Data Streams and Datagrams, and the table in Object Datagram: types 0x02 and 0x03 have a payload",
    instead: { fields: { endOfGroup: true, payloadLength: 1 } },
  },
  {
    id: /^subgroup\/subgroup-end-of-group$/,
    drafts: [15],
    section: "Subgroup Header: type 0x12 takes its subgroup ID from the first object, and does not end the group",
    instead: { fields: { endOfGroup: false, subgroupIdMode: 1 } },
  },
];

/** The object extensions that vectors give by name, as they do from draft 15. */
const EXTENSION_NAMES = { 2: "delivery_timeout", 60: "prior_group_id_gap" };

/** Each vector name for a stream's or datagram's type, by what was decoded. */
const TYPE_NAMES = {
  subgroup: ["subgroup", "subgroup_header", "stream_header_subgroup"],
  fetch: ["fetch", "fetch_header"],
  payload: ["datagram", "object_datagram"],
  sized: ["object_datagram"],
  status: ["datagram", "object_datagram_status"],
};

interface Outcome {
  error?: Pick<DecodeError, "kind" | "field">;
  typeNames?: string[];
  fields?: object;
  encode?: () => Uint8Array;
}

/** The forms in which vectors give extensions. They use bytes only where types are absolute. */
function extensionFields(codec: AnyCodec, extensions: readonly Extension[]): object {
  const { encode } = codec.traits.varint;
  const bytes = join(
    extensions.flatMap(({ type, value }) =>
      typeof value === "bigint" ? [encode(type), encode(value)] : [encode(type), encode(value.length), value],
    ),
  );
  const named = extensions.map(({ type, value }) => [EXTENSION_NAMES[Number(type)] ?? `type_${type}`, value]);
  return {
    extensionCount: extensions.length,
    extensionHeadersLength: bytes.length,
    extensionHeadersHex: bytes,
    extensionHeaders: codec.draft >= 15 ? Object.fromEntries(named) : extensions,
  };
}

function control(codec: AnyCodec, bytes: Uint8Array): Outcome {
  const result = codec.decodeMessage(bytes);
  if (!result.ok) return result;
  return { fields: withNamedParameters(result.value) as object, encode: () => codec.encodeMessage(result.value) };
}

function stream(codec: AnyCodec, bytes: Uint8Array): Outcome {
  const { read } = readStream(codec, [bytes]);
  expect(readStream(codec, cut(bytes, [1])).read).toEqual(read);
  const { header, objects } = read;
  const error = read.violations[0] ?? read.error;
  if (error || !header) return { error };
  const described = objects.map((object, index) => ({
    ...object,
    ...extensionFields(codec, object.extensions),
    status: object.status ?? 0n,
    objectIdDelta: object.objectId - (index > 0 ? objects[index - 1].objectId + 1n : 0n),
  }));
  const writer = codec.createStreamWriter(header);
  return {
    typeNames: TYPE_NAMES[header.streamKind],
    fields: { ...header, subgroupId: header.subgroupId ?? objects[0]?.subgroupId, objects: described },
    encode: () => join([writer.header, ...objects.map((object) => writer.encode(object))]),
  };
}

function datagram(codec: AnyCodec, bytes: Uint8Array): Outcome {
  const result = codec.decodeDatagram(bytes);
  if (!result.ok) return result;
  if (result.value.kind === "padding") return { fields: {} };
  const { type, endOfGroup, payload, object } = result.value;
  const fields = { ...object, type, endOfGroup, payload, extensions: object.extensions() };
  const { body } = codec.definition.datagrams.findLast((family) => family.type <= type);
  return {
    typeNames: TYPE_NAMES[body],
    fields: { ...fields, ...extensionFields(codec, fields.extensions), status: object.status ?? 0n },
    encode: () => codec.encodeDatagram(fields),
  };
}

function varint({ traits }: AnyCodec, bytes: Uint8Array): Outcome {
  const read = traits.varint.peek(bytes);
  if (!read) {
    const mendable = traits.varint.peek(join([bytes, new Uint8Array(9)]));
    return { error: { kind: mendable ? "incomplete" : "invalid", field: "varint" } };
  }
  expect(read.size).toBe(bytes.length);
  return { fields: read, encode: () => traits.varint.encode(read.value) };
}

const DECODERS = { control, subgroup: stream, fetch: stream, datagram, varint };

describe.each(codecs)("draft $draft vectors", (codec) => {
  const file = resolve(folder, `draft-${String(codec.draft).padStart(2, "0")}.jsonl`);
  if (!existsSync(file)) {
    const reason = `skipped: there is no ${file}. Set MOQTAP_VECTORS to a folder of vectors.`;
    test(reason, (context) => {
      console.warn(reason);
      context.skip();
    });
    return;
  }
  const vectors = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

  test.each(vectors)("$id", (vector) => {
    const { error, typeNames, fields, encode } = DECODERS[vector.kind](codec, fromHex(vector.hex));
    const overruled = OVERRULED.find(({ id, drafts }) => id.test(vector.id) && drafts.includes(codec.draft));
    if (overruled) {
      expect({ error, fields }, overruled.section).toMatchObject(overruled.instead);
    } else if (vector.error) {
      expect(error?.kind).toBe(vector.error === "incomplete" ? "incomplete" : "invalid");
      if (["unknown_message", "invalid_type"].includes(vector.error)) expect(error.field).toBe("type");
    } else {
      expect(error).toBeUndefined();
      const { stream_type: typeName, ...expected } = vector.decoded ?? {};
      if (typeName) expect(typeNames).toContain(typeName);
      expectFields(fields, expected);
      if (vector.canonical !== false && encode) expect(toHex(encode())).toBe(vector.hex);
    }
  });
});

test("an expected field that is wrong, or that maps to nothing, fails", () => {
  expect(() => expectFields({ requestId: 1n }, { request_id: "2" })).toThrow();
  expect(() => expectFields({ requestId: 1n }, { track_alias: "1" })).toThrow();
  expect(() => expectFields({ parameters: { PATH: 1n } }, { parameters: {} })).toThrow();
});
