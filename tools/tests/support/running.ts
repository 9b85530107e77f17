// `moqtap run` between a relay and a player that are processes of their own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { scratch } from "./rig.js";
import { moqtap, route } from "./watching.js";

const fixture = (name: string): string => join(import.meta.dirname, "../e2e/fixtures", name);

export const LOSE = "rules: [{ name: lose, on: object, match: { groupIndex: 3, object: 0 }, do: drop }]\n";

export const player = (habit = "sound"): string[] => [process.execPath, fixture("player.mjs"), route.transport, habit];
export const script = (code: string): string[] => [process.execPath, "-e", code];
export const newPath = (name: string): string => join(mkdtempSync(join(scratch, "run-")), name);

export function scenarioFile(content: string, name = "s.yaml"): string {
  const path = newPath(name);
  writeFileSync(path, content);
  return path;
}

/** Starts a relay, and returns the flags that name it. */
export async function relayProcess(fate = "lives"): Promise<string[]> {
  const child = spawn(process.execPath, [fixture("relay.mjs"), route.transport, fate], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [port] = await once(createInterface(child.stdout), "line");
  const url = `${route.relay === "quic" ? "moqt" : "https"}://127.0.0.1:${port}/live?jwt=SECRET-token`;
  return ["--upstream", url, "--insecure", "--transport", route.transport];
}

/** The exit code and the output, with the fields of the last JSON line. */
export async function judged(words: string[], command: string[]): Promise<Record<string, unknown>> {
  const result = await moqtap("run", ...words, "--json", "--quiet", "--", ...command).exited;
  return { ...result, ...JSON.parse(result.stdout.split("\n").at(-1) || "{}") };
}
