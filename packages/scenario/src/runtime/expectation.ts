// Judges one expectation as observations come. It keeps counts and open windows, never the observations.

import Denque from "denque";
import { selects, sessionMatches } from "../matching/matching.js";
import type { Observation, SessionFacts } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/scenario.js";
import { WHOLE_RUN } from "./rule.js";

export type Outcome = "pass" | "fail" | "inconclusive";

/** How an expectation would stand if the run ended now. */
export interface Judgement {
  readonly outcome: Outcome;
  /** False if more time could change the outcome. */
  readonly decided: boolean;
  readonly detail: string;
}

interface Window {
  readonly closesAt: number;
  /** The count when the window opened. */
  readonly base: number;
}

/** The windows of one session, or of the run. The oldest has the highest count and closes first. */
class Timeline {
  readonly windows = new Denque<Window>();
  opened = false;
  /** Matches so far or, for an order, the steps that have happened. */
  count = 0;
  /** Kept until the session is known to be the expectation's own, since it may get its name later. */
  disorder: string | undefined;

  constructor(readonly session: SessionFacts | undefined) {}
}

export class Expectation {
  /** The observation that last counted. */
  lastMatch: Observation | undefined;
  private readonly timelines = new Map<number, Timeline>();
  private readonly min: number;
  private failure: string | undefined;
  private held = 0;
  private seen = 0;

  constructor(private readonly spec: ExpectationSpec) {
    this.min = this.isOrder ? spec.steps.length : spec.min;
    if (spec.scope === "run" && !spec.anchor) this.open(this.timelineOf(undefined), 0);
  }

  /** When the next window closes, in ms since the first session. */
  get nextDeadline(): number {
    const deadlines = [...this.timelines.values()].map(({ windows }) => windows.peekFront()?.closesAt);
    return Math.min(...deadlines.filter((time) => time !== undefined));
  }

  observe(seen: Observation): void {
    if (this.failure) return;
    const { anchor, repeats, scope } = this.spec;
    if (scope === "session" && !seen.signal && seen.event.type === "SessionStarted") {
      const started = this.timelineOf(seen.session);
      if (!anchor) this.open(started, seen.time);
    }
    const timeline = scope === "run" ? this.timelineOf(undefined) : this.timelines.get(seen.session.id);
    if (!timeline) return;

    this.expire(timeline, seen.time);
    if (seen.isLast) {
      if (scope === "session") this.end(timeline, seen.session.id);
      return;
    }
    if (!timeline.windows.isEmpty()) this.count(timeline, seen);
    if (timeline.disorder && this.concerns(timeline)) this.failure ??= timeline.disorder;
    const isAnchor = anchor && seen.signal?.name === anchor.rule && seen.signal.phase === (anchor.phase ?? "fired");
    if (isAnchor && (repeats || !timeline.opened)) this.open(timeline, seen.time);
  }

  judge(now: number): Judgement {
    for (const timeline of this.timelines.values()) this.expire(timeline, now);
    if (this.failure) return { outcome: "fail", decided: true, detail: this.failure };

    const { anchor, windowMs } = this.spec;
    const open = [...this.timelines.values()].filter((each) => !each.windows.isEmpty() && this.concerns(each));
    const counts = open.map(({ count, windows }) => count - (windows.peekBack()?.base ?? 0));
    const short = counts.find((count) => count < this.min);
    if (open.length > 0 && windowMs !== undefined) {
      return { outcome: "inconclusive", decided: false, detail: `the run ended inside its window of ${windowMs} ms` };
    }
    if (short !== undefined) return { outcome: "fail", decided: false, detail: this.shortfall(short) };
    if (open.length + this.held === 0) {
      const detail = anchor ? `"${anchor.rule}" never happened, so its window never opened` : "no session was its own";
      return { outcome: "inconclusive", decided: false, detail };
    }
    return { outcome: "pass", decided: open.length === 0, detail: this.isOrder ? "in order" : `saw ${this.seen}` };
  }

  get isOrder(): boolean {
    return this.spec.steps.length > 1;
  }

  private timelineOf(session: SessionFacts | undefined): Timeline {
    const id = session?.id ?? WHOLE_RUN;
    const timeline = this.timelines.get(id) ?? new Timeline(session);
    this.timelines.set(id, timeline);
    return timeline;
  }

  /** A session that the selector rules out owes nothing. */
  private concerns({ session }: Timeline): boolean {
    return !session || this.spec.steps.every((step) => sessionMatches(step.session, session));
  }

  private open(timeline: Timeline, time: number): void {
    const { windowMs = Number.POSITIVE_INFINITY } = this.spec;
    // Of windows that never close, the first is the strictest for a maximum and the last for a minimum.
    if (!Number.isFinite(windowMs) && timeline.windows.length > 1) timeline.windows.pop();
    timeline.windows.push({ closesAt: time + windowMs, base: timeline.count });
    timeline.opened = true;
    this.settle(timeline);
  }

  private count(timeline: Timeline, seen: Observation): void {
    const { steps } = this.spec;
    const from = this.isOrder ? timeline.count : 0;
    const step = steps.findIndex((selector, index) => index >= from && selects(selector, seen));
    if (step < 0) return;
    if (step > from) {
      timeline.disorder ??= `step ${step + 1} came before step ${from + 1}`;
      return;
    }
    this.lastMatch = seen;
    this.seen++;
    timeline.count++;
    this.settle(timeline);
  }

  /** Closes the windows whose outcome no longer depends on time. */
  private settle({ windows, count }: Timeline): void {
    const { max } = this.spec;
    for (let window = windows.peekFront(); window; window = windows.peekFront()) {
      if (count - window.base > max)
        this.failure ??= `saw ${count - window.base}, and wanted ${max || "none"}${max ? " at most" : ""}`;
      if (Number.isFinite(max) || count - window.base < this.min) return;
      windows.shift();
      this.held++;
    }
  }

  private end(timeline: Timeline, sessionId: number): void {
    this.expire(timeline, Number.POSITIVE_INFINITY, ` before session ${sessionId} ended`);
    this.timelines.delete(sessionId);
  }

  private expire(timeline: Timeline, now: number, cutShort?: string): void {
    const { windows, count } = timeline;
    for (let window = windows.peekFront(); window && window.closesAt <= now; window = windows.peekFront()) {
      windows.shift();
      if (!this.concerns(timeline)) continue;
      if (count - window.base < this.min) this.failure ??= this.shortfall(count - window.base, cutShort);
      else this.held++;
    }
  }

  private shortfall(count: number, cutShort?: string): string {
    const { windowMs } = this.spec;
    const period = cutShort ?? (windowMs === undefined ? "" : ` within ${windowMs} ms`);
    return this.isOrder
      ? `step ${count + 1} did not happen${period}`
      : `saw ${count}${period}, and wanted ${this.min} at least`;
  }
}
