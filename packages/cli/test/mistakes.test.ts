import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { moqtap } from "./command.js";

const UPSTREAM = ["--upstream", "https://127.0.0.1:4443"];
const PROXY = ["proxy", ...UPSTREAM, "--listen", "127.0.0.1:0"];
const scratch = mkdtempSync(join(tmpdir(), "moqtap-mistakes-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function file(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

file("package.json", '{ "type": "commonjs" }');

test.each([
  ["the relay on the default listening port", ["proxy", ...UPSTREAM], "--listen 127.0.0.1:4444"],
  ["a run with no scenario", ["run", ...UPSTREAM, "--", "node", "player.js"], "Give a scenario"],
  ["a mistyped limit", [...PROXY, "--limit", "maxSession=2"], "Use one of: maxSessions,"],
  ["a limit with a unit", [...PROXY, "--limit", "maxHoldMs=60s"], "a plain number"],
  ["a limit with no value", [...PROXY, "--limit", "maxSessions"], "NAME=VALUE"],
  ["a limit with two values", [...PROXY, "--limit", "maxSessions=1=2"], "NAME=VALUE"],
  ["a draft of three digits", [...PROXY, "--require-draft", "140"], "from 7 to 99"],
  ["a directory for a hook", [...PROXY, "--hook", scratch], "is a directory"],
  ["a missing recording", ["view", join(scratch, "none.jsonl")], "there is no such file"],
  ["a hook in a CommonJS package", [...PROXY, "--hook", file("hook.js", "export default {};")], "name it .mjs"],
  [
    "a hook that imports what is not installed",
    [...PROXY, "--hook", file("hook.mjs", 'import "@moqtap/proxy";')],
    "needs no import",
  ],
])("%s is wrong usage, and the message says what to do", (_, args, advice) => {
  expect(moqtap(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(advice) });
});
