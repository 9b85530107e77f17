// An object's extension headers, which later drafts call properties.

import type { Reader } from "../bytes/reader.js";
import type { Writer } from "../bytes/writer.js";
import type { Extension } from "../contract/data-plane.js";
import { type Field, pairs, sized } from "../control/fields.js";
import { MAX_UINT64, pairLengthProblem } from "../control/rules.js";
import { writeField } from "../control/write.js";
import type { ExtensionLayout } from "./layout.js";

const FIELD = "extensions";
/** A type and a value, or a type and a length. */
const SMALLEST_PAIR = 2;

/** Returns the pair's type. */
function readPair(reader: Reader, layout: ExtensionLayout, previous: bigint, into: Extension[] | undefined): bigint {
  const start = reader.position;
  const type = previous + reader.varint(FIELD);
  if (type > MAX_UINT64) reader.fail(FIELD, start, "has a type above 2^64 - 1");
  const isInteger = (type & 1n) === 0n;
  if (into === undefined) {
    const valueStart = reader.position;
    const valueOrLength = reader.number(FIELD);
    if (isInteger) return type;
    const problem = layout.unboundedValues ? undefined : pairLengthProblem(valueOrLength);
    if (problem) reader.fail(FIELD, valueStart, `has a value that ${problem}`);
    reader.skip(valueOrLength, FIELD);
  } else {
    const value = isInteger ? reader.varint(FIELD) : reader.view(reader.number(FIELD), FIELD);
    if (!reader.failed) into.push({ type, value });
  }
  return type;
}

/** Asks each time for all the bytes that the count still implies, so a framer does not try again after every pair. */
function readCountedPairs(reader: Reader, layout: ExtensionLayout, count: number, into: Extension[] | undefined): void {
  let assured = 0;
  for (let left = count; left > 0 && !reader.failed; left--) {
    if (reader.position >= assured && reader.has(left * SMALLEST_PAIR, FIELD)) {
      assured = reader.position + left * SMALLEST_PAIR;
    }
    readPair(reader, layout, 0n, into);
  }
}

/** Reads the whole field, and returns whether it holds anything. Without `into` it only checks. */
export function readExtensions(reader: Reader, layout: ExtensionLayout, into?: Extension[]): boolean {
  const prefix = reader.number(FIELD);
  if (prefix === 0) return false;
  if (layout.prefix === "count") {
    readCountedPairs(reader, layout, prefix, into);
    return true;
  }
  reader.within(prefix, "the extensions field", () => {
    let previous = 0n;
    while (reader.remaining > 0 && !reader.failed) {
      const type = readPair(reader, layout, previous, into);
      if (layout.types === "delta") previous = type;
    }
  });
  return true;
}

/** Finds the field's end, and returns whether it holds anything. A length does that even for malformed pairs. */
export function skipExtensions(reader: Reader, layout: ExtensionLayout): boolean {
  if (layout.prefix === "count") return readExtensions(reader, layout);
  const length = reader.number(FIELD);
  reader.skip(length, FIELD);
  return length > 0;
}

export function extensionsField(layout: ExtensionLayout): Field {
  const extent = layout.prefix === "count" ? "prefixed" : "rest";
  const field = pairs({}, { types: layout.types, extent });
  return layout.prefix === "count" ? field : sized(field);
}

export function writeExtensions(writer: Writer, layout: ExtensionLayout, extensions: readonly Extension[]): void {
  writeField(writer, extensionsField(layout), extensions, FIELD);
}
