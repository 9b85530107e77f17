// `npm run soak -- [case ...] [--scale 0.1] [--kind quic] [--mode bare] [--list]`

import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { quicUnavailableReason } from "@moqtap/quic";
import { type Case, transportOf, type Variant } from "./case.js";
import { CASES } from "./cases/index.js";

interface Job {
  readonly chosen: Case;
  readonly variant: Variant;
}

interface Plan {
  readonly jobs: Job[];
  readonly scale: number;
  readonly list: boolean;
}

const KILL_AFTER_MS = 5000;

function readPlan(): Plan {
  const text = { type: "string" } as const;
  const { values, positionals: names } = parseArgs({
    allowPositionals: true,
    options: { scale: text, kind: text, mode: text, list: { type: "boolean" } },
  });
  const scale = Number(values.scale ?? 1);
  if (!(scale > 0 && scale <= 1)) throw new Error(`--scale must be above 0 and at most 1, not ${values.scale}.`);
  const known = CASES.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`There is no case "${unknown}". There are: ${known.join(", ")}.`);
  const jobs = CASES.filter(({ name }) => names.length === 0 || names.includes(name))
    .flatMap((chosen) => chosen.variants.map((variant) => ({ chosen, variant })))
    .filter(({ variant: { kind, mode } }) => (values.kind ?? kind) === kind && (values.mode ?? mode) === mode);
  if (jobs.length === 0) throw new Error("No case runs with that --kind and --mode.");
  const needsQuic = !values.list && jobs.some(({ variant }) => transportOf(variant.kind) === "quic");
  const unavailable = needsQuic && quicUnavailableReason();
  if (unavailable) throw new Error(unavailable);
  return { jobs, scale, list: values.list === true };
}

/** Prints the job's line, and returns whether it passed. */
async function runJob({ chosen, variant }: Job, scale: number): Promise<boolean> {
  const { name, capSeconds, criterion } = chosen;
  const started = performance.now();
  const figures: string[] = [];
  const child = fork(new URL("case-main.js", import.meta.url), [JSON.stringify({ name, variant, scale })]);
  child.on("message", (figure: string) => figure && figures.push(figure));
  const cap = setTimeout(() => {
    figures.push(`not done in ${capSeconds} s`);
    child.kill();
    setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS).unref();
  }, capSeconds * 1000);
  const [code] = await once(child, "close");
  clearTimeout(cap);
  const seconds = `${((performance.now() - started) / 1000).toFixed(0)} s`.padStart(5);
  const title = `${name.padEnd(15)} ${variant.kind.padEnd(12)} ${variant.mode.padEnd(8)}`;
  console.log(`${code === 0 ? "pass" : "FAIL"}  ${title} ${seconds}  ${figures.join("; ")}`);
  if (code !== 0) console.log(`      wanted: ${criterion}`);
  return code === 0;
}

async function soak({ jobs, scale }: Plan): Promise<boolean> {
  const cache = mkdtempSync(join(tmpdir(), "moqtap-soak-"));
  process.env.MOQTAP_CACHE_DIR = cache;
  process.on("exit", () => rmSync(cache, { recursive: true, force: true }));
  console.log("Memory is the proxy's own process, after forced GC. held = heap + external; peakRss includes garbage.");
  const waiting = jobs.filter(({ chosen }) => chosen.waits).map((job) => runJob(job, scale));
  const verdicts: boolean[] = [];
  for (const job of jobs) if (!job.chosen.waits) verdicts.push(await runJob(job, scale));
  verdicts.push(...(await Promise.all(waiting)));
  console.log(`${verdicts.filter(Boolean).length} of ${verdicts.length} passed, at scale ${scale}.`);
  return verdicts.every(Boolean);
}

try {
  const plan = readPlan();
  if (plan.list) {
    for (const { name, criterion, capSeconds } of new Set(plan.jobs.map(({ chosen }) => chosen))) {
      console.log(`${name} (${capSeconds} s at most): ${criterion}`);
    }
  } else if (!(await soak(plan))) {
    process.exitCode = 1;
  }
} catch (error) {
  console.error(`soak: ${(error as Error).message}`);
  process.exitCode = 2;
}
