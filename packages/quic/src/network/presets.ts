import type { NetworkSettings } from "./settings.js";

/** Round figures for familiar kinds of access link. They are not measurements of any one network. */
export const networkPresets: Readonly<Record<"3g" | "lte" | "wifi" | "satellite" | "bufferbloat", NetworkSettings>> = {
  "3g": {
    delayMs: 100,
    jitterMs: 20,
    loss: 0.01,
    queueMs: 400,
    up: { bitsPerSecond: 750_000 },
    down: { bitsPerSecond: 1_600_000 },
  },
  lte: {
    delayMs: 30,
    jitterMs: 8,
    loss: 0.001,
    queueMs: 200,
    up: { bitsPerSecond: 8_000_000 },
    down: { bitsPerSecond: 20_000_000 },
  },
  wifi: { delayMs: 5, jitterMs: 4, burstLoss: { probability: 0.005, meanLength: 3 }, bitsPerSecond: 50_000_000 },
  satellite: {
    delayMs: 300,
    jitterMs: 10,
    loss: 0.005,
    queueMs: 600,
    up: { bitsPerSecond: 3_000_000 },
    down: { bitsPerSecond: 25_000_000 },
  },
  bufferbloat: { delayMs: 10, queueMs: 2000, up: { bitsPerSecond: 1_000_000 }, down: { bitsPerSecond: 5_000_000 } },
};
