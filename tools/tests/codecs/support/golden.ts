// What the tables of golden bytes share. `ns` and `name` stand for one track.

import { describe, expect, test } from "vitest";
import { codecOf, decoded, fromHex, text, toHex } from "./drafts.js";

export const ns = "01 01 61";
export const name = "01 62";
export const trackNamespace = [text("a")];
export const trackName = text("b");
export const track = { trackNamespace, trackName };
export const none = new Uint8Array();
export const at = (group: bigint, object: bigint) => ({ group, object });
export const pairs = (values: object) => Object.entries(values).map(([type, value]) => ({ type, value }));
/** Turns a row for several drafts into one for each. */
export const each = (rows) => rows.flatMap(([drafts, ...rest]) => drafts.map((draft: number) => [draft, ...rest]));

export function checkControlBytes(golden, violations) {
  describe("control messages", () => {
    test.each(each(golden))("draft %i %s", (draft, type, hex, fields) => {
      const codec = codecOf(draft);
      expect(decoded(codec.decodeMessage(fromHex(hex)))).toEqual({ type, ...fields });
      expect(toHex(codec.encodeMessage({ type, ...fields }))).toBe(toHex(fromHex(hex)));
    });

    test.each(each(violations))("draft %i rejects %s", (draft, _what, hex, field, offset) => {
      expect(codecOf(draft).decodeMessage(fromHex(hex)).error).toMatchObject({ kind: "invalid", field, offset });
    });
  });
}
