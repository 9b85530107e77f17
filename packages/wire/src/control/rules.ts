// What makes a value legal. Reading and writing ask the same questions here.

import { hex } from "../bytes/reader.js";
import type { Field, IntegerShape, Pair, PairsShape, Presence, Rule, Values } from "./fields.js";
import { bytes, varint } from "./fields.js";

export const MAX_UINT64: bigint = 2n ** 64n - 1n;
const MAX_PAIR_BYTES = 0xffff;

function totalLength(value: unknown): number {
  if (Array.isArray(value)) return value.reduce((sum: number, part) => sum + totalLength(part), 0);
  return value instanceof Uint8Array ? value.length : 0;
}

/** A namespace, or a track name together with the namespace in the field `plus`, has at most `max` bytes. */
export function nameFits(max: number, plus?: string): Rule {
  return (value, siblings) => {
    const length = totalLength([value, plus && siblings[plus]]);
    return length > max ? `makes a name of ${length} bytes, and the most is ${max}` : undefined;
  };
}

/** A delta added to the group in the field `start`, a number or a location, stays within 64 bits. */
export function groupDeltaFits(start: string): Rule {
  return (delta, siblings) => {
    const from = (siblings[start] ?? 0n) as bigint | { group: bigint };
    const group = typeof from === "object" ? from.group : from;
    return BigInt(group) + BigInt(delta as bigint) > MAX_UINT64 ? "gives a group above 2^64 - 1" : undefined;
  };
}

/** A Required Request ID Delta does not reach back past zero from the ID in the field `requestId`. */
export function requiredRequestExists(requestId: string): Rule {
  return (delta, siblings) =>
    2n * BigInt(delta as bigint) > (siblings[requestId] as bigint) ? "points to a request ID below zero" : undefined;
}

/** A list is as long as the field `count` says, where that is sent. */
export function countedBy(count: string): Rule {
  return (value, siblings) => {
    const { length } = value as unknown[];
    const stated = siblings[count] ?? length;
    return Number(stated) === length ? undefined : `has ${length} items, and ${count} is ${stated}`;
  };
}

/** A list of pairs has one of type `type` when the earlier field `name` has one of `values`. */
export function requiredWhen(name: string, values: readonly number[], type: string): Rule {
  return (pairs, siblings) => {
    const broken = values.includes(Number(siblings[name])) && !(pairs as Pair[]).some((pair) => pair.type === type);
    return broken ? `lacks ${type}, and ${name} is ${siblings[name]}` : undefined;
  };
}

/** No two items of a list are the same, zeros aside. No two pairs have the same type. */
export const noRepeats: Rule = (items) => {
  const keys = (items as (bigint | Pair)[])
    .filter(Boolean)
    .map((item) => (typeof item === "object" ? item.type : item));
  const seen = new Set<unknown>();
  const repeated = keys.find((key) => seen.size === seen.add(key).size);
  return repeated === undefined ? undefined : `has ${repeated} twice`;
};

/** An end that is sent plus one, with zero for none, is not before the field `start`. */
export function endsFrom(start: string): Rule {
  return (value, siblings) => {
    const end = BigInt(value as bigint);
    return end > 0n && end <= (siblings[start] as bigint) ? `ends before ${start}` : undefined;
  };
}

/** An integer, or each part of a location, is zero when the earlier field `name` has one of `values`. */
export function zeroWhen(name: string, values: readonly number[]): Rule {
  return (value, siblings) => {
    const parts = typeof value === "object" ? Object.values(value as Values) : [value];
    const broken = values.includes(Number(siblings[name])) && parts.some((part) => Number(part) !== 0);
    return broken ? `must be zero when ${name} is ${siblings[name]}` : undefined;
  };
}

function outside(value: bigint | number, { min = 0, max = Infinity }: { min?: number; max?: number }): string {
  if (value < min) return `the least is ${min}`;
  return value > max ? `the most is ${max}` : "";
}

function integerProblem(field: IntegerShape, value: bigint | number): string | undefined {
  if (field.closed) {
    const legal = Object.values(field.names ?? {});
    return legal.includes(Number(value)) ? undefined : `is ${value}, which is not one of ${legal.join(", ")}`;
  }
  const bound = outside(value, field);
  return bound ? `is ${value}, and ${bound}` : undefined;
}

function shapeProblem(field: Field, value: unknown): string | undefined {
  switch (field.kind) {
    case "integer":
      return integerProblem(field, value as bigint | number);
    case "bytes":
    case "list": {
      const { length } = value as ArrayLike<unknown>;
      const bound = outside(length, field);
      return bound ? `has ${length} ${field.kind === "list" ? "items" : "bytes"}, and ${bound}` : undefined;
    }
    case "pairs": {
      const missing = field.required?.find((name) => !(value as Pair[]).some((pair) => pair.type === name));
      return missing && `lacks ${missing}`;
    }
    default:
      return undefined;
  }
}

/** What is wrong with a well-formed value, not counting its parts. */
export function problemWith(field: Field, value: unknown, siblings: Values): string | undefined {
  return shapeProblem(field, value) ?? field.rule?.(value, siblings);
}

export function lowestLegal(field: IntegerShape): number {
  return field.closed ? Math.min(...Object.values(field.names ?? {})) : (field.min ?? 0);
}

/** Whether a struct's earlier values call for a field. Undefined where only the bytes can say. */
export function isCalledFor(presence: Presence | undefined, siblings: Values): boolean | undefined {
  if (typeof presence === "string") return undefined;
  if (presence === undefined) return true;
  const earlier = siblings[presence.field];
  return earlier !== undefined && (presence.values?.includes(Number(earlier)) ?? true);
}

export function pathTo(path: string, name: string | bigint): string {
  const step = typeof name === "bigint" ? hex(name) : name;
  return path ? `${path}.${step}` : step;
}

const UNKNOWN_INTEGER = varint();
const UNKNOWN_BYTES = bytes();
const UNKNOWN_PAIR_BYTES = bytes({ max: MAX_PAIR_BYTES });

/** The name of a type number, or the number where the table lacks it. */
export function pairName(shape: PairsShape, type: bigint): string | bigint {
  const wanted = Number(type);
  return Object.keys(shape.table).find((name) => shape.table[name]?.[0] === wanted) ?? type;
}

export function pairNumber(shape: PairsShape, type: string | bigint): bigint {
  return typeof type === "string" ? BigInt(shape.table[type]?.[0] ?? 0) : type;
}

export function pairField(shape: PairsShape, type: string | bigint): Field {
  const known = typeof type === "string" ? shape.table[type] : undefined;
  if (known) return known[1];
  if (shape.unknown === "bytes") return UNKNOWN_BYTES;
  return BigInt(type) % 2n === 0n ? UNKNOWN_INTEGER : UNKNOWN_PAIR_BYTES;
}

/** Whether a pair starts with a length that `MAX_PAIR_BYTES` bounds, whatever shape its table gives the value. */
export function hasBoundedLength(shape: PairsShape, type: bigint): boolean {
  return shape.unknown === "by-parity" && type % 2n === 1n;
}

export function pairLengthProblem(length: bigint | number = 0): string | undefined {
  return length > MAX_PAIR_BYTES ? `has ${length} bytes, and the most is ${MAX_PAIR_BYTES}` : undefined;
}

/** Delta types can only ascend. Repeats keep their order. */
export function inWireOrder(shape: PairsShape, pairs: readonly Pair[]): readonly Pair[] {
  if (shape.types === "absolute") return pairs;
  return pairs.toSorted((a, b) => Number(pairNumber(shape, a.type) - pairNumber(shape, b.type)));
}
