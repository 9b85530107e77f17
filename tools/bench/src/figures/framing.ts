// How fast the stream framers read 100-byte objects from 64 KiB chunks, in memory.

import { codec as draft14 } from "@moqtap/draft-14";
import { codec as draft18 } from "@moqtap/draft-18";
import type { Codec, Extension, StreamHeaderFields } from "@moqtap/wire";
import { atLeast, type Findings } from "../report.js";
import { digits, spreadOf } from "../stats.js";

const OBJECTS = 200_000;
const CHUNK_BYTES = 65_536;
const ROUNDS = 15;
const SUBGROUP = { streamKind: "subgroup", trackAlias: 1n, groupId: 2n, priority: 128 } as const;

type Framing = Pick<Codec, "createStreamWriter" | "createStreamFramer">;
const STREAMS: readonly [string, Framing, StreamHeaderFields, Extension[]?][] = [
  ["Subgroup, draft 14", draft14, SUBGROUP],
  ["Subgroup, draft 18", draft18, SUBGROUP],
  ["With a property", draft18, { ...SUBGROUP, hasExtensions: true }, [{ type: 6n, value: 2n ** 40n }]],
  ["Fetch, draft 18", draft18, { streamKind: "fetch", requestId: 0n }],
];

function chunksOf(codec: Framing, header: StreamHeaderFields, extensions: Extension[] | undefined): Uint8Array[] {
  const writer = codec.createStreamWriter(header);
  const object = { groupId: 2n, subgroupId: 0n, priority: 128, extensions, payload: new Uint8Array(100) };
  const objects = Array.from({ length: OBJECTS }, (_, id) => writer.encode({ ...object, objectId: BigInt(id) }));
  const bytes = new Uint8Array(Buffer.concat([writer.header, ...objects]));
  return Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) =>
    bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
  );
}

function millionsPerSecond(codec: Framing, chunks: readonly Uint8Array[]): number {
  const start = performance.now();
  const framer = codec.createStreamFramer();
  let count = 0;
  for (const chunk of chunks) {
    framer.push(chunk);
    for (let frame = framer.next(); frame; frame = framer.next()) if (frame.kind === "object") count++;
  }
  if (count !== OBJECTS) throw new Error(`framed ${count} of ${OBJECTS} objects`);
  return count / (performance.now() - start) / 1000;
}

/** Payload bytes that the framer hands on in anything but a view of its input. */
function copiedPayload(codec: Framing, chunks: readonly Uint8Array[]): number {
  const framer = codec.createStreamFramer();
  let copied = 0;
  for (const chunk of chunks) {
    framer.push(chunk);
    for (let frame = framer.next(); frame && frame.kind !== "lost"; frame = framer.next()) {
      if (frame.kind === "header" || frame.bytes.buffer === chunk.buffer) continue;
      copied += frame.bytes.length - (frame.kind === "object" ? frame.headerLength : 0);
    }
  }
  return copied;
}

export function framing(): Findings {
  const rates = STREAMS.map(([name, codec, header, extensions]) => {
    const chunks = chunksOf(codec, header, extensions);
    const copied = copiedPayload(codec, chunks);
    if (copied > 0) throw new Error(`${name}: ${copied} payload bytes were copied`);
    return spreadOf(Array.from({ length: ROUNDS }, () => millionsPerSecond(codec, chunks)));
  });
  const slowest = rates.reduce((least, rate) => (rate.value < least.value ? rate : least));
  const rows = [STREAMS.map(([name]) => name), rates.map(({ value }) => digits(value))];
  return {
    verdicts: [atLeast("Framing 100-byte objects, with no payload copy", slowest, 3, " million/s")],
    tables: [{ title: "Framing in memory, in millions of objects a second", rows }],
  };
}
