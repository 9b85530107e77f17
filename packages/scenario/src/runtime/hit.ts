// One unit that a rule took, followed until it is known whether the fault really happened.

import { explainRefusal } from "@moqtap/capability/internal";
import { type Clock, Gate, type ProxyEvent, type ReleaseCause } from "@moqtap/engine";
import { NotPossible } from "../actions/build-action.js";
import type { Phase } from "../syntax/actions.js";
import type { Latch, Rule } from "./rule.js";

/** An event that tells what became of an action. */
export type Outcome = Extract<ProxyEvent, { type: "ActionApplied" | "ActionRefused" | "ActionFailed" }>;

const CUT_SHORT = {
  limit: "the hold timed out at the longest hold, the limit maxHoldMs",
  teardown: "the session ended while the unit was held",
};

export class Hit {
  /** True while a whole stream waits. Its fault has happened once its first bytes leave. */
  awaitsStream = false;
  private state: "open" | "fired" | "lost" = "open";
  private stopWaiting: (() => void) | undefined;

  constructor(
    readonly rule: Rule,
    private readonly signal: (phase: Phase) => void,
  ) {}

  get settled(): boolean {
    return this.state !== "open";
  }

  /** A gate that opens with `latch`, or at the trigger's timeout. */
  gateFor(latch: Latch | undefined, clock: Clock): Gate {
    if (!latch || latch.gate.released) throw new NotPossible("what it waits for had already passed");
    const gate = new Gate();
    const timeout = this.rule.trigger?.timeout;
    const giveUp = (): void => {
      this.miss(`the hold timed out after ${timeout} ms`);
      gate.release();
    };
    const timer = timeout === undefined ? undefined : clock.deadline(clock.now() + timeout, giveUp);
    const unsubscribe = latch.gate.onRelease(() => {
      timer?.cancel();
      gate.release();
    });
    this.stopWaiting = (): void => {
      timer?.cancel();
      unsubscribe();
    };
    return gate;
  }

  told(event: Outcome): void {
    if (event.type === "ActionRefused") {
      this.lose("refused", `${event.refusal.kind}: ${explainRefusal(event.refusal)}`);
    } else if (event.type === "ActionFailed") {
      this.miss(event.error);
    } else if (event.releasedBy === "limit" || event.releasedBy === "teardown") {
      this.miss(CUT_SHORT[event.releasedBy]);
    } else {
      this.applied(event);
    }
  }

  /** The unit has left the socket, or its turn has passed. */
  left(): void {
    if (this.awaitsStream) this.fire();
    if (this.state === "fired") this.signal("forwarded");
  }

  streamWaitEnded(releasedBy: ReleaseCause | undefined): void {
    if (releasedBy === "limit" || releasedBy === "teardown") this.miss(CUT_SHORT[releasedBy]);
  }

  miss(why: string): void {
    this.lose("missed", why);
  }

  private applied({ site, effect }: Extract<Outcome, { type: "ActionApplied" }>): void {
    const isStream = site === "StreamOpen" || site === "StreamHeader";
    const { pass, serializeAfter } = this.rule.spec.do;
    if (effect.kind === "Queued" || (isStream && pass)) {
      this.awaitsStream = isStream;
    } else if (isStream && effect.kind === "ForwardedVerbatim") {
      if (effect.exempt) this.miss("the control stream is exempt");
      else
        this.miss(serializeAfter === undefined ? "the stream ended first" : "the stream to follow had already ended");
    } else {
      this.fire();
      // These have no unit whose departure could be awaited.
      if (isStream || site === "Session") this.left();
    }
  }

  private fire(): void {
    if (this.settled) return;
    this.state = "fired";
    this.stopWaiting?.();
    this.rule.tally.fired++;
    this.signal("fired");
  }

  private lose(outcome: "refused" | "missed", why: string): void {
    if (this.settled) return;
    this.state = "lost";
    this.stopWaiting?.();
    this.rule.note(outcome, why);
  }
}
