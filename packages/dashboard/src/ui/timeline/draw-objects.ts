// The tracks' lanes. The work of painting is bounded by the pixels, however many objects are in view.

import { countBelow, Fate, type Id, Mark } from "../../trace/trace.js";
import { groupBands, type Stretch } from "./group-bands.js";
import { isWait, type Pen } from "./pen.js";
import { type LaneBand, LEAST_BAR_WIDTH, type Scene, TITLE_HEIGHT } from "./scene.js";

const MARKS = Object.values(Mark);
const GLYPH_SPACING = 9;
/** With more objects in view than this, groups are too narrow to tell apart. */
const CROWD = 10_000;

/** Gathers one lane's bars, and merges those that touch. */
class LanePainter {
  /** For each mark and row, the left and right of each run, in turn. */
  readonly #runs: number[][];
  /** For each mark, the x and y of each shape, in turn. */
  readonly #glyphs: number[][] = MARKS.map(() => []);
  readonly #lastGlyphX = new Map<number, number>();
  readonly groups = new Map<Id, Stretch>();

  constructor(readonly band: LaneBand) {
    this.#runs = Array.from({ length: MARKS.length * band.rows }, () => []);
  }

  add(mark: Mark, row: number, left: number, right: number): void {
    const runs = this.#runs[mark * this.band.rows + row] as number[];
    const last = runs.length - 1;
    if (last < 0 || left > (runs[last] as number)) runs.push(left, right);
    else if (right > (runs[last] as number)) runs[last] = right;
    if (!isWait(mark)) this.#addGlyph(mark, row, left);
  }

  #addGlyph(mark: Mark, row: number, left: number): void {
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
    for (const { left, right, labels } of groupBands(this.groups)) {
      // A pixel short, so that bands which touch can be told apart.
      pen.use("band").fillRect(left, top + TITLE_HEIGHT, right - left - 1, height - TITLE_HEIGHT - 2);
      const x = Math.max(left, 0) + 4;
      const label = labels.find((text) => right - x > text.length * 6.5);
      if (label) pen.text(label, x, top + height - 9);
    }
  }

  /** In a crowd, ordinary objects fade so that the faults stand out. */
  paintBars(pen: Pen, crowded: boolean): void {
    const { band } = this;
    const height = band.rowHeight > 3 ? band.rowHeight - 1 : band.rowHeight;
    for (const mark of MARKS) {
      const context = pen.use(mark, crowded && mark === Mark.None ? 0.35 : 1);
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

/** The hot loop: it reads the scene once, and works in whole pixels. */
function gather(scene: Scene, painters: readonly (LanePainter | undefined)[], count: number, groups: boolean): void {
  const { arrival, end, fate, mark, lane, group, object } = scene.session.objects;
  const { start, pixelsPerMs, width, now } = scene;
  for (let index = scene.firstPresentAt(start); index < count; index++) {
    const until = fate[index] === Fate.Waiting ? now : (end[index] as number);
    const painter = painters[lane[index] as number];
    if (until < start || painter === undefined) continue;
    const from = ((arrival[index] as number) - start) * pixelsPerMs;
    const to = (until - start) * pixelsPerMs;
    const left = Math.max(from, -GLYPH_SPACING) | 0;
    const right = Math.max(left + LEAST_BAR_WIDTH, Math.min(to, width) | 0);
    const cutOff = fate[index] === Fate.Withheld && isWait(mark[index] as Mark);
    const row = painter.band.rowOf(group[index] as Id, object[index] as Id);
    painter.add(cutOff ? Mark.Reset : (mark[index] as Mark), row, left, right);
    if (groups) painter.extendGroup(group[index] as Id, left);
  }
}

export function drawObjects(scene: Scene, pen: Pen): void {
  const { arrival } = scene.session.objects;
  const painters = scene.bands.map((band) => band && new LanePainter(band));
  const count = countBelow(arrival, scene.end);
  const crowded = count - countBelow(arrival, scene.start) > CROWD;
  gather(scene, painters, count, !crowded);
  for (const painter of painters.filter(Boolean)) {
    painter?.paintGroups(pen);
    painter?.paintBars(pen, crowded);
  }
}
