// One unit that a rule took, followed until it is known whether the fault reached the peer.

import { explainRefusal } from "@moqtap/capability/internal";
import { type Clock, Gate, type ProxyEvent, type ReleaseCause, type Side } from "@moqtap/engine";
import { NotPossible } from "../actions/build-action.js";
import type { Observation } from "../matching/observation.js";
import type { Latch, Rule } from "./rule.js";

/** An event that tells what became of an action. */
export type Outcome = Extract<ProxyEvent, { type: "ActionApplied" | "ActionRefused" | "ActionFailed" }>;

const CUT_SHORT = {
  limit: "the hold timed out at the longest hold, the limit maxHoldMs",
  teardown: "the session ended while the unit was held",
};

/** Effects after which the unit itself does not reach the peer. */
const WITHHOLDING: readonly string[] = [
  "Dropped",
  "Elided",
  "Truncated",
  "StreamReset",
  "StreamFinished",
  "StreamRejected",
];

export interface HitListener {
  /** The effect has been carried out in the proxy. */
  applied(): void;
  /** It has reached the peer. `withheld` says that the unit has not. */
  fired(withheld: boolean): void;
}

/**
 * What shows that a fault has reached the peer: the unit's turn passing on the socket, the first bytes of a stream
 * that waited, what the action itself sent (by its event's `seq`), the peer's running out of stream credit, or an object's having to wait.
 */
export type Proof = "unit" | "stream" | "credit" | "pacing" | { readonly sent: number };

export class Hit {
  /** Undefined until the effect has been carried out, or a whole stream waits. */
  awaits: Proof | undefined;
  readonly #listener: HitListener;
  #settled = false;
  #applied = false;
  #withheld = false;
  #heldBack = false;
  #stopWaiting: (() => void) | undefined;

  constructor(
    readonly rule: Rule,
    readonly unit: Observation,
    listener: HitListener,
  ) {
    this.#listener = listener;
  }

  get settled(): boolean {
    return this.#settled;
  }

  /** The rule has made its unit wait, and that has not yet gone on. */
  get isWaiting(): boolean {
    return this.#heldBack && !this.#applied;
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
    this.#stopWaiting = (): void => {
      timer?.cancel();
      unsubscribe();
    };
    return gate;
  }

  told(event: Outcome): void {
    if (event.type === "ActionRefused")
      this.#lose("refused", `${event.refusal.kind}: ${explainRefusal(event.refusal)}`);
    else if (event.type === "ActionFailed") this.miss(event.error);
    else if (!this.waitEnded(event.releasedBy)) this.#carriedOut(event);
  }

  /** Returns true if the wait was cut short, which is a miss. */
  waitEnded(releasedBy: ReleaseCause | undefined): boolean {
    if (releasedBy !== "limit" && releasedBy !== "teardown") return false;
    this.miss(CUT_SHORT[releasedBy]);
    return true;
  }

  /** The proof that it awaits has come. */
  reached(): void {
    if (this.#settled) return;
    this.#apply();
    this.#settled = true;
    this.#stopWaiting?.();
    this.rule.fired(this.unit);
    this.#listener.fired(this.#withheld);
  }

  /** `side` has given up on the session. If it was still waiting for this unit, it has felt the wait. */
  gaveUp(side: Side): void {
    if (!this.isWaiting || this.unit.from === side) return;
    this.#withheld = true;
    this.reached();
  }

  /** `why` the proof that it awaits will never come. */
  cut(why: string): void {
    this.miss(this.#applied ? `it never reached the peer, because ${why}` : why);
  }

  miss(why: string): void {
    this.#lose("missed", why);
  }

  #carriedOut({ site, effect, seq }: Extract<Outcome, { type: "ActionApplied" }>): void {
    const isStream = site === "StreamOpen" || site === "StreamHeader";
    const { pass, serializeAfter } = this.rule.spec.do;
    if (effect.kind === "Queued" || (isStream && pass)) {
      this.#heldBack = effect.kind === "Queued";
      if (isStream) this.awaits = "stream";
    } else if (isStream && effect.kind === "ForwardedVerbatim") {
      const tooLate =
        serializeAfter === undefined ? "the stream ended first" : "the stream to follow had already ended";
      this.miss(effect.exempt ? "the control stream is exempt" : tooLate);
    } else if (effect.kind === "SourceStopped" && effect.tooLate) {
      this.miss("the sender had already ended the stream");
    } else if (!this.#settled) {
      this.#withheld = WITHHOLDING.includes(effect.kind);
      this.#apply();
      // These send the receiver nothing that could be waited for.
      const atOnce =
        ["SourceStopped", "SessionClosing", "Blackholed"].includes(effect.kind) ||
        (site === "StreamOpen" && effect.kind === "StreamRejected");
      if (atOnce) this.reached();
      else if (effect.kind === "StreamsStalled") this.awaits = "credit";
      else if (effect.kind === "Throttled") this.awaits = "pacing";
      else this.awaits = isStream || site === "Session" ? { sent: seq } : "unit";
    }
  }

  #apply(): void {
    if (!this.#applied) this.#listener.applied();
    this.#applied = true;
  }

  #lose(outcome: "refused" | "missed", why: string): void {
    if (this.#settled) return;
    this.#settled = true;
    this.#stopWaiting?.();
    this.rule.note(outcome, why);
  }
}
