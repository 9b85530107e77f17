// A recording of a million events: how soon it opens, how it pans, and what a live page keeps of it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, statSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { page as livePage } from "@moqtap/dashboard/page";
import { recordingPage } from "@moqtap/proxy/internal/viewing";
import { Recording } from "@moqtap/recording";
import type { Browser, Page } from "playwright-core";
import { percentile, report } from "./figures.js";
import { startTraffic } from "./traffic.js";

const COMMAND = fileURLToPath(new URL("../../../../packages/cli/bin/moqtap.js", import.meta.url));
const VIEWPORT = { width: 1440, height: 900 };
const OPEN_TARGET_MS = 5000;
const FRAMES = 80;
const PATIENCE_MS = 120_000;

function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Records a real run. An object is two events, its arrival and its departure. */
export async function recordMillion(path: string): Promise<void> {
  const rules = [
    { name: "lose", on: "object", match: { object: "1.." }, every: 500, do: "drop" },
    { name: "late", on: "object", every: 200, do: { delay: "20ms" } },
  ];
  const traffic = await startTraffic({ record: path, scenario: { rules } }, 0.998);
  const { perSecond } = await traffic.send({ objects: 490_000 });
  await traffic.close();
  report("Recording", `${megabytes(statSync(path).size)}, written at ${perSecond.toFixed(0)} objects/s`);
}

async function drawn(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await page.waitForSelector("canvas[height]");
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}

/** Pans a step in every frame, to and fro, and returns the times between frames. */
function panFrames(page: Page): Promise<number[]> {
  return page.locator("canvas").evaluate(async (canvas, frames) => {
    const times: number[] = [];
    for (let frame = 0; frame <= frames; frame++) {
      times.push(await new Promise<number>(requestAnimationFrame));
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaX: frame % 40 < 20 ? 8 : -8, cancelable: true }));
    }
    return times.slice(1).map((time, index) => time - (times[index] as number));
  }, FRAMES);
}

/** Reads the CPU time that the page's main thread has had, in ms. Other work on the machine hardly changes it. */
async function cpuClockOf(page: Page): Promise<() => Promise<number>> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return Number(metrics.find(({ name }) => name === "TaskDuration")?.value) * 1000;
  };
}

export async function benchOpening(browser: Browser, path: string): Promise<void> {
  const page = await browser.newPage({ viewport: VIEWPORT });
  const pageCpu = await cpuClockOf(page);
  let start = performance.now();
  const view = spawn(process.execPath, [COMMAND, "view", path, "--json"], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const [line] = await once(createInterface(view.stdout), "line");
    await drawn(page, JSON.parse(line).uiUrl);
  } finally {
    view.kill();
  }
  const openMs = performance.now() - start;
  const events = await page.getByText(/^[\d,]+ events$/).innerText();
  report(`view, to the first frame (${events})`, `${(openMs / 1000).toFixed(2)} s`, openMs < OPEN_TARGET_MS);

  report("  CPU time in the page", `${((await pageCpu()) / 1000).toFixed(2)} s`);

  for (const share of [1, 16, 256]) {
    const before = await pageCpu();
    const frames = await panFrames(page);
    const cpu = ((await pageCpu()) - before) / FRAMES;
    const [median, slow] = [percentile(frames, 0.5), percentile(frames, 0.95)];
    report(
      `Panning, 1/${share} in view`,
      `a frame every ${median.toFixed(1)} ms, p95 ${slow.toFixed(1)} ms, CPU ${cpu.toFixed(1)} ms`,
      median < 34,
    );
    for (let press = 0; press < 4; press++) await page.locator("canvas").press("+");
  }

  const html = `${path}.html`;
  const cpuBefore = process.cpuUsage();
  writeFileSync(html, (await recordingPage(await Recording.open(path))).html);
  const { user, system } = process.cpuUsage(cpuBefore);
  report("CPU time to read the recording", `${((user + system) / 1e6).toFixed(2)} s`);
  start = performance.now();
  await drawn(page, pathToFileURL(html).href);
  const seconds = ((performance.now() - start) / 1000).toFixed(2);
  report(`Exported file (${megabytes(statSync(html).size)}), to the first frame`, `${seconds} s`);
  await page.close();
}

/** The page reads events only from a proxy that has told it its status. */
async function statusOfAProxy(): Promise<string> {
  const traffic = await startTraffic({ ui: true });
  const status = await (await fetch(new URL("api/status", traffic.uiUrl))).text();
  await traffic.close();
  return status;
}

/** Plays the recording to the live page as its event stream, as fast as the page takes it. */
export async function benchLiveMemory(browser: Browser, path: string): Promise<void> {
  const status = await statusOfAProxy();
  const server = createServer((request, response) => {
    if (request.url?.startsWith("/api/events")) server.emit("reader", response);
    else if (request.url === "/api/status") response.end(status);
    else if (request.url === "/") response.end(livePage);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const page = await browser.newPage({ viewport: VIEWPORT });
  const devtools = await page.context().newCDPSession(page);
  const reader = once(server, "reader", { signal: AbortSignal.timeout(PATIENCE_MS) }) as Promise<[ServerResponse]>;
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  const [stream] = await reader;

  const heaps: number[] = [];
  let count = -1;
  for await (const line of createInterface(createReadStream(path))) {
    if (++count === 0) continue;
    if (!stream.write(`${line}\n`)) await once(stream, "drain");
    if (count % 250_000 !== 0) continue;
    await page.getByText(`${count.toLocaleString("en")} events`).waitFor({ timeout: PATIENCE_MS });
    await devtools.send("HeapProfiler.collectGarbage");
    heaps.push((await devtools.send("Runtime.getHeapUsage")).usedSize);
  }
  const levels = Number(heaps.at(-1)) < Number(heaps[1]) * 1.25;
  report("Live page's heap, every 250,000 events", heaps.map(megabytes).join(", "), levels);
  await page.close();
  server.close().closeAllConnections();
}
