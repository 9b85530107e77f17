// Where everything goes on the canvas. Drawing and picking both read it.

import { type Change, countBelow, Fate, type Id, type Lane, type SessionTrace } from "../../trace/trace.js";
import type { Viewport } from "./viewport.js";

export const AXIS_HEIGHT = 22;
/** Every band starts with a line for its title. */
export const TITLE_HEIGHT = 22;
const MESSAGE_ROW_HEIGHT = 14;
const MAX_ROWS = 32;
/** A track of one-object groups steps through this many rows, a group to a row. */
const ROWS_OF_GROUPS = 8;
const CHART_HEIGHT = 60;
/** Below the rows, for the groups' IDs. */
const BAND_PADDING = 19;

export interface Band {
  readonly top: number;
  readonly height: number;
}

export class LaneBand implements Band {
  readonly rows: number;
  readonly rowHeight: number;
  readonly height: number;

  constructor(
    readonly lane: Lane,
    readonly top: number,
  ) {
    this.rows = lane.highestObject === 0 ? ROWS_OF_GROUPS : Math.min(MAX_ROWS, lane.highestObject + 1);
    this.rowHeight = Math.max(3, Math.min(8, Math.floor(48 / this.rows)));
    this.height = TITLE_HEIGHT + this.rows * this.rowHeight + BAND_PADDING;
  }

  /** A group's objects step down the rows, so that a gap or a late one breaks the slope. */
  rowOf(group: Id, object: Id): number {
    const id = this.lane.highestObject === 0 ? group : object;
    return (typeof id === "number" ? id : Number(id.slice(-8))) % this.rows;
  }

  yOf(row: number): number {
    return this.top + TITLE_HEIGHT + 3 + row * this.rowHeight;
  }
}

/** What is drawn across all lanes. */
export interface Landmarks {
  readonly changes: readonly Change[];
  readonly failedAt?: number;
}

export class Scene {
  readonly control: Band;
  readonly lanes: LaneBand[] = [];
  /** By lane ID. */
  readonly bands: (LaneBand | undefined)[] = [];
  readonly throughput: Band;
  readonly queue: Band;
  readonly height: number;
  readonly start: number;
  readonly end: number;
  readonly pixelsPerMs: number;

  constructor(
    readonly session: SessionTrace,
    lanes: readonly Lane[],
    viewport: Viewport,
    readonly width: number,
    readonly now: number,
    readonly landmarks: Landmarks = { changes: [] },
  ) {
    const hasLandmarks = landmarks.changes.length > 0 || landmarks.failedAt !== undefined;
    const height = TITLE_HEIGHT + 2 * MESSAGE_ROW_HEIGHT + 4;
    this.control = { top: AXIS_HEIGHT + (hasLandmarks ? TITLE_HEIGHT : 0), height };
    let top = this.control.top + this.control.height;
    for (const lane of lanes) {
      const band = new LaneBand(lane, top);
      this.lanes.push(band);
      this.bands[lane.id] = band;
      top += band.height;
    }
    this.throughput = { top, height: CHART_HEIGHT };
    this.queue = { top: top + CHART_HEIGHT, height: CHART_HEIGHT };
    this.height = top + 2 * CHART_HEIGHT;
    this.start = viewport.start;
    this.end = viewport.end;
    this.pixelsPerMs = width / viewport.span;
  }

  xOf(time: number): number {
    return (time - this.start) * this.pixelsPerMs;
  }

  /** No object before this index was still inside the proxy at `time`. */
  firstPresentAt(time: number): number {
    const { objects, longestStay } = this.session;
    const settled = countBelow(objects.arrival, time - longestStay);
    const waiting = objects.fate.indexOf(Fate.Waiting);
    return waiting < 0 ? settled : Math.min(waiting, settled);
  }

  /** Where a unit's bar ends. */
  endOf(fate: Fate | undefined, end: number | undefined): number {
    return fate === Fate.Waiting ? this.now : (end as number);
  }

  messageY(from: string): number {
    return this.control.top + TITLE_HEIGHT + (from === "client" ? 0 : MESSAGE_ROW_HEIGHT);
  }

  /** The box of the object at `index`, if its lane is on show. */
  objectBox(index: number): Box | undefined {
    const { lane, group, object, arrival, end, fate } = this.session.objects;
    const band = this.bands[lane[index] as number];
    if (!band) return undefined;
    const top = band.yOf(band.rowOf(group[index] as Id, object[index] as Id));
    return this.#box(arrival[index] as number, this.endOf(fate[index], end[index]), top, band.rowHeight);
  }

  messageBox({ event, fate, end }: SessionTrace["messages"][number]): Box {
    return this.#box(event.time, this.endOf(fate, end), this.messageY(event.from) + 2, MESSAGE_ROW_HEIGHT - 4);
  }

  /** A note with no unit is a line across its lane, or across the control band. */
  noteBox({ time, lane }: SessionTrace["notes"][number]): Box | undefined {
    const band = lane === undefined ? this.control : this.bands[lane];
    return band && this.#box(time, time, band.top + TITLE_HEIGHT, band.height - TITLE_HEIGHT - 2);
  }

  changeBox({ time }: Change): Box {
    return this.#box(time, time, AXIS_HEIGHT + 5, TITLE_HEIGHT - 10);
  }

  #box(from: number, to: number, top: number, height: number): Box {
    const left = this.xOf(from);
    return { left, right: Math.max(left + LEAST_BAR_WIDTH, this.xOf(to)), top, height };
  }
}

export const LEAST_BAR_WIDTH = 3;

export interface Box {
  readonly left: number;
  readonly right: number;
  readonly top: number;
  readonly height: number;
}

/** The least of 1, 2, 5, 10, 20 and so on that reaches `value`. */
export function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 5].find((step) => step * power >= value) ?? 10) * power;
}
