// Edits fields in the bytes that were sent, so that the others keep even an integer form that is longer than it need be.

import { NO_BYTES, Reader } from "../bytes/reader.js";
import type { VarintFormat } from "../bytes/varint.js";
import { refuse, Writer } from "../bytes/writer.js";
import { buildField, buildPairType, isRecord, requireFields } from "./build.js";
import type { Field, Fields, Pair, PairsShape, Values } from "./fields.js";
import { isNext, readField } from "./read.js";
import { relaxed } from "./relaxed.js";
import { isCalledFor, pairField, pairName, pairNumber, pathTo } from "./rules.js";
import { writeField } from "./write.js";

const SIGNED = /^([-+]?)(\d+|0x[\da-f]+)$/i;

/** A field's value, and how it is written. A value that the wire only implies has no `bytes`. */
export interface Part {
  readonly value: unknown;
  readonly bytes?: Uint8Array;
}

export interface Written<Value = unknown> {
  readonly value: Value;
  readonly bytes: Uint8Array;
}

export type Parts = Readonly<Record<string, Part>>;

export function readPart(reader: Reader, field: Field): Written {
  const start = reader.position;
  const value = readField(reader, relaxed(field), "");
  return { value, bytes: reader.bytes.subarray(start, reader.position) };
}

export function readParts(reader: Reader, fields: Fields): Parts {
  const parts: Record<string, Part> = {};
  const values: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    if (!(isCalledFor(field.presence, values) ?? isNext(reader, field))) continue;
    parts[name] = readPart(reader, field);
    values[name] = parts[name].value;
  }
  return parts;
}

/** The N of `{ add: N }`, or undefined for any other edit. */
export function stepOf(edit: unknown, path: string): bigint | undefined {
  if (!isRecord(edit)) return undefined;
  const isExact = typeof edit.add !== "number" || Number.isSafeInteger(edit.add);
  const [, sign, digits] = (isExact && Object.keys(edit).length === 1 && SIGNED.exec(String(edit.add))) || [];
  if (digits === undefined) refuse(path, "must be an integer, or { add: N } with a whole N");
  return sign === "-" ? -BigInt(digits) : BigInt(digits);
}

function write(format: VarintFormat, field: Field, value: unknown, path: string): Written {
  const writer = new Writer(format);
  writeField(writer, relaxed(field), value, path);
  return { value, bytes: writer.finish() };
}

/** A count, a length or a type, in its own form unless it has changed. */
export function rewriteVarint(writer: Writer, sent: Uint8Array, value: bigint | number, path: string): Writer {
  const old = writer.format.peek(sent);
  return old?.value === BigInt(value) ? writer.bytes(sent.subarray(0, old.size)) : writer.varint(value, path);
}

/** With no `sent`, the field is new, and what `edit` leaves out of it is zero or empty. */
export function editField(
  format: VarintFormat,
  field: Field,
  sent: Part | undefined,
  edit: unknown,
  path: string,
): Written {
  if (edit === null) refuse(path, "is not optional, so it cannot be removed");
  if (edit === undefined && sent?.bytes) return sent as Written;
  const reader = new Reader(format, sent?.bytes ?? NO_BYTES);
  if (field.kind === "sized") {
    reader.number(path);
    const inside = sent && { value: sent.value, bytes: reader.view(reader.remaining, path) };
    const { value, bytes } = editField(format, field.of, inside, edit, path);
    return { value, bytes: rewriteVarint(new Writer(format), reader.bytes, bytes.length, path).finish(bytes) };
  }
  if (field.kind === "struct")
    return editStruct(format, field.fields, sent ? readParts(reader, field.fields) : {}, edit ?? {}, path);
  if (field.kind === "pairs" && isRecord(edit)) return editPairs(reader, field, edit, path);

  const step = field.kind === "integer" ? stepOf(edit, path) : undefined;
  if (step !== undefined && !sent) refuse(path, "was not sent, so there is nothing to add to");
  const wanted = step === undefined ? (edit ?? sent?.value) : BigInt(sent?.value as bigint) + step;
  const value = buildField(field, wanted, path);
  return sent?.bytes && value === sent.value ? (sent as Written) : write(format, field, value, path);
}

