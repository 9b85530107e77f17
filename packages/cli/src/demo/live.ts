// The demo that keeps running: a steady stream, and rules to try on it from the page.

import { setTimeout as sleep } from "node:timers/promises";
import type { DraftId } from "@moqtap/capability";
import type { Feed, Subscriber } from "@moqtap/peers";
import type { ProxyOptions, TransportName } from "@moqtap/proxy";
import { NAMESPACE, openStage, type Stage } from "./stage.js";

const RECONNECT_MS = 1000;
const GOAWAY_GRACE_MS = 500;

const video = { track: "video" };

/** Two are on from the start, so that there is something to see. */
const SCENARIO = {
  version: 1,
  seed: 1,
  rules: [
    {
      name: "reset-groups",
      description: "Cut every second video group",
      enabled: false,
      on: "object",
      match: { ...video, object: 18 },
      every: 2,
      do: { reset: { code: 1 } },
    },
    {
      name: "late-keyframes",
      description: "Delay every third by 400 ms",
      on: "object",
      match: { ...video, object: 0 },
      every: 3,
      do: { delay: "400ms" },
    },
    {
      name: "lose-frames",
      description: "Drop 4% of the other video frames",
      on: "object",
      match: { ...video, object: "1.." },
      probability: 0.04,
      do: "drop",
    },
    {
      name: "hold-audio",
      description: "Hold audio until its gate opens",
      enabled: false,
      on: "object",
      match: { track: "audio" },
      do: { hold: { until: { gate: "audio" } } },
    },
    {
      name: "slow-subscribe",
      description: "Delay the next session's answers",
      enabled: false,
      on: "control",
      match: { role: "subscribe-ok" },
      do: { delay: "700ms" },
    },
  ],
};

interface Cadence {
  readonly intervalMs: number;
  readonly objectsPerGroup: number;
  readonly sizeOf: (objectId: number) => number;
}

const TRACKS: Readonly<Record<string, Cadence>> = {
  video: { intervalMs: 1000 / 30, objectsPerGroup: 30, sizeOf: (objectId) => (objectId === 0 ? 24_000 : 4000) },
  audio: { intervalMs: 40, objectsPerGroup: 12, sizeOf: () => 320 },
};

async function publish(feed: Feed, { intervalMs, objectsPerGroup, sizeOf }: Cadence): Promise<void> {
  let due = performance.now();
  for (let count = 0; feed.active; count++) {
    const objectId = count % objectsPerGroup;
    const payload = new Uint8Array(sizeOf(objectId));
    await feed.send({
      groupId: Math.floor(count / objectsPerGroup),
      objectId,
      payload,
      timestamp: Math.round(count * intervalMs),
    });
    // A live source that was blocked does not make up for the lost time.
    due = Math.max(due + intervalMs, performance.now());
    await sleep(Math.max(1, due - performance.now()));
  }
}

/** One session of a subscriber that, as a player would, leaves soon after a GOAWAY. */
async function watchOnce(stage: Stage): Promise<void> {
  const subscriber: Subscriber = await stage.connect({
    keep: false,
    onEvent(event): void {
      if (event.type !== "control" || event.facts.role !== "goaway") return;
      setTimeout(() => subscriber.close(0, "leaving after GOAWAY"), GOAWAY_GRACE_MS).unref();
    },
  });
  for (const track of Object.keys(TRACKS)) subscriber.subscribe(NAMESPACE, track);
  await subscriber.closed;
}

/** Starts the demo. Its subscriber comes back after every close, until the stage is closed. */
export async function startLiveDemo(
  draft: DraftId,
  transport: TransportName | undefined,
  options: Pick<ProxyOptions, "ui" | "record">,
): Promise<Stage> {
  const tracks = Object.fromEntries(
    Object.entries(TRACKS).map(([name, cadence]) => [name, (feed: Feed): Promise<void> => publish(feed, cadence)]),
  );
  const stage = await openStage({ draft, transport, tracks, proxy: { ...options, scenario: SCENARIO } });
  let running = true;
  const watch = async (): Promise<void> => {
    while (running) {
      // A fault may well keep it from connecting, and the page shows that.
      await watchOnce(stage).catch(() => {});
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
  };
  void watch();
  return {
    ...stage,
    close(): Promise<void> {
      running = false;
      return stage.close();
    },
  };
}
