// The tracks' lanes. The work of painting is bounded by the pixels, however many objects are in view.

import { countBelow, Fate, type Id, Mark } from "../../trace/trace.js";
import { isWait, type Pen } from "./pen.js";
import { type LaneBand, LEAST_BAR_WIDTH, type Scene, TITLE_HEIGHT } from "./scene.js";

const MARKS = Object.values(Mark);
const GLYPH_SPACING = 9;
/** With more objects in view than this, groups are too narrow to tell apart. */
const MAX_OBJECTS_FOR_GROUPS = 20_000;

/** Gathers one lane's bars, and merges those that touch. */
class LanePainter {
  /** For each mark and row, the left and right of each run, in turn. */
  readonly #runs: number[][];
  /** For each mark, the x and y of each shape, in turn. */
  readonly #glyphs: number[][] = MARKS.map(() => []);
  readonly #lastGlyphX = new Map<number, number>();
  readonly groups = new Map<Id, { left: number; right: number }>();

  constructor(readonly band: LaneBand) {
    this.#runs = Array.from({ length: MARKS.length * band.rows }, () => []);
  }

  add(mark: Mark, row: number, left: number, right: number): void {
    const runs = this.#runs[mark * this.band.rows + row] as number[];
    const last = runs.length - 1;
    if (last < 0 || left > (runs[last] as number) + 0.5) runs.push(left, right);
    else if (right > (runs[last] as number)) runs[last] = right;
    if (isWait(mark)) return;

    const y = this.band.yOf(row) + this.band.rowHeight / 2;
    const strip = Math.floor(y / GLYPH_SPACING) * MARKS.length + mark;
    if (left - (this.#lastGlyphX.get(strip) ?? Number.NEGATIVE_INFINITY) < GLYPH_SPACING) return;
    this.#lastGlyphX.set(strip, left);
    this.#glyphs[mark]?.push(left + LEAST_BAR_WIDTH / 2, y);
  }

  extendGroup(id: Id, left: number): void {
    const group = this.groups.get(id);
    if (group) group.right = left + LEAST_BAR_WIDTH;
    else this.groups.set(id, { left, right: left + LEAST_BAR_WIDTH });
  }

  paintGroups(pen: Pen): void {
    const { top, height } = this.band;
    let labelEnd = Number.NEGATIVE_INFINITY;
    for (const [id, { left, right }] of this.groups) {
      if (right - left < 12) continue;
      pen.use("band").fillRect(left, top + TITLE_HEIGHT, right - left, height - TITLE_HEIGHT - 2);
      const x = Math.max(left, 0) + 4;
      const label = [`group ${id}`, `${id}`].find((text) => right - x > text.length * 6.5);
      if (label && x > labelEnd) labelEnd = pen.text(label, x, top + height - 9) + 4;
    }
  }

  paintBars(pen: Pen): void {
    const { band } = this;
    const height = band.rowHeight > 3 ? band.rowHeight - 1 : band.rowHeight;
    for (const mark of MARKS) {
      const context = pen.use(mark);
      for (let row = 0; row < band.rows; row++) {
        inPairs(this.#runs[mark * band.rows + row], (left, right) =>
          context.fillRect(left, band.yOf(row), right - left, height),
        );
      }
      inPairs(this.#glyphs[mark], (x, y) => pen.glyph(mark, x, y));
    }
  }
}

function inPairs(values: readonly number[] = [], use: (first: number, second: number) => void): void {
  for (let index = 0; index < values.length; index += 2) use(values[index] as number, values[index + 1] as number);
}

export function drawObjects(scene: Scene, pen: Pen): void {
  const { arrival, end, fate, mark, lane, group, object } = scene.session.objects;
  const painters = scene.bands.map((band) => band && new LanePainter(band));
  const count = countBelow(arrival, scene.end);
  const withGroups = count - countBelow(arrival, scene.start) < MAX_OBJECTS_FOR_GROUPS;

  // From the first object, since one that arrived long ago may still be waiting.
  for (let index = 0; index < count; index++) {
    const until = scene.endOf(fate[index], end[index]);
    const painter = until < scene.start ? undefined : painters[lane[index] as number];
    if (!painter) continue;
    const left = Math.max(-GLYPH_SPACING, scene.xOf(arrival[index] as number));
    const right = Math.min(scene.width, Math.max(left + LEAST_BAR_WIDTH, scene.xOf(until)));
    const cutOff = fate[index] === Fate.Withheld && isWait(mark[index] as Mark);
    const row = painter.band.rowOf(group[index] as Id, object[index] as Id);
    painter.add(cutOff ? Mark.Reset : (mark[index] as Mark), row, left, right);
    if (withGroups) painter.extendGroup(group[index] as Id, left);
  }
  for (const painter of painters.filter(Boolean)) {
    painter?.paintGroups(pen);
    painter?.paintBars(pen);
  }
}
