// Compares a vector's expected fields with what was decoded. The vectors have their own names and nesting, so both
// sides become lists of leaves, and an expected leaf must match exactly one decoded leaf that its path ends like.

import { expect } from "vitest";
import { toHex } from "./drafts.js";

type Leaf = [path: string, value: unknown];

/** Where a vector's name for a field is not the draft's. */
const OTHER_NAMES: Record<string, string[]> = {
  reason_phrase: ["error_reason"],
  namespace_prefix: ["track_namespace_prefix"],
  namespace_suffix: ["track_namespace_suffix"],
  start_group: ["start_location.group"],
  start_object: ["start_location.object"],
  end_group: ["end_location.group"],
  end_object: ["end_location.object"],
  largest_group: ["largest_object.group"],
  largest_object: ["largest_object.object"],
  joining_subscribe_id: ["joining_request_id"],
  joining_start: ["preceding_group_offset"],
  subscribe_id: ["request_id"],
  request_id: ["maximum_request_id"],
  publisher_priority: ["priority"],
  object_status: ["status"],
  contains_end_of_group: ["end_of_group"],
  stream_type_id: ["type"],
  header_type: ["type"],
  datagram_type: ["type"],
  payload_hex: ["payload"],
  raw_hex: ["value"],
  id: ["type"],
};

/** Fields whose bytes the vectors give in hex. The rest are text. */
const HEX_FIELDS = /(_hex|token_value|immutable_properties)$/;

const snakeCase = (name: string) => name.replaceAll(/(?<=[a-z])[A-Z]/g, "_$&").toLowerCase();
const isRecord = (value: unknown) => typeof value === "object" && value !== null && !ArrayBuffer.isView(value);

/** An empty list or record is a leaf too, so "no parameters" is checked. */
function leaves(value: unknown, path = ""): Leaf[] {
  if (value === undefined) return [];
  if (!isRecord(value)) return [[path, value]];
  const entries = Object.entries(value as object);
  if (entries.length === 0) return path ? [[path, "none"]] : [];
  if (Array.isArray(value) && !isRecord(value[0])) return [[path, value]];
  const size: Leaf[] = Array.isArray(value) ? [[`${path}.size`, value.length]] : [];
  return [...size, ...entries.flatMap(([key, part]) => leaves(part, `${path}.${snakeCase(key)}`))];
}

function asText(value: unknown, path: string): string {
  if (Array.isArray(value)) return value.map((item) => asText(item, path)).join("/");
  if (value instanceof Uint8Array) return HEX_FIELDS.test(path) ? toHex(value) : new TextDecoder().decode(value);
  return typeof value === "boolean" || /^0x/.test(String(value)) ? String(BigInt(value as string)) : String(value);
}

export function expectFields(actual: object, expected: object): void {
  const found = leaves(actual);
  for (const [path, value] of leaves(expected)) {
    const [, parent, name] = path.match(/^(.*\.)(\w+)$/) as string[];
    const paths = [name, ...(OTHER_NAMES[name] ?? [])].map((candidate) => parent + candidate);
    const exact = found.filter(([candidate]) => paths.includes(candidate));
    const nested = found.filter(([candidate]) => paths.some((ending) => candidate.endsWith(ending)));
    const matches = (exact.length > 0 ? exact : nested).map(([, match]) => asText(match, path));
    expect(matches, path).toEqual([asText(value, path)]);
  }
}

/** Such as "3-5,10-". */
function rangesAsText(deltas: readonly bigint[]): string {
  let sum = 0n;
  const bounds = deltas.map((delta, index) => {
    sum += delta;
    return index % 2 ? `${sum},` : `${sum}-`;
  });
  return bounds.join("").replace(/,$/, "");
}

/** A message with its lists of parameters turned into records by name, as the vectors have them. */
export function withNamedParameters(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (!Array.isArray(value)) {
    return Object.fromEntries(Object.entries(value as object).map(([key, part]) => [key, withNamedParameters(part)]));
  }
  if (!isRecord(value[0])) return value;
  const named = {};
  for (const pair of value) {
    if (typeof pair.type === "bigint")
      named.unknown = [...(named.unknown ?? []), { ...pair, length: pair.value.length }];
    else if (pair.value.ranges) Object.assign(named, pair.value, { [pair.type]: rangesAsText(pair.value.ranges) });
    else named[pair.type] = withNamedParameters(pair.value);
  }
  return named;
}
