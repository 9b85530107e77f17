// npm run interop [-- TEXT]: runs the MoQT rows, WebTransport pairs and video checks whose name contains TEXT.

import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { loadTransport } from "@moqtap/proxy";
import { installPeers, LOGS, type Peers } from "./install.js";
import { nameOf, PAIRINGS, type Pairing } from "./pairings.js";
import { runRow } from "./table/row.js";
import { report } from "./table/table.js";
import { nameOfCheck, VIDEO_CHECKS, type VideoCheck } from "./video/checks.js";
import { runVideoRow } from "./video/rows.js";
import { nameOfPair, PAIRS, type Pair, runPair } from "./webtransport/pairs.js";

/** Carries the installed peers into the private network, where no registry can be reached. */
const PEERS_VARIABLE = "MOQTAP_INTEROP_PEERS";
const PRIVATE_NETWORK = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const ROWS_AT_ONCE = 4;

async function runEach<Job, Result>(
  jobs: readonly Job[],
  atOnce: number,
  name: (job: Job) => string,
  run: (job: Job) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const waiting = jobs.entries();
  const work = async (): Promise<void> => {
    for (const [index, job] of waiting) {
      console.error(`${index + 1}/${jobs.length} ${name(job)}`);
      results[index] = await run(job);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return results;
}

interface Chosen {
  readonly pairings: readonly Pairing[];
  readonly pairs: readonly Pair[];
  readonly checks: readonly VideoCheck[];
}

async function runAll({ pairings, pairs, checks }: Chosen, peers: Peers, isolated: boolean): Promise<number> {
  rmSync(LOGS, { recursive: true, force: true });
  mkdirSync(LOGS, { recursive: true });
  const rows = await runEach(pairings, ROWS_AT_ONCE, nameOf, (pairing) => runRow(pairing, peers, isolated));
  // One at a time: these move more data, and a starved socket loses datagrams.
  const columns = await runEach(pairs, 1, nameOfPair, (pair) => runPair(pair, peers));
  const video = await runEach(checks, 1, nameOfCheck, (check) => runVideoRow(check, peers));
  const { text, exitCode } = report(rows, columns, video);
  console.log(text);
  console.error(`Each run's events and output are in ${LOGS}`);
  return exitCode;
}

async function main(text: string): Promise<number> {
  const pairings = PAIRINGS.filter((pairing) => nameOf(pairing).includes(text));
  const pairs = PAIRS.filter((pair) => nameOfPair(pair).includes(text));
  const checks = VIDEO_CHECKS.filter((check) => nameOfCheck(check).includes(text));
  const chosen = { pairings, pairs, checks };
  if (pairings.length + pairs.length + checks.length === 0) {
    const names = [...PAIRINGS.map(nameOf), ...PAIRS.map(nameOfPair), ...VIDEO_CHECKS.map(nameOfCheck)];
    console.error(`No name has that text. The names are:\n${names.join("\n")}`);
    return 2;
  }
  await loadTransport("quic");
  const inherited = process.env[PEERS_VARIABLE];
  if (inherited) return runAll(chosen, JSON.parse(inherited), true);

  console.error("Installing the peers");
  const names = [...pairings, ...pairs].flatMap(({ client, server }) => [client, server]);
  const peers = installPeers(checks.length > 0 ? [...names, "video"] : names);
  if (spawnSync("unshare", [...PRIVATE_NETWORK, "true"]).status !== 0) return runAll(chosen, peers, false);
  const env = { ...process.env, [PEERS_VARIABLE]: JSON.stringify(peers) };
  return spawnSync("unshare", [...PRIVATE_NETWORK, ...process.argv], { env, stdio: "inherit" }).status ?? 1;
}

process.exitCode = await main(process.argv.slice(2).join(" ")).catch((error: Error) => {
  console.error(`interop: ${error.message}`);
  return 1;
});
