// QPACK field sections (RFC 9204, section 4.5) with no dynamic table. Strings hold one byte per character.
import { createRequire } from "node:module";
import type Hpack from "hpack.js";
import { H3Code, H3Error } from "./errors.js";
import { LARGEST_FRAME } from "./frames.js";
import { STATIC_TABLE } from "./static-table.js";

/** A header's name and value. */
export type Field = readonly [name: string, value: string];

const load = createRequire(import.meta.url);

type Decoder = ReturnType<typeof Hpack.decoder.create>;

/** What RFC 9114 adds to each field when it counts a section's size. */
const FIELD_OVERHEAD = 32;

function readString(decoder: Decoder): string {
  return Buffer.from(decoder.decodeStr()).toString("latin1");
}

function readStaticEntry(decoder: Decoder): Field {
  if (!decoder.decodeBit()) throw new Error("it refers to the dynamic table");
  const entry = STATIC_TABLE[decoder.decodeInt()];
  if (!entry) throw new Error("an index is past the static table");
  return entry;
}

function readField(decoder: Decoder): Field {
  if (decoder.decodeBit()) return readStaticEntry(decoder);
  const hasNameReference = decoder.decodeBit();
  if (!hasNameReference && !decoder.decodeBit()) throw new Error("it refers to the dynamic table");
  decoder.decodeBit(); // never indexed
  return [hasNameReference ? readStaticEntry(decoder)[0] : readString(decoder), readString(decoder)];
}

/** Throws an H3Error if the section is malformed or too large. */
export function decodeFields(section: Uint8Array): Field[] {
  // With its dependencies it is some thirty files, which would otherwise be part of every start.
  const hpack: typeof Hpack = load("hpack.js");
  const decoder = hpack.decoder.create();
  decoder.push(Buffer.from(section));
  const fields: Field[] = [];
  try {
    if (decoder.decodeInt() !== 0) throw new Error("it refers to the dynamic table");
    decoder.decodeBit(); // the base, which only a dynamic table needs
    decoder.decodeInt();
    for (let size = 0; !decoder.isEmpty(); ) {
      const field = readField(decoder);
      size += field[0].length + field[1].length + FIELD_OVERHEAD;
      if (size > LARGEST_FRAME) throw new Error(`it is larger than ${LARGEST_FRAME} bytes`);
      fields.push(field);
    }
  } catch (error) {
    throw new H3Error(H3Code.QpackDecompressionFailed, `cannot decode the headers: ${(error as Error).message}`);
  }
  return fields;
}

function prefixedInteger(flags: number, bits: number, value: number): Buffer {
  const max = (1 << bits) - 1;
  if (value < max) return Buffer.of(flags | value);
  const bytes = [flags | max];
  let rest = value - max;
  for (; rest >= 0x80; rest >>= 7) bytes.push(0x80 | (rest & 0x7f));
  return Buffer.of(...bytes, rest);
}

function literal(flags: number, bits: number, text: string): Buffer[] {
  return [prefixedInteger(flags, bits, text.length), Buffer.from(text, "latin1")];
}

function encodeField([name, value]: Field): Buffer[] {
  const exact = STATIC_TABLE.findIndex((entry) => entry[0] === name && entry[1] === value);
  if (exact >= 0) return [prefixedInteger(0xc0, 6, exact)];
  const named = STATIC_TABLE.findIndex((entry) => entry[0] === name);
  return [...(named >= 0 ? [prefixedInteger(0x50, 4, named)] : literal(0x20, 3, name)), ...literal(0, 7, value)];
}

/** Uses the static table and plain literals. */
export function encodeFields(fields: readonly Field[]): Buffer {
  return Buffer.concat([Buffer.of(0, 0), ...fields.flatMap(encodeField)]);
}
