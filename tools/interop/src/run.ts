// One cell of the table: a publisher and a subscriber, and the verdict on what the subscriber got.

import { writeFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { type ProxyEvent, type RunningProxy, startProxy } from "@moqtap/proxy";
import { eventLine, headerLine } from "@moqtap/proxy/internal";
import { Faults, TRACK } from "./faults.js";
import { forcedDraft, type Mode, type Pairing, type Scheme } from "./pairings.js";
import type { Peer, Role } from "./peer.js";
import { judgeEvents, type Outcome, sightingsIn } from "./verdict.js";

export const START_MS = 40_000;
const RECEIVE_MS = 6_000;

/** A pairing whose server is up. */
export interface Stage {
  readonly pairing: Pairing;
  readonly port: number;
  readonly certificateHash: string;
  /** An idle client. */
  client(role: Role): Peer;
  /** How the paths of its logs begin. */
  readonly logStem: string;
}

function proxyFor(
  stage: Stage,
  scheme: Scheme,
  faults: Faults | undefined,
  events: ProxyEvent[],
): Promise<RunningProxy> {
  return startProxy({
    upstream: `${scheme}://127.0.0.1:${stage.port}`,
    upstreamHash: stage.certificateHash,
    listen: "127.0.0.1:0",
    transport: "quic",
    requireDraft: forcedDraft(stage.pairing),
    hook: faults?.hook,
    onEvent: (event) => events.push(event),
  });
}

/** `scheme` is the clients'. In a bridged run the server is dialled by the other. */
export async function runCell(stage: Stage, scheme: Scheme, mode: Mode): Promise<Outcome> {
  const { pairing } = stage;
  const faults = mode === "faults" ? new Faults(pairing) : undefined;
  const expected = faults?.expected ?? TRACK;
  const events: ProxyEvent[] = [];
  const other = scheme === "moqt" ? "https" : "moqt";
  const startedAt = new Date().toISOString();
  const proxy =
    mode === "direct" ? undefined : await proxyFor(stage, mode === "bridged" ? other : scheme, faults, events);
  const peers: Peer[] = [];
  const start = (role: Role): Peer => {
    const peer = stage.client(role);
    const hash = proxy?.certificateHash ?? stage.certificateHash;
    // aiomoqt's client cannot send datagrams over WebTransport.
    const own = role === "publish" && pairing.carriage === "datagrams" ? "moqt" : scheme;
    peer.begin(`${own}://127.0.0.1:${proxy?.port ?? stage.port}/`, `${scheme}-${mode}`, hash);
    peers.unshift(peer);
    return peer;
  };

  async function judge(): Promise<string | undefined> {
    const publisher = pairing.server === "moqtransport" ? undefined : start("publish");
    if (publisher && !(await publisher.until(() => publisher.ready, START_MS))) return "the publisher got no session";
    const subscriber = start("subscribe");
    if (!(await subscriber.until(() => subscriber.ready, START_MS))) return "the subscriber got no session";
    await subscriber.until(() => subscriber.objects.length >= expected.length, RECEIVE_MS);
    await subscriber.end();
    const received = subscriber.objects.map(({ text }) => text).sort();
    if (!isDeepStrictEqual(received, expected)) {
      return `the subscriber got ${received.join(", ") || "nothing"}`;
    }
    return faults && !faults.delayWasSeenBy(subscriber) ? "the delay was not seen" : undefined;
  }

  const failure = await judge();
  for (const peer of peers) await peer.end();
  await proxy?.close();
  const stem = `${stage.logStem}_${scheme}_${mode}`;
  writeFileSync(
    `${stem}.log`,
    peers.flatMap(({ role, output }) => output.map((line) => `${role}: ${line}\n`)).join(""),
  );
  if (!proxy) return { failure };
  const header = headerLine({
    startedAt,
    upstream: `${mode === "bridged" ? other : scheme}://127.0.0.1:${stage.port}`,
  });
  writeFileSync(`${stem}.jsonl`, header + events.map(eventLine).join(""));
  return { ...(failure ? { failure } : judgeEvents(pairing, events)), violations: sightingsIn(pairing, events) };
}
