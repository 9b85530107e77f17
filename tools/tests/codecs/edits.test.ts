import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { datagramsOf, messagesOf, streamsOf } from "./support/arbitraries.js";
import { codecOf, codecs, decoded, fromHex, join, runs, toHex } from "./support/drafts.js";
import { drain, readStream } from "./support/framing.js";
import { liteOf } from "./support/lite.js";

const few = { numRuns: Math.ceil(runs.numRuns / 3) };
const pick = (source, names) => Object.fromEntries(names.map((name) => [name, source[name]]));

/** Those of `edits` that this kind of unit has in this draft. */
function editable(codec, unit, edits) {
  const isField = ([name, value]) => {
    try {
      codec.editor.checkData(unit, { [name]: value });
      return value !== undefined;
    } catch (error) {
      if (!/is not a field|cannot be removed/.test(error.message)) throw error;
      return false;
    }
  };
  return Object.fromEntries(Object.entries(edits).filter(isField));
}

describe.each(codecs)("draft $draft", (codec) => {
  test("an edit of every field gives the message that has those values", () => {
    for (const type of codec.messages.keys()) {
      const property = fc.property(messagesOf(codec, type), messagesOf(codec, type), (sent, wanted) => {
        const { type: _, ...fields } = wanted;
        const bytes = codec.encodeMessage(sent);
        expect(toHex(codec.editor.message(type, bytes, {}))).toBe(toHex(bytes));
        // A map changes only the parts that it names, so what `wanted` lacks is removed by name.
        const removed = Object.keys(sent).filter((name) => !(name in wanted));
        const edits = { ...Object.fromEntries(removed.map((name) => [name, null])), ...fields };
        expect(toHex(codec.editor.message(type, bytes, edits))).toBe(toHex(codec.encodeMessage(wanted)));
      });
      fc.assert(property, { numRuns: Math.ceil(runs.numRuns / 12) });
    }
  });

  test("an edited header reads as the new values, and the objects behind it as before", () => {
    const streams = streamsOf(codec, "subgroup");
    const property = fc.property(streams, streams, (sent, { header: wanted }) => {
      const names = ["trackAlias", "groupId", "subgroupId", "endOfGroup", "startsAtFirstObject"];
      const edits = editable(codec, "subgroup-header", { ...pick(wanted, names), priority: wanted.priority ?? null });
      const before = readStream(codec, [sent.bytes]).read;
      const told = codec.editor.header(before.header, sent.units[0], edits);
      const after = readStream(codec, [told.bytes, ...sent.units.slice(1)]).read;
      expect(after.header).toEqual(told.header);
      expect(after.header).toMatchObject({ ...edits, priority: wanted.priority });
      const contents = ({ objects }) => objects.map((object) => pick(object, ["objectId", "extensions", "payload"]));
      expect(contents(after)).toEqual(contents(before));
    });
    fc.assert(property, few);
  });

  test.each(["subgroup", "fetch"])(
    "an edited object of a %s reads as the new values, and the others as before",
    (kind) => {
      const streams = streamsOf(codec, kind).filter(({ objects }) => objects.some(({ marker }) => !marker));
      const property = fc.property(streams, streams, fc.nat(), (sent, other, place) => {
        const { framer, frames, read } = readStream(codec, [sent.bytes], sent.options);
        const plain = read.objects.filter(({ marker }) => !marker);
        const target = plain[place % plain.length];
        const wanted = other.objects.find(({ marker }) => !marker);
        const edits = editable(codec, `${kind}-object`, {
          ...pick(wanted, kind === "fetch" ? ["payload", "status", "priority", "subgroupId"] : ["payload", "status"]),
          extensions: kind === "fetch" || sent.header.hasExtensions ? wanted.extensions : undefined,
        });
        const repair = framer.createRepair();
        const parts = frames.flatMap((frame, index) => {
          if (read.objects[index] !== target) {
            return [repair.keep(frame) ?? frame.bytes.subarray(0, frame.headerLength), read.objects[index].payload];
          }
          const { header, payload } = repair.edit(frame, edits);
          return [header, payload];
        });
        const after = readStream(codec, [join([sent.units[0], ...parts])], sent.options).read;
        const names = ["groupId", "subgroupId", "objectId", "priority", "status", "extensions", "payload"];
        const changed = { ...target, ...edits, status: wanted.status };
        expect(after.objects.map((object) => pick(object, names))).toEqual(
          read.objects.map((object) => pick(object === target ? changed : object, names)),
        );
      });
      fc.assert(property, few);
    },
  );

  test("an edited datagram reads as the new values", () => {
    const property = fc.property(datagramsOf(codec), datagramsOf(codec), (sent, wanted) => {
      // Only a payload takes a status away.
      fc.pre(sent.status === undefined || wanted.status !== undefined || wanted.payload.length > 0);
      const names = ["trackAlias", "groupId", "objectId", "status", "extensions"];
      const edits = editable(codec, "datagram", {
        ...pick(wanted, [...names, "payload", "endOfGroup"]),
        priority: wanted.priority ?? null,
      });
      const told = codec.editor.datagram(codec.encodeDatagram(sent), edits);
      const { object, payload, endOfGroup } = decoded(codec.decodeDatagram(told.bytes));
      const got = { ...pick(object, [...names, "priority"]), extensions: object.extensions() };
      expect({ ...got, payload, endOfGroup }).toEqual(pick(wanted, [...names, "priority", "payload", "endOfGroup"]));
      expect(told.object).toMatchObject(got);
    });
    fc.assert(property, few);
  });
});

