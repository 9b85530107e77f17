// Legal messages, streams and datagrams, generated from a draft's own tables.

import type { ControlMessage, Extension, ObjectFields } from "@moqtap/wire";
import type { Field } from "@moqtap/wire/tables";
import fc from "fast-check";
import { type AnyCodec, join } from "./drafts.js";
import type { StreamOptions } from "./framing.js";

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1, maxLength: 6 });
const shortBytes = (minLength = 0) => fc.uint8Array({ minLength, maxLength: 12 });
const optional = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 3 });

/** Integers of every encoded size, those above 2^53 among them. */
export function integers(max: bigint, min = 0n): fc.Arbitrary<bigint> {
  const anySize = fc.tuple(fc.bigInt(0n, max), fc.bigInt(0n, 63n)).map(([value, shift]) => value >> shift);
  const edges = fc.constantFrom(0n, 63n, 64n, 127n, 128n, 2n ** 42n, 2n ** 53n + 1n, max);
  return fc.oneof(fc.bigInt(0n, 5n), anySize, edges).filter((value) => value >= min && value <= max);
}

const byNumber =
  <T>(number: (item: T) => bigint) =>
  (items: T[]) =>
    items.toSorted((a, b) => Number(number(a) - number(b)));

function unknownPairs(codec: AnyCodec, alwaysBytes = false): fc.Arbitrary<Extension> {
  const { max } = codec.definition.varint;
  return fc
    .tuple(integers(max), integers(max), shortBytes())
    .map(([type, integer, bytes]) => ({ type, value: alwaysBytes || type % 2n ? bytes : integer }));
}

function pairValues(codec: AnyCodec, field: Field & { kind: "pairs" }): fc.Arbitrary<unknown> {
  const known = (type: string) => fc.record({ type: fc.constant(type), value: values(codec, field.table[type][1]) });
  const choices: fc.Arbitrary<{ type: string | bigint }>[] = Object.keys(field.table).map(known);
  const taken = Object.values(field.table).map(([type]) => BigInt(type));
  if (field.unknown !== "rejected") {
    choices.push(unknownPairs(codec, field.unknown === "bytes").filter(({ type }) => !taken.includes(type)));
  }
  const some = choices.length > 0 ? fc.array(fc.oneof(...choices), { maxLength: 4 }) : fc.constant([]);
  const all = fc.tuple(fc.tuple(...(field.required ?? []).map(known)), some).map((parts) => parts.flat());
  if (field.types === "absolute") return all;
  return all.map(byNumber(({ type }) => (typeof type === "string" ? BigInt(field.table[type][0]) : type)));
}

function structValues(codec: AnyCodec, fields: Readonly<Record<string, Field>>) {
  const parts = Object.entries(fields).map(([name, field]) => [name, fc.tuple(fc.nat(3), values(codec, field))]);
  return fc.record(Object.fromEntries(parts)).map((drawn) => {
    const struct: Record<string, unknown> = {};
    let ended = false;
    for (const [name, { presence, kind, ...shape }] of Object.entries(fields)) {
      const [wanted, value] = drawn[name];
      if (presence === "if-bytes-remain") ended ||= !wanted || (shape.extent === "rest" && value.length === 0);
      if (ended || (presence === "if-it-reads" && !wanted)) continue;
      const earlier = typeof presence === "object" ? struct[presence.field] : 0;
      if (earlier !== undefined && (presence?.values?.includes(Number(earlier)) ?? true)) struct[name] = value;
    }
    return struct;
  });
}

function values(codec: AnyCodec, field: Field): fc.Arbitrary<unknown> {
  switch (field.kind) {
    case "integer": {
      const max = BigInt(field.max ?? (field.width === "byte" ? 255 : codec.definition.varint.max));
      const named = Object.values(field.names ?? {}).map((value) => fc.constant(BigInt(value)));
      const integer = fc.oneof(...named, ...(field.closed ? [] : [integers(max, BigInt(field.min ?? 0))]));
      return field.width === "byte" ? integer.map(Number) : integer;
    }
    case "bytes":
      return field.holds ? fc.constantFrom(new Uint8Array(), Uint8Array.of(0x04, 0x09)) : shortBytes(field.min);
    case "list":
      return fc.array(values(codec, field.of), { minLength: field.min, maxLength: 4 });
    case "sized":
      return values(codec, field.of);
    case "pairs":
      return pairValues(codec, field);
    case "struct":
      return structValues(codec, field.fields).filter((struct) =>
        Object.entries(struct).every(([name, value]) => !field.fields[name].rule?.(value, struct)),
      );
  }
}

