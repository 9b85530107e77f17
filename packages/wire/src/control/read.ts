// Bytes to values. Every loop stops at the reader's first failure, and every item takes at least one byte,
// so no count from the wire sizes an allocation.

import { hex, Reader } from "../bytes/reader.js";
import type { BytesShape, Field, Fields, ListShape, Pair, PairsShape, Values } from "./fields.js";
import {
  hasBoundedLength,
  isCalledFor,
  MAX_UINT64,
  pairField,
  pairLengthProblem,
  pairName,
  pathTo,
  problemWith,
} from "./rules.js";

/** Whether a value that was cut by a failure still has parts that came whole. */
function hasWholeParts(value: unknown): boolean {
  return typeof value === "object" && value !== null && !(value instanceof Uint8Array) && Object.keys(value).length > 0;
}

/** Once the reader has failed, a list or a struct has what came before the failure, and any other result means nothing. */
export function readField(reader: Reader, field: Field, path: string, siblings: Values = {}): unknown {
  const start = reader.position;
  const value = readShape(reader, field, path);
  const problem = reader.failed ? undefined : problemWith(field, value, siblings);
  if (problem) reader.fail(path, start, problem);
  return value;
}

function readShape(reader: Reader, field: Field, path: string): unknown {
  switch (field.kind) {
    case "integer":
      return field.width === "byte" ? reader.byte(path) : reader.varint(path);
    case "bytes":
      return readBytes(reader, field, path);
    case "list":
      return readItems(reader, field, path, (index) => readField(reader, field.of, `${path}[${index}]`));
    case "pairs":
      return readPairs(reader, field, path);
    case "struct":
      return readStruct(reader, field.fields, path);
    case "sized":
      return reader.within(reader.number(path), path, () => readField(reader, field.of, path));
  }
}

function readBytes(reader: Reader, { extent, holds }: BytesShape, path: string): Uint8Array {
  const length = extent === "rest" ? reader.remaining : reader.number(path);
  const start = reader.position;
  if (holds) reader.within(length, path, () => readField(reader, holds, path));
  else reader.skip(length, path);
  // A copy, so that a name kept for a whole session does not pin the chunk that it came in.
  return new Uint8Array(reader.bytes.subarray(start, reader.position));
}

function readItems<T>(reader: Reader, shape: ListShape | PairsShape, path: string, read: (index: number) => T): T[] {
  const count = shape.extent === "prefixed" ? reader.number(path) : undefined;
  const items: T[] = [];
  while (!reader.failed && (count === undefined ? reader.remaining > 0 : items.length < count)) {
    const item = read(items.length);
    if (!reader.failed || hasWholeParts(shape.kind === "pairs" ? (item as Pair).value : item)) items.push(item);
  }
  return items;
}

function readPairs(reader: Reader, shape: PairsShape, path: string): Pair[] {
  let previous = 0n;
  return readItems(reader, shape, path, () => {
    const start = reader.position;
    const number = previous + reader.varint(path);
    if (shape.types === "delta") previous = number;
    if (number > MAX_UINT64) reader.fail(path, start, "has a type above 2^64 - 1");
    const type = pairName(shape, number);
    if (typeof type === "bigint" && shape.unknown === "rejected") {
      reader.fail(path, start, `has type ${hex(type)}, which this draft does not define here`);
    }
    const valueStart = reader.position;
    const value = readField(reader, pairField(shape, type), pathTo(path, type));
    if (hasBoundedLength(shape, number)) {
      const problem = pairLengthProblem(reader.format.peek(reader.bytes, valueStart)?.value);
      if (problem) reader.fail(pathTo(path, type), valueStart, problem);
    }
    return { type, value };
  });
}

export function isNext(reader: Reader, field: Field): boolean {
  if (field.presence === "if-bytes-remain") return reader.remaining > 0;
  const trial = new Reader(reader.format, reader.bytes.subarray(reader.position, reader.end));
  readField(trial, field, "");
  return !trial.failed;
}

export function readStruct(reader: Reader, fields: Fields, path: string): Values {
  const values: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    if (reader.failed) break;
    if (!(isCalledFor(field.presence, values) ?? isNext(reader, field))) continue;
    const value = readField(reader, field, pathTo(path, name), values);
    if (!reader.failed || hasWholeParts(value)) values[name] = value;
  }
  return values;
}
