// `npm run matrix`

import { writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { loadInstalledDrafts } from "@moqtap/capability";
import { Command, Option } from "commander";
import { runInChild } from "./child.js";
import { formatGrid, formatRun } from "./grid.js";
import { runInOneDraftInstall } from "./one-draft-installs.js";
import { failuresOf, type Run, trafficFor } from "./run.js";
import { unavailableReason } from "./socket-rig.js";
import { updateCapabilitiesPage } from "./table-page.js";
import type { TransportJob } from "./transport-main.js";

type RigName = TransportJob["name"];

interface Flags {
  readonly transport?: RigName[];
  readonly draft?: string[];
  readonly oneDraftInstalls?: true;
  readonly exhaustive?: true;
  readonly json: string;
  readonly updateDocs?: true;
}

/** The slowest first, so that the processes finish together. */
const RIGS: readonly RigName[] = ["webtransport", "http3", "quic", "memory"];
const MOST_PROCESSES = 4;
const WRONG_USAGE = 2;

const installed = await loadInstalledDrafts({ from: import.meta.url });
const flags = new Command("matrix")
  .description("Holds the capability table to what the far peer receives. With no flag, it runs everything.")
  .addOption(new Option("--transport <name...>", "sweep these transports").choices(RIGS))
  .option("--one-draft-installs", "sweep in memory, in an install of each draft alone")
  .addOption(new Option("--draft <n...>", "sweep only these drafts").choices(installed.map(String)))
  .option("--exhaustive", "run every case on sockets too, which takes several times as long")
  .option("--json <file>", "where to write the results", fileURLToPath(new URL("../results.json", import.meta.url)))
  .option("--update-docs", "regenerate the table in docs/reference/capabilities.md, and sweep nothing")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : WRONG_USAGE))
  .parse()
  .opts<Flags>();

if (flags.updateDocs) await updateCapabilitiesPage();
else process.exitCode = (await sweepAll(flags)) ? 0 : 1;

/** Returns whether all is well. */
async function sweepAll({ transport, draft, oneDraftInstalls, exhaustive, json }: Flags): Promise<boolean> {
  const drafts = draft ? installed.filter((each) => draft.includes(String(each))) : installed;
  const jobs: (() => Promise<Run>)[] = [];
  const skipped: { name: string; reason: string }[] = [];
  for (const name of transport ?? (oneDraftInstalls ? [] : RIGS)) {
    const reason = name === "memory" ? undefined : unavailableReason(name);
    const job: TransportJob = { name, drafts, exhaustive: exhaustive === true };
    if (reason) skipped.push({ name, reason });
    else jobs.push(() => runInChild(new URL("transport-main.js", import.meta.url), job));
  }
  if (oneDraftInstalls || !transport) {
    // The numbered drafts stand for all that is not installed.
    const absent = installed.filter((each) => typeof each === "number").map(trafficFor);
    for (const only of drafts) {
      const traffic = typeof only === "number" ? absent : [trafficFor(only), ...absent];
      jobs.push(() => runInOneDraftInstall({ draft: only, traffic }));
    }
  }
  for (const { name, reason } of skipped) console.log(`SKIPPED  ${name}: ${reason}`);

  const runs: Run[] = [];
  const queue = jobs.values();
  const work = async (): Promise<void> => {
    for (const job of queue) {
      const finished = await job();
      runs.push(finished);
      console.log(formatRun(finished));
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), MOST_PROCESSES) }, work));

  const cells = runs.flatMap((one) => one.cells);
  for (const [title, wanted] of [
    ["Installed drafts", true],
    ["Drafts that are not installed", false],
  ] as const) {
    const some = cells.filter((cell) => cell.installed === wanted);
    if (some.length > 0) console.log(`\n${formatGrid(title, some)}`);
  }
  for (const note of new Set(runs.flatMap(({ notes }) => notes))) console.log(`Note: ${note}.`);

  // A transport that was asked for by name must run.
  const ok = runs.every((one) => failuresOf(one).length === 0) && !(transport && skipped.length > 0);
  await writeFile(json, JSON.stringify({ ok, skipped, runs }));
  const without = skipped.length > 0 ? `, without ${skipped.map(({ name }) => name).join(" and ")}` : "";
  console.log(`\nThe matrix ${ok ? "passed" : "FAILED"}${without}. Results: ${json}`);
  return ok;
}