export function messagesOf(codec: AnyCodec, type: string): fc.Arbitrary<ControlMessage> {
  const { fields } = codec.definition.messages[type];
  return values(codec, { kind: "struct", fields }).map((struct) => ({ type, ...(struct as object) }));
}

export const anyMessage = (codec: AnyCodec) =>
  fc.oneof(...[...codec.messages.keys()].map((type) => messagesOf(codec, type)));

/** Extensions, and a payload or a status. An empty payload has status Normal where there are statuses. */
function contents(codec: AnyCodec, hasExtensions: boolean, hasStatus: boolean) {
  const { extensions: layout, status: statuses } = codec.definition;
  const pairs = fc.array(unknownPairs(codec), { maxLength: hasExtensions && layout ? 3 : 0 });
  return fc
    .record({
      extensions: layout?.types === "delta" ? pairs.map(byNumber(({ type }) => type)) : pairs,
      payload: fc.oneof(shortBytes(), fc.uint8Array({ minLength: 60, maxLength: 70 }), fc.constant(new Uint8Array())),
      status: fc.constantFrom(...Object.values(statuses)),
    })
    .map(({ extensions, payload, status }) => {
      if (!hasStatus || payload.length > 0) return { extensions, payload, status: undefined };
      return { extensions: layout?.barredOn.includes(status) ? [] : extensions, payload, status: BigInt(status) };
    });
}

export interface StreamCase {
  options: StreamOptions;
  header: object;
  objects: ObjectFields[];
  /** The stream's header, then each object. */
  units: Uint8Array[];
  bytes: Uint8Array;
}

const steps = fc.oneof({ arbitrary: fc.constant(1n), weight: 3 }, fc.bigInt(2n, 4n), integers(2n ** 55n, 1n));
const startingIds = (codec: AnyCodec) => integers(codec.definition.varint.max - 2n ** 59n);
const upTo = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 8, size: "max" });

function subgroupStreams(codec: AnyCodec): fc.Arbitrary<StreamCase> {
  const { bits = {}, alwaysExtensions } = codec.definition.subgroup;
  const id = integers(codec.definition.varint.max);
  const flag = (bit?: number) => (bit ? fc.boolean() : fc.constant(false));
  return fc
    .record({
      trackAlias: id,
      groupId: id,
      subgroupId: id,
      subgroupIdMode: bits.idMode ? fc.constantFrom(0, 1, 2) : fc.constant(2),
      priority: bits.defaultPriority ? optional(fc.nat(255)) : fc.nat(255),
      hasExtensions: alwaysExtensions ? fc.constant(true) : flag(bits.extensions),
      endOfGroup: flag(bits.endOfGroup),
      startsAtFirstObject: flag(bits.firstObject),
      firstId: startingIds(codec),
      records: upTo(fc.tuple(steps, contents(codec, true, true))),
    })
    .map(({ firstId, records, ...drawn }) => {
      const subgroupId = [0n, undefined, drawn.subgroupId][drawn.subgroupIdMode];
      const header = { streamKind: "subgroup" as const, ...drawn, subgroupId };
      let objectId = firstId;
      const objects = records.map(([step, content], index) => {
        if (index > 0) objectId += step;
        const extensions = header.hasExtensions ? content.extensions : [];
        const { groupId, priority } = header;
        return { ...content, extensions, groupId, subgroupId: subgroupId ?? firstId, objectId, priority };
      });
      const writer = codec.createStreamWriter(header);
      const units = [writer.header, ...objects.map((object) => writer.encode(object))];
      return { options: {}, header, objects, units, bytes: join(units) };
    });
}

