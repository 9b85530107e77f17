// Shaping, measured by the payload that a subscriber receives.

import { setTimeout as sleep } from "node:timers/promises";
import { Publisher, Subscriber } from "@moqtap/peers";
import type { ProxyOptions } from "@moqtap/proxy";
import { type Figure, throughProxy } from "./rig.js";

const WARM_UP_MS = 1000;
const WINDOW_MS = 5000;
const TOLERANCE = 0.05;

interface Load {
  readonly track: string;
  readonly objectBytes: number;
  /** With none, the track is sent as fast as flow control allows. */
  readonly everyMs?: number;
}

interface Arrivals {
  readonly bitsPerSecond: number;
  readonly longestGapMs: number;
}

async function receive(shaping: ProxyOptions["shaping"], loads: readonly Load[]): Promise<Arrivals[]> {
  return throughProxy({ shaping }, async ({ client, relay }) => {
    const publisher = new Publisher(relay, { role: "server" });
    const subscriber = new Subscriber(client, { role: "client" });
    const startedAt = performance.now();
    const subscriptions = loads.map(({ track, objectBytes, everyMs }) => {
      void publisher
        .track("live", track)
        .subscribed()
        .then(async (feed) => {
          const payload = new Uint8Array(objectBytes);
          for (let objectId = 0; await feed.send({ groupId: 0, objectId, payload }); objectId++) {
            if (everyMs) await sleep(Math.max(0, startedAt + objectId * everyMs - performance.now()));
          }
        });
      return subscriber.subscribe("live", track);
    });
    await sleep(WARM_UP_MS + WINDOW_MS + 100);

    const from = startedAt + WARM_UP_MS;
    return subscriptions.map(({ objects }) => {
      const inWindow = objects.filter(({ time }) => time >= from && time < from + WINDOW_MS);
      const times = [from, ...inWindow.map(({ time }) => time), from + WINDOW_MS];
      const bytes = inWindow.reduce((sum, { payloadLength }) => sum + payloadLength, 0);
      const gaps = times.slice(1).map((time, index) => time - (times[index] as number));
      return { bitsPerSecond: (bytes * 8000) / WINDOW_MS, longestGapMs: Math.max(...gaps) };
    });
  });
}

function rateFigure(what: string, target: number, measured: number): Figure {
  const error = measured / target - 1;
  const shown = `${(measured / 1000).toFixed(0)} kbit/s (${(error * 100).toFixed(1)}%)`;
  return { what, target: `${target / 1000} kbit/s ± 5%`, measured: shown, holds: Math.abs(error) <= TOLERANCE };
}

export async function* shapingFigures(): AsyncGenerator<Figure> {
  for (const rate of [500_000, 2_000_000, 20_000_000]) {
    const [video] = await receive({ rate: `${rate}bit` }, [{ track: "video", objectBytes: rate / 500 }]);
    yield rateFigure("rate limit", rate, video?.bitsPerSecond ?? 0);
  }

  const classes = ["audio", "video"].map((track, priority) => ({ name: track, match: { track }, priority }));
  const [audio, video] = (await receive({ rate: "140kbit", burst: "4kB", discipline: "priority", classes }, [
    { track: "audio", objectBytes: 320, everyMs: 20 },
    { track: "video", objectBytes: 1000 },
  ])) as [Arrivals, Arrivals];
  yield rateFigure("priority: audio, on a 140 kbit/s link", 128_000, audio.bitsPerSecond);
  const gap = audio.longestGapMs;
  yield {
    what: "priority: audio's longest gap",
    target: "under 100 ms",
    measured: `${gap.toFixed(0)} ms`,
    holds: gap < 100,
  };
  const left = video.bitsPerSecond;
  yield {
    what: "priority: video",
    target: "under 15 kbit/s",
    measured: `${(left / 1000).toFixed(0)} kbit/s`,
    holds: left < 15_000,
  };
}
