// Runs every check between a WebTransport client and a server: directly and through the proxy, with each as the sender.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCertificate, type ProxyEvent, startProxy } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import { commandOf, LOGS, type PeerName, type Peers, whyMissing } from "../install.js";
import { Peer } from "../peer.js";
import { START_MS } from "../run.js";
import type { Outcome } from "../verdict.js";
import { type Ability, CHECKS, type Check, CLOSE_CHECK, OFFER } from "./checks.js";
import { distantPath } from "./distant-path.js";
import { Endpoint } from "./endpoint.js";

type Side = Endpoint["side"];

export const ROUTES = ["direct", "proxied"] as const;
const BOTH: readonly Side[] = ["client", "server"];

export interface Pair {
  readonly title: string;
  readonly client: PeerName;
  readonly server: PeerName;
  /** Who can be the sender in a check that needs something. */
  readonly senders: Partial<Record<Ability, readonly Side[]>>;
}

const GO = { client: "webtransport-go", server: "webtransport-go" } as const;
const GO_SENDERS: Pair["senders"] = { stop: BOTH, acknowledgements: BOTH, "reliable-reset": BOTH, goaway: ["server"] };
/** Firefox sends no STOP_SENDING when a page cancels a stream, and does not tell what has been acknowledged. */
const FIREFOX_SENDERS: Pair["senders"] = { stop: ["client"], acknowledgements: ["server"], goaway: ["server"] };

export const PAIRS: readonly Pair[] = [
  { title: "Go", ...GO, senders: GO_SENDERS },
  { title: "Go with credit", ...GO, senders: { ...GO_SENDERS, credit: BOTH } },
  { title: "Firefox", ...GO, client: "firefox", senders: FIREFOX_SENDERS },
];

export function nameOfPair({ client, server, senders }: Pair): string {
  return `${client} ${server}${senders.credit ? " credit" : ""}`;
}

/** `outcomes` are by "CHECK ROUTE". */
export type Column = { readonly pair: Pair } & (
  | { readonly outcomes: ReadonlyMap<string, Outcome> }
  | { readonly skipped: string }
);

interface Stage {
  readonly client: Peer;
  readonly server: Peer;
  readonly port: number;
  readonly goawayPort: number;
  readonly hash: string;
  readonly log: string[];
}

let sessions = 0;

/** Returns what went wrong, if anything did. */
async function runOnce(stage: Stage, check: Check, proxied: boolean, sender: Side): Promise<string | undefined> {
  const session = `/room?run=${++sessions}`;
  const client = new Endpoint(stage.client, "client", session);
  const server = new Endpoint(stage.server, "server", session);
  const events: ProxyEvent[] = [];
  const paths: { close(): void }[] = [];
  const reach = async (port: number, receiver: Side): Promise<number> => {
    if (!check.distant || receiver === sender) return port;
    const path = await distantPath(port);
    paths.push(path);
    return path.port;
  };

  const serverPort = await reach(check.needs === "goaway" ? stage.goawayPort : stage.port, "server");
  const options = { upstream: `https://127.0.0.1:${serverPort}`, upstreamHash: stage.hash, listen: "127.0.0.1:0" };
  const onEvent = (event: ProxyEvent): number => events.push(event);
  const proxy = proxied ? await startProxy({ ...options, transport: "quic", onEvent }) : undefined;
  const url = `https://127.0.0.1:${await reach(proxy?.port ?? serverPort, "client")}${session}`;
  try {
    client.tell({ do: "dial", url, hash: proxy?.certificateHash ?? stage.hash, protocols: OFFER });
    for (const end of [client, server]) await end.next("open");
    await (sender === "client" ? check.run(client, server) : check.run(server, client));
    return undefined;
  } catch (error) {
    return (error as Error).message;
  } finally {
    for (const end of [client, server]) end.tell({ do: "close", code: 0, reason: "" });
    await proxy?.close();
    for (const path of paths) path.close();
    stage.log.push(`${session}: ${check.name}, from the ${sender}`, ...events.map(toJson));
  }
}

async function runChecks(stage: Stage, { client, senders }: Pair): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  for (const check of CHECKS) {
    for (const route of ROUTES) {
      // Firefox and webtransport-go each lose the other's close now and then, so that run would prove nothing.
      if (client === "firefox" && check.name === CLOSE_CHECK && route === "direct") continue;
      for (const sender of (check.needs ? senders[check.needs] : BOTH) ?? []) {
        const failure = await runOnce(stage, check, route === "proxied", sender);
        outcomes.set(`${check.name} ${route}`, { failure });
        if (failure) break;
      }
    }
  }
  return outcomes;
}

export async function runPair(pair: Pair, peers: Peers): Promise<Column> {
  const missing = whyMissing(peers, [pair.client, pair.server]);
  if (missing) return { pair, skipped: missing };
  const { cert, key, hash } = await createCertificate();
  const stem = join(LOGS, nameOfPair(pair).replaceAll(" ", "_"));
  writeFileSync(`${stem}.pem`, cert + key);
  const flags = { identity: `${stem}.pem`, credit: `${Boolean(pair.senders.credit)}` };
  const client = new Peer(commandOf(peers, pair.client), "dial", flags);
  const server = new Peer(commandOf(peers, pair.server), "serve", flags);
  const log: string[] = [];
  try {
    const starting = [new Endpoint(server, "server", ""), new Endpoint(client, "client", "")];
    const ready = await Promise.all(starting.map((end) => end.next("ready", 1, START_MS))).catch(
      (error: Error) => error,
    );
    if (ready instanceof Error) return { pair, skipped: `${nameOfPair(pair)} did not start: ${ready.message}` };
    const { port = 0, goawayPort = 0 } = ready[0]?.[0] ?? {};
    return { pair, outcomes: await runChecks({ client, server, port, goawayPort, hash, log }, pair) };
  } finally {
    await Promise.all([client.kill(), server.kill()]);
    const output = [client, server].flatMap(({ role, output }) => output.map((line) => `${role}: ${line}`));
    writeFileSync(`${stem}.log`, [...log, ...output].join("\n"));
  }
}
