import fc from "fast-check";

/** Up to twelve objects with rising IDs, some above 2^53. */
export const objects = fc
  .array(
    fc.record({
      gap: fc.oneof({ arbitrary: fc.bigInt(0n, 70n), weight: 9 }, { arbitrary: fc.constant(2n ** 54n), weight: 1 }),
      payload: fc.uint8Array({ minLength: 1, maxLength: 200, size: "max" }),
    }),
    { maxLength: 12 },
  )
  .map((list) => {
    let previous = -1n;
    return list.map(({ gap, payload }) => {
      previous += gap + 1n;
      return { objectId: previous, payload };
    });
  });

/** Chunk sizes, used in rotation. */
export const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 900 })), {
  minLength: 1,
  maxLength: 5,
});

export function chunked(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.slice(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

export const RUNS = { numRuns: Number(process.env.MOQTAP_FUZZ_RUNS ?? 200) };
