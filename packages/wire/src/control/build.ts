// Loosely typed input, such as a scenario file gives, to typed values.

import { checkedInteger, refuse } from "../bytes/writer.js";
import type { Field, Fields, IntegerShape, Pair, PairsShape, Values } from "./fields.js";
import { inWireOrder, isCalledFor, lowestLegal, MAX_UINT64, pairField, pairName, pathTo } from "./rules.js";

const NUMERIC = /^(\d+|0x[\da-f]+)$/i;
const HEX_BYTE = /[\da-f]{2}/gi;

export function isRecord(input: unknown): input is Values {
  return typeof input === "object" && input !== null && !Array.isArray(input) && !(input instanceof Uint8Array);
}

export function buildField(field: Field, input: unknown, path: string): unknown {
  switch (field.kind) {
    case "integer":
      return buildInteger(field, input ?? lowestLegal(field), path);
    case "bytes":
      return buildBytes(input ?? "", path);
    case "list": {
      const items = input ?? [];
      if (!Array.isArray(items)) refuse(path, "must be a list");
      return items.map((item, index) => buildField(field.of, item, `${path}[${index}]`));
    }
    case "pairs":
      return buildPairs(field, input ?? [], path);
    case "struct":
      return buildStruct(field.fields, input ?? {}, path);
    case "sized":
      return buildField(field.of, input, path);
  }
}

/** A name from `names`, in any case, or a number. */
function nameOrNumber(input: unknown, names: readonly string[], path: string): string | bigint {
  if (typeof input === "boolean") return BigInt(input);
  if (typeof input !== "string") return checkedInteger(input, MAX_UINT64, path);
  if (NUMERIC.test(input)) return BigInt(input);
  if (names.includes(input.toUpperCase())) return input.toUpperCase();
  const choices = names.length > 0 ? ` or one of ${names.join(", ")}` : "";
  return refuse(path, `is ${JSON.stringify(input)}, not an integer${choices}`);
}

function buildInteger({ names = {}, width }: IntegerShape, input: unknown, path: string): bigint | number {
  const given = nameOrNumber(input, Object.keys(names), path);
  const value = typeof given === "string" ? (names[given] as number) : given;
  return width === "byte" ? Number(value) : BigInt(value);
}

function buildBytes(input: unknown, path: string): Uint8Array {
  if (input instanceof Uint8Array) return input;
  if (typeof input === "string") return new TextEncoder().encode(input);
  if (isRecord(input) && typeof input.text === "string") return buildBytes(input.text, path);
  // YAML reads hex that has no letter as a number.
  const hex = isRecord(input) && Number.isSafeInteger(input.hex) ? String(input.hex) : isRecord(input) && input.hex;
  if (typeof hex !== "string") refuse(path, "must be text or { hex }");
  const digits = hex.match(HEX_BYTE) ?? [];
  if (2 * digits.length !== hex.length) refuse(pathTo(path, "hex"), "must be pairs of hex digits");
  return Uint8Array.from(digits, (pair) => Number.parseInt(pair, 16));
}

export function buildPairType(shape: PairsShape, input: unknown, path: string): Pair["type"] {
  const given = nameOrNumber(input, Object.keys(shape.table), pathTo(path, "type"));
  return typeof given === "string" ? given : pairName(shape, given);
}

/** Takes a list of `{ type, value }`, or a record of values by type. */
function buildPairs(shape: PairsShape, input: unknown, path: string): readonly Pair[] {
  const entries = isRecord(input) ? Object.entries(input).map(([type, value]) => ({ type, value })) : input;
  if (!Array.isArray(entries) || !entries.every(isRecord)) {
    refuse(path, "must be a list of { type, value }, or values by name");
  }
  const pairs = entries.map((entry): Pair => {
    const type = buildPairType(shape, entry.type, path);
    return { type, value: buildField(pairField(shape, type), entry.value, pathTo(path, type)) };
  });
  return inWireOrder(shape, pairs);
}

export function requireFields(fields: Fields, input: unknown, path: string): asserts input is Values {
  const names = Object.keys(fields).join(", ");
  if (!isRecord(input)) refuse(path, `must have the fields ${names}`);
  const stray = Object.keys(input).find((name) => !Object.hasOwn(fields, name));
  if (stray !== undefined) refuse(pathTo(path, stray), `is not a field; the fields are ${names}`);
}

export function buildStruct(fields: Fields, input: unknown, path: string): Values {
  requireFields(fields, input, path);
  const values: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    if (input[name] !== undefined || isCalledFor(field.presence, values)) {
      values[name] = buildField(field, input[name], pathTo(path, name));
    }
  }
  return values;
}
