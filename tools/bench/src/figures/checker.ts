// What the conformance checker costs for each object, and what it keeps of a session that goes on and on.

import "@moqtap/draft-18";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Checker } from "@moqtap/conformance";
import { Engine, type ProxyEvent } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { type Delivery, Publisher, Subscriber } from "@moqtap/peers";
import { atMost, type Findings } from "../report.js";
import { digits, spreadOf } from "../stats.js";

const OBJECTS = 20_000;
const PER_GROUP = 50;
const ROUNDS = 21;
const LONG_SESSION = 2_000_000;
const DELIVERIES: readonly [string, Delivery][] = [
  ["A stream per group", "stream-per-group"],
  ["Datagrams", "datagram"],
  ["A stream per object", "stream-per-object"],
];

async function eventsOf(delivery: Delivery): Promise<ProxyEvent[]> {
  const clock = new VirtualClock();
  const events: ProxyEvent[] = [];
  const engine = new Engine({ clock, onEvent: (event): void => void events.push(event) });
  const [front, back] = [connectedPair({ clock, protocol: "moqt-18" }), connectedPair({ clock, protocol: "moqt-18" })];
  engine.startSession({ client: front.server, relay: back.client });
  const track = new Publisher(back.server, { role: "server", keep: false }).track("live", "audio");
  new Subscriber(front.client, { role: "client", keep: false }).subscribe("live", "audio");
  await clock.advance(1);
  const feed = await track.subscribed();
  for (let index = 0; index < OBJECTS; index++) {
    void feed.send({ groupId: Math.floor(index / PER_GROUP), objectId: index % PER_GROUP, payload: "sound" }, delivery);
    if (index % 10 === 9) await clock.advance(200);
  }
  const seen = events.filter(({ type }) => type === "Object" || type === "Datagram").length;
  if (seen !== OBJECTS) throw new Error(`${seen} of ${OBJECTS} objects passed`);
  return events;
}

function newChecker(): Checker {
  return new Checker({
    onViolation: ({ text }): void => {
      throw new Error(text);
    },
  });
}

function nanosecondsPerObject(events: readonly ProxyEvent[]): number {
  const checker = newChecker();
  const start = performance.now();
  for (const event of events) checker.observe(event);
  return ((performance.now() - start) * 1e6) / OBJECTS;
}

/** All objects are in one group or, at the other extreme, each has a group and an alias of its own. */
function megabytesKept(events: readonly ProxyEvent[], spread: boolean): number {
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  const at = events.findIndex(({ type }) => type === "Datagram");
  const model = events[at] as Extract<ProxyEvent, { type: "Datagram" }>;
  collect();
  const before = process.memoryUsage().heapUsed;
  const checker = newChecker();
  for (const event of events.slice(0, at)) checker.observe(event);
  for (let index = 0; index < LONG_SESSION; index++) {
    const id = BigInt(index);
    checker.observe({ ...model, ...(spread ? { groupId: id, trackAlias: id } : { objectId: id }) });
  }
  collect();
  const kept = process.memoryUsage().heapUsed - before;
  if (checker.coverage().notJudged.length === 0) throw new Error("it forgot nothing, or did not say so");
  return kept / 1e6;
}

export async function checker(): Promise<Findings> {
  const sessions: ProxyEvent[][] = [];
  for (const [, delivery] of DELIVERIES) sessions.push(await eventsOf(delivery));
  const costs = sessions.map((events) => spreadOf(Array.from({ length: ROUNDS }, () => nanosecondsPerObject(events))));
  const kept = Math.max(...[false, true].map((spread) => megabytesKept(sessions[1] ?? [], spread)));
  const rows = [DELIVERIES.map(([name]) => name), costs.map(({ value }) => digits(value))];
  return {
    verdicts: [
      atMost("Checking an object in a stream per group", costs[0] ?? spreadOf([]), 1000, " ns"),
      atMost("The checker's heap after 2 million objects", spreadOf([kept]), 32, " MB"),
    ],
    tables: [{ title: "The conformance checker, in ns per object", rows }],
  };
}
