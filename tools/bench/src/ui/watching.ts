// What a page that is open, or stalled, costs the traffic.

import type { Browser } from "playwright-core";
import { percentile, report } from "./figures.js";
import { type Outcome, startTraffic } from "./traffic.js";

const ROUNDS = 3;
const MODES = ["no --ui", "--ui, no page", "page open", "page stalled"] as const;

async function measure(browser: Browser, mode: (typeof MODES)[number]): Promise<{ paced: Outcome; flat: Outcome }> {
  const traffic = await startTraffic({ ui: mode !== "no --ui" });
  const page = mode.startsWith("page") ? await browser.newPage() : undefined;
  await page?.goto(traffic.uiUrl);
  await page?.waitForSelector("canvas");
  if (page && mode === "page stalled") {
    // At a breakpoint, the page reads nothing and its connection stays open.
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Debugger.enable");
    await devtools.send("Debugger.pause");
  }
  await traffic.send({ objects: 20_000 });
  const flat = await traffic.send({ objects: 60_000 });
  // A reader gets the time to catch up with the burst.
  await traffic.send({ objects: 3000, perSecond: 1000 });
  const paced = await traffic.send({ objects: 3000, perSecond: 1000 });
  await page?.close();
  await traffic.close();
  return { paced, flat };
}

export async function benchWatching(browser: Browser): Promise<void> {
  const results = MODES.map((mode) => ({ mode, rounds: [] as { paced: Outcome; flat: Outcome }[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { mode, rounds } of results) rounds.push(await measure(browser, mode));
  }
  for (const { mode, rounds } of results) {
    const median = (figure: (round: (typeof rounds)[number]) => number): number => percentile(rounds.map(figure), 0.5);
    const latency = (share: number): string => median(({ paced }) => percentile(paced.latenciesMs, share)).toFixed(1);
    const rate = median(({ flat }) => flat.perSecond).toFixed(0);
    const cpu = median(({ flat }) => flat.proxyMicrosPerObject).toFixed(1);
    report(`${mode}: flat out`, `${rate} objects/s, ${cpu} µs of the proxy's CPU each`);
    report(`${mode}: 1,000 objects/s`, `latency p50 ${latency(0.5)} ms, p99 ${latency(0.99)} ms`);
  }
}
