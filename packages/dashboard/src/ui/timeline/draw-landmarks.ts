// Changes to the faults, the run's failure, and each track's longest gap.

import type { Pen } from "./pen.js";
import { AXIS_HEIGHT, type Scene, TITLE_HEIGHT } from "./scene.js";

/** A narrower gap is lost among the bars. */
const LEAST_GAP_WIDTH = 12;
const DASH = 4;

export function drawLandmarks(scene: Scene, pen: Pen): void {
  const { changes, failedAt } = scene.landmarks;
  const marks = changes.map(({ time, text }) => ({ time, text, color: "accent" }));
  if (failedAt !== undefined) marks.push({ time: failedAt, text: "The run failed", color: "dropped" });
  let next = Number.POSITIVE_INFINITY;
  // Newest first, so that each label knows how much room it has.
  for (const { time, text, color } of marks.sort((a, b) => b.time - a.time)) {
    const x = Math.round(scene.xOf(time));
    if (x < 0 || x > scene.width || x === next) continue;
    const context = pen.use(color, 0.55);
    for (let y = AXIS_HEIGHT + 5; y < scene.height; y += 2 * DASH) context.fillRect(x, y, 1, DASH);
    pen.use(color).fillRect(x, AXIS_HEIGHT + 5, 3, TITLE_HEIGHT - 10);
    pen.text(text, x + 7, AXIS_HEIGHT + TITLE_HEIGHT / 2 + 1, color, 400, Math.min(next, scene.width) - x - 9);
    next = x;
  }
}

export function drawGaps(scene: Scene, pen: Pen): void {
  for (const { lane, top, height } of scene.lanes) {
    if (!lane.gap) continue;
    const { since, ms = scene.now - since } = lane.gap;
    const left = Math.max(0, scene.xOf(since));
    const width = Math.min(scene.width, scene.xOf(since + ms)) - left;
    if (width < LEAST_GAP_WIDTH) continue;
    pen.use("delayed", 0.1).fillRect(left, top + TITLE_HEIGHT, width, height - TITLE_HEIGHT - 2);
  }
}