function fetchStreams(codec: AnyCodec): fc.Arbitrary<StreamCase> {
  const { fetch, varint } = codec.definition;
  const subgroupIds = fc.oneof({ arbitrary: fc.bigInt(0n, 3n), weight: 5 }, integers(varint.max));
  const record = fc.record({
    groupStep: fc.oneof({ arbitrary: fc.constant(0n), weight: 2 }, steps),
    objectStep: steps,
    restart: fc.boolean(),
    subgroupId: fetch.datagramFlag ? optional(subgroupIds) : subgroupIds,
    priority: fc.constantFrom(0, 0, 0, 255),
    marker: fc.constantFrom(...Array(7).fill(undefined), ...Object.keys(fetch.markers ?? {})),
    groupEnd: fc.constantFrom(undefined, ...Object.keys(fetch.groupEnds?.markers ?? {})),
    content: contents(codec, true, fetch.status),
    // Tried in turn, so that streams also hold the flags that our writer would not choose.
    flags: fc.array(fc.nat(0x7f), { maxLength: fetch.flags === "none" ? 0 : 6, size: "max" }),
  });
  return fc
    .record({
      requestId: integers(varint.max),
      groupOrder: fc.constantFrom("ascending", "descending"),
      markerHasPayloadLength: fc.boolean(),
      firstGroup: startingIds(codec),
      firstObject: startingIds(codec),
      records: upTo(record),
    })
    .map(({ requestId, firstGroup, firstObject, records, ...options }) => {
      const header = { streamKind: "fetch" as const, requestId };
      const writer = codec.createStreamWriter(header, options);
      const descending = options.groupOrder === "descending";
      let groupId = firstGroup + (descending ? records.reduce((sum, { groupStep }) => sum + groupStep, 0n) : 0n);
      let objectId = firstObject;
      const units = [writer.header];
      const objects: ObjectFields[] = [];
      for (const { groupStep, objectStep, restart, marker, groupEnd, content, flags, ...rest } of records) {
        if (groupEnd && groupStep > 0n && objects.length > 0) {
          const end = { groupId, objectId: varint.max, marker: groupEnd };
          objects.push(end);
          units.push(writer.encode(end));
        }
        groupId += descending ? -groupStep : groupStep;
        objectId = groupStep > 0n && restart ? 0n : objectId + objectStep;
        const object = marker ? { groupId, objectId, marker } : { groupId, objectId, ...rest, ...content };
        objects.push(object);
        units.push(firstThatFits(flags, (serializationFlags) => writer.encode({ ...object, serializationFlags })));
      }
      return { options, header, objects, units, bytes: join(units) };
    });
}

function firstThatFits(flags: readonly number[], encode: (flags?: number) => Uint8Array): Uint8Array {
  if (flags.length === 0) return encode();
  try {
    return encode(flags[0]);
  } catch {
    return firstThatFits(flags.slice(1), encode);
  }
}

export const streamsOf = (codec: AnyCodec, kind: string) => (kind === "fetch" ? fetchStreams : subgroupStreams)(codec);

export function datagramsOf(codec: AnyCodec) {
  const id = integers(codec.definition.varint.max);
  const families = codec.definition.datagrams.map(({ type, bits = {}, alwaysExtensions, body }) =>
    fc
      .record({
        set: fc.subarray(Object.keys(bits)),
        ids: fc.record({ trackAlias: id, groupId: id, objectId: id, priority: fc.nat(255) }),
        content: contents(codec, true, body !== "payload").filter(
          ({ status }) => body !== "status" || status !== undefined,
        ),
      })
      .filter(({ set, content }) => !set.includes("extensions") || content.extensions.length > 0)
      .map(({ set, ids, content }) => ({
        ...ids,
        ...content,
        type: BigInt(set.reduce((sum, bit) => sum | bits[bit], type)),
        objectId: set.includes("zeroObjectId") ? 0n : ids.objectId,
        priority: set.includes("defaultPriority") ? undefined : ids.priority,
        endOfGroup: set.includes("endOfGroup"),
        extensions: alwaysExtensions || set.includes("extensions") ? content.extensions : [],
      })),
  );
  return fc.oneof(...families);
}

/** Noise, and legal bytes with a few of them overwritten, which gets much further into a parser. */
export function damaged(legal: fc.Arbitrary<Uint8Array>): fc.Arbitrary<Uint8Array> {
  const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constant(255))), { minLength: 1, maxLength: 4 });
  const edited = fc.tuple(legal, edits).map(([bytes, changes]) => {
    const copy = bytes.slice();
    for (const [index, value] of changes) copy[index % copy.length] = value;
    return copy;
  });
  return fc.oneof(fc.uint8Array({ maxLength: 40, size: "max" }), { arbitrary: edited, weight: 3 });
}
