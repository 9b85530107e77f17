// What every kind of expectation has in common.

import type { Observation } from "../matching/observation.js";
import type { Moment } from "../syntax/expectations.js";

export type Outcome = "pass" | "fail" | "inconclusive";

/** How an expectation would stand if the run ended now. */
export interface Judgement {
  readonly outcome: Outcome;
  /** False if more time could change the outcome. */
  readonly decided: boolean;
  readonly detail: string;
  /** When it failed, in ms since the first session started. */
  readonly failedAt?: number;
  /** An optional expectation that had nothing to judge. It does not stand in the way of a pass. */
  readonly skipped?: true;
}

/** Judges one expectation as observations come. */
export interface Judge {
  observe?(seen: Observation): void;
  judge(now: number): Judgement;
}

export function passed(detail: string, decided = true): Judgement {
  return { outcome: "pass", decided, detail };
}

export function skipped(why: string, decided = true): Judgement {
  return { ...passed(`not checked: ${why}`, decided), skipped: true };
}

export function failed(detail: string, failedAt: number): Judgement {
  return { outcome: "fail", decided: true, detail, failedAt };
}

export function doubted(detail: string, decided = false): Judgement {
  return { outcome: "inconclusive", decided, detail };
}

/** Whether a window opens here. With no anchor, it opens with a session. */
export function opensWindow(anchor: Moment | undefined, { signal, event }: Observation): boolean {
  if (!anchor) return !signal && event.type === "SessionStarted";
  return signal?.name === anchor.rule && signal.phase === (anchor.phase ?? "fired");
}

export function neverOpened(anchor: Moment | undefined): Judgement {
  return doubted(anchor ? `"${anchor.rule}" never happened, so its window never opened` : "no session was its own");
}
