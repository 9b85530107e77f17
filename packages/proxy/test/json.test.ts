import { printable } from "@moqtap/dashboard";
import { toJson } from "@moqtap/recording/internal";
import { expect, test } from "vitest";

test("JSON escapes every character that the page and the terminal spell out, and loses none", () => {
  const everything = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code));
  const json = everything.map(toJson);
  expect(json.filter((text) => printable(text) !== text)).toEqual([]);
  expect(json.map((text) => JSON.parse(text))).toEqual(everything);
});
