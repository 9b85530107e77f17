// npm run interop [-- TEXT]: runs the rows whose name, "CLIENT SERVER DRAFT CARRIAGE", contains TEXT.

import { spawnSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCertificate, loadTransport } from "@moqtap/proxy";
import { CACHE, type Installed, installPeers, type PeerName } from "./install.js";
import { modesOf, nameOf, PAIRINGS, type Pairing } from "./pairings.js";
import { Peer, type Role } from "./peer.js";
import { runCell, START_MS } from "./run.js";
import { type Cell, type Row, report, SCHEMES } from "./table.js";

/** Carries the installed peers into the private network, where no registry can be reached. */
const PEERS_VARIABLE = "MOQTAP_INTEROP_PEERS";
const PRIVATE_NETWORK = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const ROWS_AT_ONCE = 4;
const LOGS = join(CACHE, "logs");

type Peers = Record<PeerName, Installed>;

async function freePort(): Promise<number> {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  const { port } = socket.address();
  await once(socket.close(), "close");
  return port;
}

async function runRow(pairing: Pairing, peers: Peers, isolated: boolean): Promise<Row> {
  const [client, server] = [peers[pairing.client], peers[pairing.server]];
  if ("missing" in client) return { pairing, skipped: client.missing };
  if ("missing" in server) return { pairing, skipped: server.missing };
  if (pairing.server === "aiomoqt" && !isolated) {
    return { pairing, skipped: "aiomoqt listens on every interface, and unshare and ip gave no private network" };
  }
  const { cert, key, hash } = await createCertificate();
  const stem = join(LOGS, nameOf(pairing).replaceAll(" ", "_"));
  const identity = `${stem}.pem`;
  writeFileSync(identity, cert + key);
  const port = await freePort();
  const flags = { draft: `${pairing.draft}`, carriage: pairing.carriage, identity };
  const clients = new Map<Role, Peer>();
  const idleClient = (role: Role): Peer => {
    const kept = clients.get(role);
    const peer = kept && !kept.exited ? kept : new Peer(client.command, role, flags);
    clients.set(role, peer);
    return peer;
  };
  const stage = { pairing, client: idleClient, port, certificateHash: hash, logStem: stem };
  const relay = new Peer(server.command, "serve", flags);
  relay.begin(`moqt://127.0.0.1:${port}`, "any");
  try {
    if (!(await relay.until(() => relay.ready, START_MS))) {
      return { pairing, skipped: `the server did not start: ${relay.output.at(-1)}` };
    }
    const cells: Cell[] = [];
    for (const scheme of SCHEMES) {
      // In turn: an aiomoqt client closes its session when any other publisher withdraws a namespace.
      for (const mode of modesOf(pairing)) cells.push({ scheme, mode, ...(await runCell(stage, scheme, mode)) });
    }
    return { pairing, cells };
  } finally {
    await Promise.all([relay, ...clients.values()].map((peer) => peer.kill()));
    writeFileSync(`${stem}_server.log`, relay.output.join("\n"));
  }
}

async function runTable(pairings: readonly Pairing[], peers: Peers, isolated: boolean): Promise<number> {
  rmSync(LOGS, { recursive: true, force: true });
  mkdirSync(LOGS);
  const rows: Row[] = [];
  const waiting = pairings.entries();
  const work = async (): Promise<void> => {
    for (const [index, pairing] of waiting) {
      console.error(`${index + 1}/${pairings.length} ${nameOf(pairing)}`);
      rows[index] = await runRow(pairing, peers, isolated);
    }
  };
  await Promise.all(Array.from({ length: ROWS_AT_ONCE }, work));
  const { text, exitCode } = report(rows);
  console.log(text);
  console.error(`Each run's events and output are in ${LOGS}`);
  return exitCode;
}

async function main(words: readonly string[]): Promise<number> {
  const pairings = PAIRINGS.filter((pairing) => nameOf(pairing).includes(words.join(" ")));
  if (pairings.length === 0) {
    console.error(`No row has that text. The rows are:\n${PAIRINGS.map(nameOf).join("\n")}`);
    return 2;
  }
  await loadTransport("quic");
  const inherited = process.env[PEERS_VARIABLE];
  if (inherited) return runTable(pairings, JSON.parse(inherited), true);

  console.error("Installing the peers");
  const peers = installPeers();
  if (spawnSync("unshare", [...PRIVATE_NETWORK, "true"]).status !== 0) return runTable(pairings, peers, false);
  const env = { ...process.env, [PEERS_VARIABLE]: JSON.stringify(peers) };
  return spawnSync("unshare", [...PRIVATE_NETWORK, ...process.argv], { env, stdio: "inherit" }).status ?? 1;
}

process.exitCode = await main(process.argv.slice(2)).catch((error: Error) => {
  console.error(`interop: ${error.message}`);
  return 1;
});
