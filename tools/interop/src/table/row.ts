// One row of the MoQT table: a server, and each run against it.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCertificate } from "@moqtap/proxy";
import { freePort } from "../free-port.js";
import { commandOf, LOGS, type Peers, whyMissing } from "../install.js";
import { modesOf, nameOf, type Pairing, publisherOf, schemesOf } from "../pairings.js";
import { Peer, type Role } from "../peer.js";
import { runCell, START_MS } from "../run.js";
import type { Cell, Row } from "./table.js";

export async function runRow(pairing: Pairing, peers: Peers, isolated: boolean): Promise<Row> {
  const missing = whyMissing(peers, [pairing.client, pairing.server]);
  if (missing) return { pairing, skipped: missing };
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
    const name = role === "publish" ? publisherOf(pairing) : pairing.client;
    const peer = kept && !kept.exited ? kept : new Peer(commandOf(peers, name), role, flags);
    clients.set(role, peer);
    return peer;
  };
  const stage = { pairing, client: idleClient, port, certificateHash: hash, logStem: stem };
  const relay = new Peer(commandOf(peers, pairing.server), "serve", flags);
  relay.begin(`moqt://127.0.0.1:${port}`, "any", hash);
  try {
    if (!(await relay.until(() => relay.ready, START_MS))) {
      return { pairing, skipped: `the server did not start: ${relay.output.at(-1)}` };
    }
    const cells: Cell[] = [];
    for (const scheme of schemesOf(pairing)) {
      // In turn: an aiomoqt client closes its session when any other publisher withdraws a namespace.
      for (const mode of modesOf(pairing)) cells.push({ scheme, mode, ...(await runCell(stage, scheme, mode)) });
    }
    return { pairing, cells };
  } finally {
    await Promise.all([relay, ...clients.values()].map((peer) => peer.kill()));
    writeFileSync(`${stem}_server.log`, relay.output.join("\n"));
  }
}