/** A field that depends on an edited one comes or goes with it. */
export function editStruct(
  format: VarintFormat,
  fields: Fields,
  sent: Parts,
  edits: unknown,
  path: string,
): Written<Values> {
  requireFields(fields, edits, path);
  const writer = new Writer(format);
  const values: Record<string, unknown> = {};
  let leftOut: string | undefined;
  for (const [name, field] of Object.entries(fields)) {
    const [edit, place] = [edits[name], pathTo(path, name)];
    const { presence } = field;
    if (isCalledFor(presence, values) ?? (edit !== null && (edit ?? sent[name]) !== undefined)) {
      const { value, bytes } = editField(format, field, sent[name], edit, place);
      if (leftOut && bytes.length > 0) refuse(place, `cannot be sent without ${leftOut}`);
      values[name] = value;
      writer.bytes(bytes);
    } else if (presence === "if-bytes-remain") {
      leftOut ??= name;
    } else if (typeof presence === "object" && edit !== undefined && edit !== null) {
      refuse(place, `is sent only when ${presence.field} is ${presence.values?.join(" or ") ?? "sent"}`);
    }
  }
  return { value: values, bytes: writer.finish() };
}

interface WrittenPair extends Written {
  readonly type: Pair["type"];
  readonly typeBytes: Uint8Array;
}

function readPairs(reader: Reader, shape: PairsShape): WrittenPair[] {
  const pairs: WrittenPair[] = [];
  if (shape.extent === "prefixed") reader.number("count");
  for (let previous = 0n; reader.remaining > 0 && !reader.failed; ) {
    const typeBytes = reader.bytes.subarray(reader.position);
    const number = previous + reader.varint("type");
    if (shape.types === "delta") previous = number;
    const type = pairName(shape, number);
    pairs.push({ type, typeBytes, ...readPart(reader, pairField(shape, type)) });
  }
  return pairs;
}

/** An edit reaches every pair of its type, and adds one if there is none. */
function editPairs(reader: Reader, shape: PairsShape, edits: Values, path: string): Written {
  const { format } = reader;
  let pairs = readPairs(reader, shape);
  for (const [name, edit] of Object.entries(edits)) {
    if (edit === undefined) continue;
    const type = buildPairType(shape, name, path);
    const edited = (sent?: Part): Written => editField(format, pairField(shape, type), sent, edit, pathTo(path, type));
    if (edit === null) pairs = pairs.filter((pair) => pair.type !== type);
    else if (!pairs.some((pair) => pair.type === type)) pairs.push({ type, typeBytes: NO_BYTES, ...edited() });
    else pairs = pairs.map((pair) => (pair.type === type ? { ...pair, ...edited(pair) } : pair));
  }
  if (shape.types === "delta") pairs.sort((a, b) => Number(pairNumber(shape, a.type) - pairNumber(shape, b.type)));

  const writer = new Writer(format);
  if (shape.extent === "prefixed") rewriteVarint(writer, reader.bytes, pairs.length, path);
  let previous = 0n;
  for (const { type, typeBytes, bytes } of pairs) {
    const number = pairNumber(shape, type);
    rewriteVarint(writer, typeBytes, number - previous, path).bytes(bytes);
    if (shape.types === "delta") previous = number;
  }
  return { value: pairs.map(({ type, value }) => ({ type, value })), bytes: writer.finish() };
}

/** Throws for what is wrong with `edits` whatever was sent. */
export function checkEdits(format: VarintFormat, fields: Fields, edits: unknown, path = ""): void {
  requireFields(fields, edits, path);
  for (const [name, field] of Object.entries(fields)) {
    const edit = edits[name];
    if (edit !== null || field.presence === undefined) checkEdit(format, field, edit, pathTo(path, name));
  }
}

function checkEdit(format: VarintFormat, field: Field, edit: unknown, path: string): void {
  if (edit === undefined) return;
  if (field.kind === "sized") {
    checkEdit(format, field.of, edit, path);
  } else if (field.kind === "struct" && edit !== null) {
    checkEdits(format, field.fields, edit, path);
  } else if (field.kind === "pairs" && isRecord(edit)) {
    for (const [name, part] of Object.entries(edit)) {
      const type = buildPairType(field, name, path);
      checkEdit(format, pairField(field, type), part ?? undefined, pathTo(path, type));
    }
  } else if (field.kind !== "integer" || stepOf(edit, path) === undefined) {
    editField(format, field, undefined, edit, path);
  }
}
