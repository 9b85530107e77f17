import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chunkSizes, damaged, streamsOf } from "./support/arbitraries.js";
import { codecs, join, runs } from "./support/drafts.js";
import { cut, drain, readStream } from "./support/framing.js";

/** What a receiver learns of an object, however it was encoded. */
function meaning({ groupId, subgroupId, objectId, priority, status, marker, extensions = [], payload = [] }) {
  return { groupId, subgroupId, objectId, priority, status, marker, extensions, payload: [...payload] };
}

describe.each(codecs)("draft $draft", (codec) => {
  describe.each(["subgroup", "fetch"])("%s stream", (kind) => {
    const streams = streamsOf(codec, kind);

    test("reads back as it was written, under any chunking", () => {
      const property = fc.property(streams, chunkSizes, ({ bytes, header, objects, options }, sizes) => {
        expect(codec.uniStreamKind(bytes)).toBe(kind);
        const { read } = readStream(codec, cut(bytes, sizes), options);
        expect(read).toMatchObject({ header, violations: [], error: undefined });
        expect(read.objects.map(meaning)).toEqual(objects.map(meaning));
        expect(read.objects.map((object) => object.indexInStream)).toEqual([...objects.keys()]);
        expect(Buffer.compare(read.bytes, bytes)).toBe(0);
      });
      fc.assert(property, runs);
    });

    test("may end between units and nowhere else", () => {
      const property = fc.property(streams, ({ units, options }) => {
        const framer = codec.createStreamFramer(options);
        framer.groupOrder = options.groupOrder ?? "ascending";
        const seen = cut(join(units), [1]).map((byte) => drain(framer, [byte]) && (framer.unfinished()?.kind ?? "|"));
        expect(seen.join("")).toBe(units.map((unit) => `${"incomplete".repeat(unit.length - 1)}|`).join(""));
      });
      fc.assert(property, runs);
    });

    test("gives views of a chunk that holds whole objects", () => {
      const property = fc.property(streams, ({ bytes, units, options }) => {
        const { frames } = readStream(codec, [bytes], options);
        expect(frames.map((frame) => frame.bytes.buffer === bytes.buffer && frame.bytes.length)).toEqual(
          units.slice(1).map((unit) => unit.length),
        );
      });
      fc.assert(property, { numRuns: 10 });
    });

    test("reads arbitrary bytes alike under any chunking, loses none, and can repair what it framed", () => {
      const inputs = damaged(streams.map(({ bytes }) => bytes));
      const property = fc.property(inputs, chunkSizes, (bytes, sizes) => {
        const { read, framer, frames } = readStream(codec, [bytes], { maxHeaderBytes: 80 });
        expect(Buffer.compare(read.bytes, bytes)).toBe(0);
        expect(readStream(codec, cut(bytes, sizes), { maxHeaderBytes: 80 }).read).toEqual(read);
        const repair = read.header && framer.createRepair();
        for (const [index, frame] of frames.entries()) {
          if (sizes[index % sizes.length] % 2) repair.drop(frame);
          else expect(repair.keep(frame)?.length).not.toBe(0);
        }
      });
      fc.assert(property, runs);
    });

    test("after any drops and resizes, survivors keep their fields, and only misread headers change", () => {
      const fates = fc.array(
        fc.oneof(fc.constantFrom("drop", "keep"), fc.constant("keep"), fc.constantFrom("drop", 0, 300)),
        {
          minLength: 16,
          maxLength: 16,
        },
      );
      const property = fc.property(streams, fates, ({ bytes, units, options }, chosen) => {
        const { read, framer, frames } = readStream(codec, [bytes], options);
        const repair = framer.createRepair();
        const received = (parts: Uint8Array[]) => readStream(codec, parts, options).read.objects.map(meaning);
        const sent = [units[0]];
        const survivors = [];
        for (const [index, frame] of frames.entries()) {
          const object = meaning(read.objects[index]);
          // The first object of this mode names the subgroup, so the proxy refuses to drop it.
          const fate = index === 0 && read.header.subgroupIdMode === 1 ? "keep" : chosen[index];
          if (fate === "drop") {
            repair.drop(frame);
          } else if (fate === "keep" || object.marker || object.status !== undefined) {
            const { owed } = repair;
            const header = repair.keep(frame);
            const followsDatagram = survivors.findLast(({ marker }) => !marker)?.subgroupId === undefined;
            if (header) expect(owed).toBe(true);
            if (header && !(followsDatagram && [1, 2].includes(frame.object.serializationFlags & 0x43))) {
              expect(received([...sent, frame.bytes])).not.toEqual([...survivors, object]);
            }
            sent.push(header ? join([header, frame.bytes.subarray(frame.headerLength)]) : frame.bytes);
            const { groupEnds } = codec.definition.fetch;
            const endsEmptyGroup = groupEnds?.markers[object.marker] && survivors.at(-1)?.groupId !== object.groupId;
            survivors.push(endsEmptyGroup ? { ...object, marker: "END_OF_NON_EXISTENT_RANGE" } : object);
          } else {
            const payload = new Uint8Array(fate).fill(7);
            sent.push(repair.keep(frame, fate) ?? frame.bytes.subarray(0, frame.headerLength), payload);
            const hasStatus = fate === 0 && (kind === "subgroup" || codec.definition.fetch.status);
            survivors.push({ ...object, payload: [...payload], status: hasStatus ? 0n : undefined });
          }
        }
        expect(received(sent)).toEqual(survivors);
      });
      fc.assert(property, runs);
    });
  });

  test("a huge payload length allocates nothing, and its bytes stream through", () => {
    const writer = codec.createStreamWriter({ streamKind: "subgroup", trackAlias: 1n, groupId: 2n, priority: 3 });
    const beforeLength = writer.encode({ objectId: 0n, payload: Uint8Array.of(9) }).subarray(0, -2);
    const chunk = new Uint8Array(1000);
    const start = join([writer.header, beforeLength, codec.traits.varint.encode(2 ** 50)]);
    const [, object, payload] = drain(codec.createStreamFramer(), [start, chunk]);
    expect(object).toMatchObject({ kind: "object", remaining: 2 ** 50 });
    expect(payload).toMatchObject({ kind: "payload", remaining: 2 ** 50 - 1000 });
    expect(payload.bytes.buffer).toBe(chunk.buffer);
  });
});
