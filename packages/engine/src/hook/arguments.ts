// A wrong type is the caller's bug and throws here. A wrong range is the executor's to refuse.

import type { FieldEdits } from "@moqtap/wire";
import { Gate } from "./gate.js";

/** An error code. A number must be an integer. */
export type Code = bigint | number;

/** Bytes, or text to be sent as UTF-8. */
export type BytesInput = Uint8Array | string;

const utf8 = new TextEncoder();

function wrongType(name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${expected}, not ${Number.isNaN(value) ? "NaN" : typeof value}`);
}

/** A copy, so that the caller may reuse its buffer. */
export function bytesArgument(name: string, value: BytesInput): Uint8Array {
  if (typeof value === "string") return utf8.encode(value);
  if (!(value instanceof Uint8Array)) throw wrongType(name, "a Uint8Array or a string", value);
  return new Uint8Array(value);
}

export function numberArgument(name: string, value: number): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  return value;
}

/** A bigint, unless the value is no integer. */
export function codeArgument(value: Code): Code {
  if (typeof value === "bigint") return value;
  if (typeof value !== "number") throw wrongType("code", "a bigint or a number", value);
  return Number.isInteger(value) ? BigInt(value) : value;
}

/** A copy, so that the caller may reuse it. */
export function editsArgument(value: FieldEdits): FieldEdits {
  const isMap = typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);
  if (!isMap) throw wrongType("fields", "an object with new values by field name", value);
  return structuredClone(Object.fromEntries(Object.entries(value).filter(([, edit]) => edit !== undefined)));
}

export function gateArgument(value: Gate): Gate {
  if (!(value instanceof Gate)) throw wrongType("gate", "a Gate", value);
  return value;
}
