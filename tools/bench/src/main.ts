// npm run bench [-- FIGURE...]: measures this proxy beside the Rust one, for docs/contributing/performance.md.

import { quicUnavailableReason } from "@moqtap/quic";
import { checker } from "./figures/checker.js";
import { audio, datagrams, network, run, streamPerObject, video } from "./figures/cpu.js";
import { framing } from "./figures/framing.js";
import { firstByte, latency } from "./figures/latency.js";
import { openStreams, queuedUnits } from "./figures/scaling.js";
import { simulation } from "./figures/simulation.js";
import { start } from "./figures/start.js";
import { idle, lateness } from "./figures/timing.js";
import { type Findings, reportOf } from "./report.js";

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

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !FIGURES.has(name));
if (unknown) refuse(`There is no figure "${unknown}". The figures are ${[...FIGURES.keys()].join(", ")}.`);
if (process.platform !== "linux") refuse("The benchmarks need Linux, since they read CPU time from /proc.");
const unavailable = quicUnavailableReason();
if (unavailable) refuse(unavailable);

const findings: Findings[] = [];
for (const [name, measure] of FIGURES) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.error(`==> ${name} (at ${Math.round(process.uptime())} s)`);
  try {
    findings.push(await measure());
  } catch (error) {
    const measured = `not measured: ${(error as Error).message}`;
    findings.push({ verdicts: [{ figure: name, target: "", measured, met: false }], tables: [] });
    process.exitCode = 1;
  }
}
console.log(reportOf(findings));
