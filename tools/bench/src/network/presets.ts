// Each preset's delay and loss, measured by datagrams that cross the proxy from the relay to the client.

import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, ReceiveStream } from "@moqtap/engine";
import { type NetworkSettings, networkPresets } from "@moqtap/quic/network";
import { type Figure, throughProxy } from "./rig.js";

/** More than half a packet, so that no two share one and each lost datagram is one lost packet. */
const DATAGRAM_BYTES = 800;

const DRAIN_MS = 2000;
const SLACK_MS = 5;

/** Slow enough to leave the preset's queue empty, and for QUIC's congestion window at its loss and delay. */
const INTERVAL_MS: Readonly<Record<keyof typeof networkPresets, number>> = {
  "3g": 30,
  lte: 4,
  wifi: 4,
  satellite: 60,
  bufferbloat: 10,
};

const ignore = (): void => {};

function onDatagram(connection: Connection, datagram: (bytes: Uint8Array) => void): void {
  const uniStream = (stream: ReceiveStream): void => {
    stream.listen({ data: ignore, end: ignore, reset: ignore });
    stream.resume();
  };
  connection.listen({ datagram, uniStream, bidiStream: ignore, streamsBlocked: ignore, closed: ignore });
}

/** Sends as fast as it may, on enough streams that their windows are not what limits it. */
function flood(connection: Connection): void {
  const filler = new Uint8Array(16 * 1024);
  for (const stream of Array.from({ length: 4 }, () => connection.openUni())) {
    const drain = (): void => {
      while (stream.writable) stream.write(filler);
    };
    stream.listen({ drain, stopped: ignore, finished: ignore });
    drain();
  }
}

async function probe(
  network: string,
  intervalMs: number,
  durationMs: number,
  loaded = false,
): Promise<{ sent: number; delays: number[] }> {
  return throughProxy({ network }, async ({ client, relay }) => {
    const delays: number[] = [];
    onDatagram(relay, () => {});
    onDatagram(client, (bytes) => delays.push(performance.now() - Buffer.from(bytes).readDoubleBE()));
    if (loaded) flood(relay);
    await sleep(DRAIN_MS);
    let sent = 0;
    for (const end = performance.now() + durationMs; performance.now() < end; await sleep(intervalMs)) {
      const datagram = Buffer.alloc(DATAGRAM_BYTES);
      datagram.writeDoubleBE(performance.now());
      if (relay.sendDatagram(datagram) === "sent") sent++;
    }
    await sleep(DRAIN_MS);
    return { sent, delays: delays.sort((a, b) => a - b) };
  });
}

function delayFigure(name: string, settings: NetworkSettings, delays: readonly number[]): Figure {
  const { delayMs = 0, jitterMs = 0, bitsPerSecond = Number.POSITIVE_INFINITY } = { ...settings, ...settings.down };
  const expected = delayMs + (DATAGRAM_BYTES * 8000) / bitsPerSecond;
  const median = delays[delays.length >> 1] ?? Number.NaN;
  // Packets keep their order, so jitter can only raise the median.
  const holds = median >= expected - 1 - jitterMs / 4 && median <= expected + jitterMs + SLACK_MS;
  return {
    what: `${name}: median delay`,
    target: `${expected.toFixed(0)} ± ${jitterMs} ms`,
    measured: `${median.toFixed(1)} ms`,
    holds,
  };
}

function lossFigure(name: string, { loss = 0, burstLoss }: NetworkSettings, sent: number, lost: number): Figure {
  const share = burstLoss?.probability ?? loss;
  const deviation = Math.sqrt(sent * share * (2 * (burstLoss?.meanLength ?? 1) - 1));
  return {
    what: `${name}: loss`,
    target: `${share * 100}% (${(sent * share).toFixed(1)} ± ${(3 * deviation).toFixed(1)} of ${sent})`,
    measured: `${((lost / sent) * 100).toFixed(2)}% (${lost})`,
    holds: Math.abs(lost - sent * share) <= 3 * deviation,
  };
}

/** Cubic fills the queue, and after each loss backs off to 70% of it. */
async function fullQueueFigure(durationMs: number): Promise<Figure> {
  const { delayMs = 0, queueMs = 0 } = { ...networkPresets.bufferbloat, ...networkPresets.bufferbloat.down };
  const { delays } = await probe("bufferbloat", 100, durationMs, true);
  const median = delays[delays.length >> 1] ?? Number.NaN;
  const [least, most] = [0.7 * queueMs, queueMs + delayMs + SLACK_MS];
  return {
    what: "bufferbloat: median delay beside a download",
    target: `${least} to ${most} ms`,
    measured: `${median.toFixed(0)} ms`,
    holds: median >= least && median <= most,
  };
}

export async function* presetFigures(durationMs: number): AsyncGenerator<Figure> {
  for (const [name, settings] of Object.entries(networkPresets)) {
    const { sent, delays } = await probe(name, INTERVAL_MS[name as keyof typeof networkPresets], durationMs);
    yield delayFigure(name, settings, delays);
    yield lossFigure(name, settings, sent, sent - delays.length);
  }
  yield await fullQueueFigure(durationMs);
}
