// npm run bench [-- FIGURE...]: measures this proxy beside the Rust one, for docs/contributing/performance.md.
// With --against CHECKOUT, it measures it beside that checkout's.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { quicUnavailableReason } from "@moqtap/quic";
import { against, COMPARED } from "./figures/against.js";
import { checker } from "./figures/checker.js";
import { audio, datagrams, network, run, streamPerObject, video } from "./figures/cpu.js";
import { framing } from "./figures/framing.js";
import { firstByte, latency } from "./figures/latency.js";
import { openStreams, queuedUnits } from "./figures/scaling.js";
import { simulation } from "./figures/simulation.js";
import { start } from "./figures/start.js";
import { idle, lateness } from "./figures/timing.js";
import { proxyMainOf } from "./proxy-process.js";
import { type Findings, markdownOf, measuredOn, reportOf } from "./report.js";

const FIGURES = new Map<string, () => Findings | Promise<Findings>>([
  ["lateness", lateness],
  ["idle", idle],
  ["latency", latency],
  ["first-byte", firstByte],
  ["video", video],
  ["audio", audio],
  ["datagrams", datagrams],
  ["stream-per-object", streamPerObject],
  ["run", run],
  ["network", network],
  ["open-streams", openStreams],
  ["queued-units", queuedUnits],
  ["framing", framing],
  ["checker", checker],
  ["start", start],
  ["simulation", simulation],
]);

function refuse(cause: string): never {
  console.error(cause);
  process.exit(2);
}

async function besideRust(names: readonly string[]): Promise<string> {
  const findings: Findings[] = [];
  for (const [name, measure] of FIGURES) {
    if (!names.includes(name)) continue;
    console.error(`==> ${name} (at ${Math.round(process.uptime())} s)`);
    try {
      findings.push(await measure());
    } catch (error) {
      const measured = `not measured: ${(error as Error).message}`;
      findings.push({ verdicts: [{ figure: name, target: "", measured, met: false }], tables: [] });
      process.exitCode = 1;
    }
  }
  return reportOf(findings);
}

async function besideCheckout(checkout: string, names: readonly string[]): Promise<string> {
  const program = proxyMainOf(checkout);
  if (!existsSync(program)) refuse(`There is no ${program}. Run "npm run build" in that checkout.`);
  return `${measuredOn()}\n\n${markdownOf(await against(checkout, names))}`;
}

const { values, positionals } = parseArgs({ options: { against: { type: "string" } }, allowPositionals: true });
const known = values.against === undefined ? [...FIGURES.keys()] : COMPARED;
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) refuse(`There is no figure "${unknown}". The figures are ${known.join(", ")}.`);
if (process.platform !== "linux") refuse("The benchmarks need Linux, since they read CPU time from /proc.");
const unavailable = quicUnavailableReason();
if (unavailable) refuse(unavailable);

const asked = positionals.length > 0 ? positionals : known;
console.log(await (values.against === undefined ? besideRust(asked) : besideCheckout(resolve(values.against), asked)));
