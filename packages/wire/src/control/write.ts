// Values to bytes. Nothing is written that would read back as something else.

import { Reader } from "../bytes/reader.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { BytesShape, Field, Fields, ListShape, Pair, PairsShape, Values } from "./fields.js";
import { readField } from "./read.js";
import {
  hasBoundedLength,
  inWireOrder,
  isCalledFor,
  pairField,
  pairLengthProblem,
  pairName,
  pairNumber,
  pathTo,
  problemWith,
} from "./rules.js";

export function writeField(writer: Writer, field: Field, value: unknown, path: string, siblings: Values = {}): void {
  if (value === undefined || value === null) refuse(path, "is missing");
  writeShape(writer, field, value, path);
  const problem = problemWith(field, value, siblings);
  if (problem) refuse(path, problem);
}

function writeShape(writer: Writer, field: Field, value: unknown, path: string): void {
  switch (field.kind) {
    case "integer":
      if (field.width === "byte") writer.byte(value as number, path);
      else writer.varint(value as bigint, path);
      break;
    case "bytes":
      writeBytes(writer, field, value, path);
      break;
    case "list":
      for (const [index, item] of startItems(writer, field, value, path).entries()) {
        writeField(writer, field.of, item, `${path}[${index}]`);
      }
      break;
    case "pairs":
      writePairs(writer, field, startItems(writer, field, value, path) as Pair[], path);
      break;
    case "struct":
      writeStruct(writer, field.fields, value as Values, path);
      break;
    case "sized": {
      const inner = new Writer(writer.format);
      writeField(inner, field.of, value, path);
      writer.lengthPrefixed(inner.view(), path);
    }
  }
}

function writeBytes(writer: Writer, { extent, holds }: BytesShape, value: unknown, path: string): void {
  if (!(value instanceof Uint8Array)) refuse(path, "must be a Uint8Array");
  if (holds) {
    const reader = new Reader(writer.format, value);
    readField(reader, holds, "the value");
    if (reader.failed) refuse(path, `is malformed: ${reader.error().message}`);
  }
  if (extent === "prefixed") writer.varint(value.length, path);
  writer.bytes(value);
}

function startItems(writer: Writer, shape: ListShape | PairsShape, value: unknown, path: string): unknown[] {
  if (!Array.isArray(value)) refuse(path, "must be an array");
  if (shape.extent === "prefixed") writer.varint(value.length, path);
  return value;
}

/** An unknown type is written even where a reader rejects it: an extension may have been negotiated. */
function writePairs(writer: Writer, shape: PairsShape, pairs: readonly Pair[], path: string): void {
  for (const { type } of pairs) {
    const known = typeof type === "string" && Object.hasOwn(shape.table, type);
    if (!known && typeof type !== "bigint") refuse(path, `has no type named ${type}`);
    const name = pairName(shape, pairNumber(shape, type));
    if (name !== type) refuse(pathTo(path, type), `must be given by its name, ${name}`);
  }
  let previous = 0n;
  for (const { type, value } of inWireOrder(shape, pairs)) {
    const number = pairNumber(shape, type);
    writer.varint(number - previous, path);
    if (shape.types === "delta") previous = number;
    const valueStart = writer.length;
    writeField(writer, pairField(shape, type), value, pathTo(path, type));
    if (hasBoundedLength(shape, number)) {
      const problem = pairLengthProblem(writer.format.peek(writer.view(), valueStart)?.value);
      if (problem) refuse(pathTo(path, type), problem);
    }
  }
}

export function writeStruct(writer: Writer, fields: Fields, values: Values, path: string): void {
  let leftOut: string | undefined;
  for (const [name, field] of Object.entries(fields)) {
    const value = values[name];
    const calledFor = isCalledFor(field.presence, values);
    if (calledFor ?? value !== undefined) {
      const before = writer.length;
      writeField(writer, field, value, pathTo(path, name), values);
      if (leftOut && writer.length > before) refuse(pathTo(path, name), `cannot be sent without ${leftOut}`);
    } else if (field.presence === "if-bytes-remain") {
      leftOut ??= name;
    } else if (typeof field.presence === "object" && value !== undefined) {
      const condition = field.presence.values?.join(" or ") ?? "sent";
      refuse(pathTo(path, name), `is sent only when ${field.presence.field} is ${condition}`);
    }
  }
}
