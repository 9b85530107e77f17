// How fast the stream framers read 100-byte objects from 64 KiB chunks: node test-conformance/bench.mjs

import { codec as draft14 } from "@moqtap/draft-14";
import { codec as draft18 } from "@moqtap/draft-18";

const OBJECTS = 200_000;
const CHUNK_BYTES = 65_536;
const ROUNDS = 15;
const subgroup = { streamKind: "subgroup", trackAlias: 1n, groupId: 2n, priority: 128 };

function chunksOf(codec, header, extensions) {
  const writer = codec.createStreamWriter(header);
  const object = { groupId: 2n, subgroupId: 0n, priority: 128, extensions, payload: new Uint8Array(100) };
  const objects = Array.from({ length: OBJECTS }, (_, id) => writer.encode({ ...object, objectId: BigInt(id) }));
  const bytes = Buffer.concat([writer.header, ...objects]);
  return Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) =>
    bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
  );
}

function objectsPerSecond(codec, chunks) {
  const start = performance.now();
  const framer = codec.createStreamFramer();
  let count = 0;
  for (const chunk of chunks) {
    framer.push(chunk);
    for (let frame = framer.next(); frame; frame = framer.next()) if (frame.kind === "object") count++;
  }
  if (count !== OBJECTS) throw new Error(`framed ${count} of ${OBJECTS} objects`);
  return (1000 * count) / (performance.now() - start);
}

for (const [name, codec, header, extensions] of [
  ["draft 14 subgroup", draft14, subgroup],
  ["draft 18 subgroup", draft18, subgroup],
  ["draft 18 subgroup, one property", draft18, { ...subgroup, hasExtensions: true }, [{ type: 6n, value: 2n ** 40n }]],
  ["draft 18 fetch", draft18, { streamKind: "fetch", requestId: 0n }],
]) {
  const chunks = chunksOf(codec, header, extensions);
  const rates = Array.from({ length: ROUNDS }, () => objectsPerSecond(codec, chunks)).sort((a, b) => a - b);
  console.log(`${name}: median ${(rates[ROUNDS >> 1] / 1e6).toFixed(1)} million objects a second`);
}
