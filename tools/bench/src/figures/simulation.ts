// Ten simulated seconds of video and audio, through a scenario, to a subscriber.

import "@moqtap/draft-16";
import { isDeepStrictEqual } from "node:util";
import { type ClientContext, type Simulation, simulate, type UpstreamSession } from "@moqtap/explore";
import { Publisher, Subscriber } from "@moqtap/peers";
import { atMost, type Findings } from "../report.js";
import { digits, median, spreadOf } from "../stats.js";

const SESSION_MS = 10_000;
const WARM_UP = 10;
const ROUNDS = 21;
const TRACKS = [
  { name: "video", perSecond: 30, bytes: 8000 },
  { name: "audio", perSecond: 50, bytes: 100 },
];
const OBJECTS = TRACKS.reduce((sum, { perSecond }) => sum + (perSecond * SESSION_MS) / 1000, 0);
const SCENARIO = {
  rules: [{ name: "lose", on: "object", probability: "2%", do: "drop" }],
  expect: [{ keepsPlaying: "client", after: "lose", for: "2s" }],
};

async function upstream({ connection, clock }: UpstreamSession): Promise<void> {
  const publisher = new Publisher(connection, { role: "server", keep: false });
  const send = async ({ name, perSecond, bytes }: (typeof TRACKS)[number]): Promise<void> => {
    const feed = await publisher.track("live", name).subscribed();
    const [start, payload] = [clock.now(), new Uint8Array(bytes)];
    const next = (frame: number): void => {
      void feed.send({ groupId: Math.floor(frame / perSecond), objectId: frame % perSecond, payload });
      const dueMs = (1000 * (frame + 1)) / perSecond;
      if (dueMs < SESSION_MS) clock.at(start + dueMs, () => next(frame + 1));
    };
    next(0);
  };
  await Promise.all(TRACKS.map(send));
}

async function client({ dial, report }: ClientContext): Promise<void> {
  const subscriber = new Subscriber(await dial(), { role: "client" });
  await Promise.all(TRACKS.map(({ name }) => subscriber.subscribe("live", name).accepted));
  await new Promise((resolve) => setTimeout(resolve, SESSION_MS));
  report({ metric: "objects", value: subscriber.objects.length });
  subscriber.close();
}

async function measure(seed: number): Promise<{ ms: number; cpuMs: number; result: Simulation }> {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  const result = await simulate({ scenario: SCENARIO, upstream, client, draft: 16, seed });
  const { user, system } = process.cpuUsage(cpu);
  const ms = performance.now() - start;
  const accountedFor = Number(result.metrics.objects?.last) + Number(result.rules[0]?.fired);
  if (result.outcome !== "pass" || accountedFor !== OBJECTS) {
    throw new Error(`${accountedFor} of ${OBJECTS} objects arrived or were dropped; ${result.reasons.join("; ")}`);
  }
  return { ms, cpuMs: (user + system) / 1000, result };
}

export async function simulation(): Promise<Findings> {
  const first = await measure(1);
  const [times, cpuTimes]: [number[], number[]] = [[], []];
  let [same, different] = [0, 0];
  for (let round = 0; round < WARM_UP; round++) {
    if (!isDeepStrictEqual((await measure(2 + round)).result.events, first.result.events)) different++;
  }
  for (let round = 0; round < ROUNDS; round++) {
    const { ms, cpuMs, result } = await measure(1);
    times.push(ms);
    cpuTimes.push(cpuMs);
    if (isDeepStrictEqual(result.events, first.result.events)) same++;
  }
  const repeats = {
    figure: "Simulations with the first one's events",
    target: "all of its seed, and no other",
    measured: `${same} of ${ROUNDS}, and ${WARM_UP - different} of ${WARM_UP}`,
    met: same === ROUNDS && different === WARM_UP,
  };
  const heading = ["Time", "CPU", "The first in a process, which loads and compiles"];
  const row = [median(times), median(cpuTimes), first.ms].map(digits);
  return {
    verdicts: [atMost("A simulated ten-second session of two tracks", spreadOf(times), 100, " ms"), repeats],
    tables: [{ title: "A simulated session, in ms", rows: [heading, row] }],
  };
}
