import { atTime } from "../matching/describe.js";
import type { Observation } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { ReportListener } from "./client-reports.js";
import { doubted, failed, type Judge, type Judgement, neverOpened, opensWindow, passed, skipped } from "./judge.js";

/** Bounds each value that the client reports for a metric. */
export class MetricBound implements Judge, ReportListener {
  readonly #spec: ExpectationSpec<"metric">;
  #opensAt: number | undefined;
  #count = 0;
  #failure: Judgement | undefined;

  constructor(spec: ExpectationSpec<"metric">) {
    this.#spec = spec;
    if (!spec.anchor) this.#opensAt = 0;
  }

  get #closesAt(): number {
    return (this.#opensAt ?? 0) + (this.#spec.windowMs ?? Number.POSITIVE_INFINITY);
  }

  observe(seen: Observation): void {
    if (opensWindow(this.#spec.anchor, seen)) this.#opensAt ??= seen.time;
  }

  measured(metric: string, value: number, time: number): void {
    const { check, min, max } = this.#spec;
    if (metric !== check.metric || this.#opensAt === undefined || time > this.#closesAt) return;
    this.#count++;
    if (value >= min && value <= max) return;
    const bound = value > max ? `${max} at most` : `${min} at least`;
    this.#failure ??= failed(`the client reported ${value} ${atTime(time)}, and ${bound} was wanted`, time);
  }

  judge(now: number): Judgement {
    const { check, anchor } = this.#spec;
    if (this.#failure) return this.#failure;
    if (this.#count > 0) return passed(`${this.#count} reported`, check.optional || now >= this.#closesAt);
    const why = `the client reported no ${check.metric}`;
    if (check.optional) return skipped(why);
    return this.#opensAt === undefined ? neverOpened(anchor) : doubted(why, now >= this.#closesAt);
  }
}
