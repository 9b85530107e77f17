import { expect, test } from "vitest";
import { withTimesMoved } from "../src/matching/describe.js";

test.each([
  ["left for the client at 0.10 s, and", "left for the client at 0.69 s, and"],
  ["a gap for 775 ms, from 1.00 s to 2.00 s", "a gap for 775 ms, from 1.59 s to 2.59 s"],
  ['closed with code 1: "stuck at 1.00 s" at 1.00 s', 'closed with code 1: "stuck at 1.00 s" at 1.59 s'],
  ["reported a failure at 1.00 s: stuck at 1.00 s", "reported a failure at 1.59 s: stuck at 1.00 s"],
])("a verdict's moments move to the clock of events, and a peer's words stay: %s", (text, moved) => {
  expect(withTimesMoved(text, 592)).toBe(moved);
});
