import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const BIN = join(import.meta.dirname, "../bin/moqtap.js");

/** Runs the built command to its end. */
export function moqtap(args, input = "") {
  const env = { ...process.env, MOQTAP_CACHE_DIR: join(tmpdir(), "moqtap-test-cache") };
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], { input, env, encoding: "utf8" });
  return {
    status,
    stdout,
    stderr,
    json: () =>
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
  };
}
