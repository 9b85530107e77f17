// The client's own word: what it received, what it measured, and whether it has failed.

import type { z } from "zod";
import { NOWHERE } from "../loading/load.js";
import { read } from "../loading/problems.js";
import { atTime, shortened } from "../matching/describe.js";
import { shortKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import { checked, exactlyOne, map, options } from "../syntax/building-blocks.js";
import * as value from "../syntax/values.js";

const MAX_OBJECTS = 65_536;
const MAX_TRACKS = 4096;
const MAX_METRICS = 256;
const MAX_FAILURES = 16;
const MAX_FAILURE_LENGTH = 1000;

const received = map({ track: value.text, group: value.id, object: value.id.optional() });
const report = checked(
  options({ received, metric: value.name, value: value.number, fail: value.text }),
  (given) =>
    exactlyOne(given, "received", "metric", "fail") ??
    ("metric" in given !== "value" in given && "metric and value go together."),
);

export type Received = z.output<typeof received>;

/** The values that were reported for one metric. */
export interface MetricSummary {
  readonly count: number;
  readonly min: number;
  readonly max: number;
  readonly last: number;
}

export interface ReportListener {
  received?(received: Received, time: number): void;
  measured?(metric: string, value: number, time: number): void;
}

export class ClientReports {
  readonly failures: { readonly at: number; readonly reason: string }[] = [];
  readonly metrics = new Map<string, MetricSummary>();
  readonly #listeners: ReportListener[] = [];
  readonly #received = new RecentMap<string, true>(MAX_OBJECTS);
  readonly #tracks = new RecentMap<string, true>(MAX_TRACKS);
  #lastTrack: string | undefined;

  /** The track of the latest report, as the client named it. */
  get lastTrack(): string | undefined {
    return this.#lastTrack && shortened(this.#lastTrack);
  }

  get anyReceived(): boolean {
    return this.#tracks.size > 0;
  }

  listen(listener: ReportListener): void {
    this.#listeners.push(listener);
  }

  /** Throws a ScenarioError that says what is wrong with `given`. */
  add(given: unknown, time: number): void {
    const { received: got, metric, value: measured = 0, fail } = read(report, given, NOWHERE, ["report"]);
    if (got) {
      const track = shortKey(got.track);
      this.#tracks.set(track, true);
      this.#lastTrack = got.track;
      this.#received.set(`${got.group}/${got.object ?? "*"}/${track}`, true);
      this.#received.set(`${got.group}/any/${track}`, true);
      for (const listener of this.#listeners) listener.received?.(got, time);
    } else if (metric !== undefined) {
      this.#summarise(shortened(metric), measured);
      for (const listener of this.#listeners) listener.measured?.(metric, measured, time);
    } else if (this.failures.length < MAX_FAILURES) {
      const reason = `the client reported a failure ${atTime(time)}: ${shortened(fail ?? "", MAX_FAILURE_LENGTH)}`;
      this.failures.push({ at: time, reason });
    }
  }

  /** Whether the client says anything of what it gets on this track. */
  covers(track: string): boolean {
    return this.#tracks.has(shortKey(track));
  }

  /** A report with no object covers its whole group. With no `object` here, any report of the group will do. */
  has({ track, group, object }: Received): boolean {
    const key = shortKey(track);
    return this.#received.has(`${group}/${object ?? "any"}/${key}`) || this.#received.has(`${group}/*/${key}`);
  }

  #summarise(metric: string, last: number): void {
    const { count = 0, min = last, max = last } = this.metrics.get(metric) ?? {};
    if (count === 0 && this.metrics.size >= MAX_METRICS) return;
    this.metrics.set(metric, { count: count + 1, min: Math.min(min, last), max: Math.max(max, last), last });
  }
}
