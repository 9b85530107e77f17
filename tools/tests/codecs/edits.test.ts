import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { messagesOf } from "./support/arbitraries.js";
import { codecOf, codecs, fromHex, runs, toHex } from "./support/drafts.js";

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
