// Walks over a message by what its fields mean: collect the meanings, fill them in, change them, hide secrets.

import { Reader } from "../bytes/reader.js";
import type { VarintFormat } from "../bytes/varint.js";
import type { Redaction } from "../contract/codec.js";
import type { Extension } from "../contract/data-plane.js";
import type { Field, Fields, Pair, PairsShape, Values } from "./fields.js";
import type { Meanings } from "./meanings.js";
import { readField } from "./read.js";
import { inWireOrder, isCalledFor, lowestLegal, pairField, pairName, pairNumber } from "./rules.js";
import { hideInUri, splitAuthority, splitUri } from "./uri-secrets.js";

type Change = (field: Field, value: unknown) => unknown;

/** A copy of `value` with `change` applied to each of its parts, and then to the whole. */
export function mapValue(field: Field, value: unknown, change: Change, isOpaque?: (field: Field) => boolean): unknown {
  const mapPart: Change = (part, each) => mapValue(part, each, change, isOpaque);
  return change(field, isOpaque?.(field) ? value : mapParts(field, value, mapPart));
}

function mapParts(field: Field, value: unknown, mapPart: Change): unknown {
  switch (field.kind) {
    case "sized":
      return mapPart(field.of, value);
    case "list":
      return (value as unknown[]).map((item) => mapPart(field.of, item));
    case "pairs":
      return (value as Pair[]).map((pair) => ({
        type: pair.type,
        value: mapPart(pairField(field, pair.type), pair.value),
      }));
    case "struct": {
      const copy: Record<string, unknown> = { ...(value as Values) };
      for (const [name, part] of Object.entries(field.fields)) {
        if (copy[name] !== undefined) copy[name] = mapPart(part, copy[name]);
      }
      return copy;
    }
    default:
      return value;
  }
}

const isFill = (field: Field): boolean => field.meaning === "fill";

/** A field's value, in terms that do not depend on the draft's tables. */
function neutralValue(field: Field, value: unknown, format: VarintFormat): unknown {
  if (isFill(field)) return collectMeanings({ ...field, meaning: undefined }, value, format);
  if (field.kind === "pairs") return (value as Pair[]).map((pair) => ({ ...pair, type: pairNumber(field, pair.type) }));
  if (field.kind !== "integer" || (field.meaning !== "rangeForm" && field.meaning !== "fetchForm")) return value;
  return Object.entries(field.names ?? {}).find(([, each]) => each === Number(value))?.[0];
}

/** Of two fields with one meaning, the first counts. */
export function collectMeanings(body: Field, message: unknown, format: VarintFormat): Meanings {
  const meanings: Meanings = {};
  const collect: Change = (field, value) => {
    if (field.meaning) meanings[field.meaning] ??= neutralValue(field, value, format);
    if (field.kind === "bytes" && field.holds) {
      mapValue(field.holds, readField(new Reader(format, value as Uint8Array), field.holds, ""), collect);
    }
    return value;
  };
  mapValue(body, message, collect, isFill);
  return meanings;
}

function isStated(field: Field, meanings: Meanings): boolean {
  if (field.meaning) return meanings[field.meaning] !== undefined;
  if (field.kind === "sized") return isStated(field.of, meanings);
  return field.kind === "struct" && Object.values(field.fields).some((part) => isStated(part, meanings));
}

/** Input for `buildStruct`: what `meanings` states, and the usual value for the rest. */
export function fillStruct(fields: Fields, meanings: Meanings): Values {
  const values: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    if (isCalledFor(field.presence, values) ?? isStated(field, meanings)) values[name] = fillField(field, meanings);
  }
  return values;
}

function fillField(field: Field, meanings: Meanings): unknown {
  const stated = field.meaning && meanings[field.meaning];
  switch (field.kind) {
    case "integer":
      if (Array.isArray(stated)) return stated.map((name) => field.names?.[name]).find((value) => value !== undefined);
      return stated ?? field.usual ?? lowestLegal(field);
    case "sized":
      return stated ?? fillField(field.of, meanings);
    case "struct":
      return typeof stated === "object" ? stated : fillStruct(field.fields, meanings);
    case "pairs":
      if (stated) return (stated as Extension[]).map(({ type, value }) => ({ type: pairName(field, type), value }));
      return Object.entries(field.table)
        .filter(([type, [, value]]) => field.required?.includes(type) || isStated(value, meanings))
        .map(([type, [, value]]) => ({ type, value: fillField(value, meanings) }));
    default:
      return stated;
  }
}

/** A parameter keeps its place when it is replaced. */
function replacePairs(shape: PairsShape, pairs: readonly Pair[], meanings: Meanings): readonly Pair[] {
  let result = pairs;
  for (const [type, [, { meaning }]] of Object.entries(shape.table)) {
    if (!meaning || !(meaning in meanings)) continue;
    const value = meanings[meaning];
    if (value === undefined) result = result.filter((pair) => pair.type !== type);
    else if (!result.some((pair) => pair.type === type)) result = [...result, { type, value }];
  }
  return inWireOrder(shape, result);
}

/** Sets the fields that have these meanings. A parameter is added if it is missing, and removed for undefined. */
export function replacing(meanings: Meanings): Change {
  return (field, value) => {
    if (field.kind === "pairs") return replacePairs(field, value as Pair[], meanings);
    return (field.meaning && meanings[field.meaning]) ?? value;
  };
}

const REDACTED = "redacted";

/** Whether `hidingSecrets` could find anything in a value of this field. */
export function mayHoldSecret(field: Field): boolean {
  switch (field.kind) {
    case "integer":
      return false;
    case "bytes":
      return field.secret !== undefined || field.meaning === "authority";
    case "pairs":
      return Object.values(field.table).some(([, value]) => mayHoldSecret(value));
    case "struct":
      return Object.values(field.fields).some(mayHoldSecret);
    default:
      return mayHoldSecret(field.of);
  }
}

export function hidingSecrets(what: Redaction = {}): Change {
  return (field, value) => {
    if (field.kind !== "bytes" || !(field.secret || field.meaning === "authority")) return value;
    const bytes = value as Uint8Array;
    const kind = field.secret === "all" ? "token" : field.secret ? "uri" : "authority";
    what.found?.(bytes, kind);
    if (kind === "token") return what.tokens === false ? bytes : new TextEncoder().encode(REDACTED);

    // One character per byte, so that what is kept stays as it was.
    const text = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
    const shown = hideInUri(kind === "uri" ? splitUri(text) : splitAuthority(text), what, REDACTED);
    return shown === text ? bytes : Uint8Array.from(shown, (character) => character.charCodeAt(0));
  };
}
