import { printable } from "@moqtap/dashboard";
import { toJson } from "@moqtap/recording/internal";
import { expect, test } from "vitest";

test("JSON escapes every character that the page and the terminal spell out, and loses none", () => {
  const everything = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code));
  const json = everything.map(toJson);
  expect(json.filter((text) => printable(text) !== text)).toEqual([]);
  expect(json.map((text) => JSON.parse(text))).toEqual(everything);
});

test("JSON spells out integers and bytes at any depth, and leaves its input alone", () => {
  const value = () => ({
    list: [2n ** 62n, { bytes: Buffer.from([1, 255]).subarray(1), none: null, absent: undefined }],
    date: new Date(0),
    ["__proto__"]: { id: 1n },
  });
  const given = value();
  expect(toJson(given)).toBe(
    '{"list":["4611686018427387904",{"bytes":"ff","none":null}],"date":"1970-01-01T00:00:00.000Z","__proto__":{"id":"1"}}',
  );
  expect(given).toEqual(value());
});
