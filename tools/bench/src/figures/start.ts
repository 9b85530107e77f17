// From spawning `moqtap proxy` to its line that it is listening, and from spawning `moqtap run` to its command.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { cliOf, SCENARIO } from "../proxy-process.js";
import { atMost, type Findings } from "../report.js";
import { scratch } from "../scratch.js";
import { digits, median, spreadOf } from "../stats.js";

const ROUNDS = 9;
/** The relay is not dialled until a client comes. */
const PROXY = ["proxy", "--upstream", "moqt://127.0.0.1:4433", "--listen", "127.0.0.1:0"];
const RUN = [cliOf(), "run", ...SCENARIO, ...PROXY.slice(1), "--quiet", "--", "sh", "-c", "echo started >&2"];

async function bareNodeMs(): Promise<number> {
  const start = performance.now();
  await once(spawn(process.execPath, ["-e", ""]), "exit");
  return performance.now() - start;
}

export async function listeningMs(cache: string, checkout?: string): Promise<number> {
  const env = { ...process.env, MOQTAP_CACHE_DIR: join(scratch, cache) };
  const start = performance.now();
  const child = spawn(process.execPath, [cliOf(checkout), ...PROXY], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  const elapsed = performance.now() - start;
  child.kill();
  await exited;
  if (!String(line).startsWith("Listening")) throw new Error("the proxy did not start");
  return elapsed;
}

async function commandStartedMs(cache: string): Promise<number> {
  const env = { ...process.env, MOQTAP_CACHE_DIR: join(scratch, cache) };
  const start = performance.now();
  const child = spawn(process.execPath, RUN, { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(child.stderr, "data"), exited]);
  const elapsed = performance.now() - start;
  await exited;
  if (!String(line).startsWith("started")) throw new Error(`the command did not start: ${line}`);
  return elapsed;
}

export async function start(): Promise<Findings> {
  const [bare, kept, first, run]: [number[], number[], number[], number[]] = [[], [], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    bare.push(await bareNodeMs());
    first.push(await listeningMs(`cache-${round}`));
    kept.push(await listeningMs(`cache-${round}`));
    run.push(await commandStartedMs(`cache-${round}`));
  }
  const limit = Math.round(3 * median(bare) + 150);
  const heading = [
    '`node -e ""`',
    "`moqtap proxy`",
    "Its first start, which makes a certificate",
    "`moqtap run`, to its command",
  ];
  const added = spreadOf(run.map((ms) => ms - median(bare)));
  return {
    verdicts: [
      atMost("Start to listening; the target is 3 × Node's start + 150 ms", spreadOf(kept), limit, " ms"),
      atMost("From `run` to its command, beyond Node's start", added, 250, " ms"),
    ],
    tables: [
      { title: "Start, in ms", rows: [heading, [bare, kept, first, run].map((times) => digits(median(times)))] },
    ],
  };
}
