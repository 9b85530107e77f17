// Joins the conformance checker to an engine. Loaded only for a proxy that is observed.

import { Checker, Tally, type Violation } from "@moqtap/conformance";
import type { Clock, Conformance, Finding, ProxyEvent, Timer } from "@moqtap/engine";
import { messageOf } from "./options/errors.js";

/** How often a silent proxy looks at what only time can settle, such as a request with no reply. */
const TICK_MS = 500;
const NOTHING: readonly Finding[] = [];

export class LiveChecker {
  readonly #clock: Clock;
  readonly #report: (finding: Finding) => void;
  readonly #tally = new Tally();
  readonly #checker: Checker;
  #found: Finding[] = [];
  #timer: Timer | undefined;
  #hasFailed = false;

  /** `report` takes what is found between events. */
  constructor(clock: Clock, report: (finding: Finding) => void, networkImpaired: boolean) {
    const onViolation = ({ seq, time, ...finding }: Violation): void => void this.#found.push(finding);
    this.#checker = new Checker({ onViolation, networkImpaired });
    this.#clock = clock;
    this.#report = report;
  }

  readonly judge = (event: ProxyEvent): readonly Finding[] => this.#check(event);

  conformance(): Conformance {
    const coverage = this.#checker.coverage();
    const failure = this.#hasFailed ? [{ reason: "all traffic after the checker failed", count: 1 }] : [];
    return { violations: this.#tally.list(), ...coverage, notJudged: [...coverage.notJudged, ...failure] };
  }

  /** With no `event`, only time has passed. */
  #check(event?: ProxyEvent): readonly Finding[] {
    if (this.#hasFailed) return NOTHING;
    try {
      if (event) this.#checker.observe(event);
      else this.#checker.passTime(this.#clock.now());
    } catch (error) {
      this.#hasFailed = true;
      process.emitWarning(
        `The conformance checker failed, and traffic goes on unjudged: ${messageOf(error)}`,
        "moqtap",
      );
    }
    this.#keepTime(event);
    if (this.#found.length === 0) return NOTHING;
    for (const finding of this.#found) this.#tally.add(finding);
    return this.#found.splice(0);
  }

  /** Any event of a session may have begun a wait. */
  #keepTime(event: ProxyEvent | undefined): void {
    if ((!event || event.type === "SessionEnded") && (this.#hasFailed || !this.#checker.isWaiting)) {
      this.#timer?.cancel();
      this.#timer = undefined;
      return;
    }
    if (this.#timer || event?.sessionId === 0) return;
    this.#timer = this.#clock.deadline(this.#clock.now() + TICK_MS, () => {
      this.#timer = undefined;
      for (const finding of this.#check()) this.#report(finding);
    });
  }
}
