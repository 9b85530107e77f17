// Loaded into the proxy's process before anything else. It answers the message "read" with a reading.

import { readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { inMib, MIB } from "./case.js";

/** Bytes, after forced garbage collection, and open file descriptors. */
export interface Reading {
  readonly heap: number;
  readonly external: number;
  readonly rss: number;
  /** The highest RSS so far, garbage included. */
  readonly peakRss: number;
  readonly descriptors: number;
  /** How often the observer has heard each event type, impairment and limit. */
  readonly heard: Readonly<Record<string, number>>;
}

const RSS_CAP = 2048 * MIB;

/** For the observer to fill. */
export const heard: Record<string, number> = {};

async function read(): Promise<Reading> {
  // Finalizers run between turns, and free more for the next collection.
  for (let round = 0; round < 2; round++) {
    (gc as NodeJS.GCFunction)();
    await setImmediate();
  }
  const { heapUsed: heap, external, rss } = process.memoryUsage();
  const peakRss = process.resourceUsage().maxRSS * 1024;
  return { heap, external, rss, peakRss, descriptors: readdirSync("/dev/fd").length, heard };
}

process.on("message", async (message) => message === "read" && process.send?.(await read()));
process.on("disconnect", () => process.exit());
setInterval(() => {
  if (process.memoryUsage.rss() < RSS_CAP) return;
  console.error(`The proxy passed the cap of ${inMib(RSS_CAP)}.`);
  process.exit(1);
}, 250).unref();
