import { expect, test } from "vitest";
import { quote } from "../src/command/exit-words.js";

test("a reason quotes a crash's message, and not its stack", () => {
  const frames = Array.from({ length: 10 }, (_, line) => `    at Link.process (file:///player.js:${line}:1)`);
  expect(quote(["at last", "Error: closed", ...frames, "Node.js v20"])).toBe(
    "; its last output: at last | Error: closed | Node.js v20",
  );
});
