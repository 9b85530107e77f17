// Throughput and queue depth, worked out from the objects' arrivals and departures.

import { formatRate, formatSize } from "../../trace/format.js";
import { countBelow, Fate } from "../../trace/trace.js";
import type { Pen } from "./pen.js";
import { type Band, roundUp, type Scene, TITLE_HEIGHT } from "./scene.js";

const THROUGHPUT_BINS = 60;

export interface Series {
  /** Bins start at a multiple of `binMs`, so that they hold still while the view moves. */
  readonly firstBinAt: number;
  readonly binMs: number;
  /** Payload bits per second. */
  readonly arriving: Float64Array;
  readonly leaving: Float64Array;
  /** Payload bytes inside the proxy, at each pixel. */
  readonly queued: Float64Array;
}

/** Adds to the bin that `position` falls in, if there is one. */
function add(values: Float64Array, position: number, amount: number): void {
  if (position >= 0 && position < values.length) values[position | 0] = (values[position | 0] as number) + amount;
}

/** The figures of the tracks on show. */
export function seriesOf(scene: Scene): Series {
  const { arrival, end, fate, size, lane } = scene.session.objects;
  const binMs = roundUp((scene.end - scene.start) / THROUGHPUT_BINS);
  const firstBinAt = Math.floor(scene.start / binMs) * binMs;
  const bins = Math.ceil((scene.end - firstBinAt) / binMs);
  const arriving = new Float64Array(bins);
  const leaving = new Float64Array(bins);
  const queued = new Float64Array(Math.ceil(scene.width) + 1);
  const count = countBelow(arrival, firstBinAt + bins * binMs);

  const { bands, start, pixelsPerMs, now } = scene;
  const binsPerMs = 1 / binMs;

  for (let index = scene.firstPresentAt(firstBinAt); index < count; index++) {
    const until = fate[index] === Fate.Waiting ? now : (end[index] as number);
    if (until < firstBinAt || bands[lane[index] as number] === undefined) continue;
    const since = arrival[index] as number;
    const bytes = size[index] as number;
    const rate = bytes * 8000 * binsPerMs;
    add(arriving, (since - firstBinAt) * binsPerMs, rate);
    if (fate[index] === Fate.Forwarded) add(leaving, (until - firstBinAt) * binsPerMs, rate);
    const enters = Math.floor(Math.max(since - start, 0) * pixelsPerMs);
    const leaves = Math.floor(Math.max(until - start, 0) * pixelsPerMs);
    // In a crowd, most come and go within one pixel.
    if (enters === leaves) continue;
    add(queued, enters, bytes);
    add(queued, leaves, -bytes);
  }
  for (let x = 1; x < queued.length; x++) add(queued, x, queued[x - 1] as number);
  return { firstBinAt, binMs, arriving, leaving, queued };
}

function peakOf(values: Float64Array): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

/** Traces a step chart from `left`, up to the present. */
function steps(
  scene: Scene,
  pen: Pen,
  band: Band,
  values: Float64Array,
  peak: number,
  left: number,
  step: number,
): void {
  const { context } = pen;
  const floor = band.top + band.height - 3;
  const scale = (band.height - TITLE_HEIGHT - 4) / (peak || 1);
  const first = scene.xOf(scene.session.startedAt);
  const last = scene.xOf(scene.now);
  const within = (x: number): number => Math.max(first, Math.min(last, x));
  context.beginPath();
  context.moveTo(within(left), floor);
  for (const [index, value] of values.entries()) {
    if (value !== values[index - 1]) context.lineTo(within(left + index * step), floor - value * scale);
    if (value !== values[index + 1]) context.lineTo(within(left + (index + 1) * step), floor - value * scale);
  }
  context.lineTo(within(left + values.length * step), floor);
}

export function drawCharts(scene: Scene, pen: Pen): void {
  const { throughput, queue } = scene;
  const { firstBinAt, binMs, arriving, leaving, queued } = seriesOf(scene);
  const peakRate = Math.max(peakOf(arriving), peakOf(leaving));
  const peakQueue = peakOf(queued);
  const bins = [peakRate, scene.xOf(firstBinAt), binMs * scene.pixelsPerMs] as const;
  pen.context.lineWidth = 1.25;

  steps(scene, pen, throughput, arriving, ...bins);
  pen.use("muted", 0.25).fill();
  steps(scene, pen, throughput, leaving, ...bins);
  pen.use("forwarded").stroke();
  let y = throughput.top + TITLE_HEIGHT / 2 + 1;
  let x = pen.text("Throughput", 10, y, "text", 600);
  x = pen.text("▆ arriving", x + 10, y);
  x = pen.text("━ leaving", x + 10, y, "forwarded");
  pen.text(`peak ${formatRate(peakRate)}`, x + 10, y);

  steps(scene, pen, queue, queued, peakQueue, 0, 1);
  pen.use("delayed", 0.65).fill();
  y = queue.top + TITLE_HEIGHT / 2 + 1;
  x = pen.text("Queue depth", 10, y, "text", 600);
  pen.text(`payload inside the proxy, peak ${formatSize(peakQueue)}`, x + 10, y);
}