test.each([
  ["a length that lies", { payloadLength: 9 }, "00 02 0207 09 616263"],
  ["one extension of two", { extensions: { 4: 1 } }, "00 04 0207 0201 03 616263"],
  ["no extension", { extensions: { 2: null } }, "00 00 03 616263"],
  ["a status that no draft has", { status: 60, payload: "", extensions: [] }, "00 00 00 3c"],
])("an object on draft 16 can be given %s", (_, edits, expected) => {
  const { framer, frames } = readStream(codecOf(16), [fromHex("15 01 05 07 80  00 02 0207 03 616263")]);
  const { header, payload = fromHex("616263") } = framer.createRepair().edit(frames[0], edits);
  expect(toHex(join([header, payload]))).toBe(expected.replaceAll(" ", ""));
});

test.each([
  [{ status: 3 }, /status.*payload/],
  [{ status: 3, payloadLength: 2 }, /status.*payload/],
])("%j is refused on an object that has a payload", (edits, why) => {
  const { framer, frames } = readStream(codecOf(16), [fromHex("14 01 05 07 80  00 03 616263")]);
  expect(() => framer.createRepair().edit(frames[0], edits)).toThrow(why);
});

test("a moq-lite group can start at another frame", () => {
  const codec = liteOf(6);
  const [{ header, bytes }] = drain(codec.createStreamFramer(), [fromHex("00 03 01 05 00")]);
  const told = codec.editor.header(header, bytes, { firstObjectId: 100 });
  expect([toHex(told.bytes), told.header.startsAtFirstObject]).toEqual(["000401054064", false]);
});

describe("on draft 14", () => {
  const { editor } = codecOf(14);
  // Request 0 in two bytes, namespace "a", track "b", priority 128, ascending, forward, LARGEST_OBJECT, no parameters.
  const subscribe = fromHex("03 000c 4000 01 0161 0162 80 01 01 02 00");
  const edited = (edits) => toHex(editor.message("SUBSCRIBE", subscribe, edits));

  test.each([
    [{ filterType: 250 }, "03 000d 4000 01 0161 0162 80 01 01 40fa 00"],
    [{ trackName: "cd", forward: 7 }, "03 000d 4000 01 0161 026364 80 01 07 02 00"],
    [{ filterType: "ABSOLUTE_START", startLocation: { group: 9 } }, "03 000e 4000 01 0161 0162 80 01 01 03 0900 00"],
    [{ trackNamespace: [] }, "03 000a 4000 00 0162 80 01 01 02 00"],
    [{ requestId: { add: 3 } }, "03 000b 03 01 0161 0162 80 01 01 02 00"],
    [{ type: 0x3f }, "3f 000c 4000 01 0161 0162 80 01 01 02 00"],
  ])("%j leaves every other byte as sent", (edits, expected) => {
    expect(edited(edits)).toBe(expected.replaceAll(" ", ""));
  });

  test.each([
    [{ requestId: { add: -1 } }, /requestId/],
    [{ subscriberPriority: 256 }, /subscriberPriority/],
    [{ trackName: null }, /not optional/],
    [{ endGroup: 3 }, /only when filterType/],
  ])("%j cannot be written", (edits, why) => {
    expect(() => edited(edits)).toThrow(why);
  });
});
