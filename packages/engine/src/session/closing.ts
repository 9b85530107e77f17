// Ends a session. The proxy has acknowledged what a peer sent before its close, so it owes that to the other peer:
// the close is passed on after it, for as long as that peer keeps taking it. The proxy's own close waits only briefly.

import type { Clock, Timer } from "../contract/clock.js";
import type { DiscardCause } from "../contract/events.js";
import type { Limits } from "../contract/options.js";
import type { CloseInfo, Connection } from "../contract/transport.js";
import type { Side } from "../hook/hook.js";
import { SIDES } from "../hook/sides.js";
import type { Budget } from "../lifetime/budget.js";
import { type Ending, INTERNAL_ERROR, type Lifetime } from "../lifetime/lifetime.js";
import type { Reporter } from "../report/reporter.js";
import { carriableCode } from "../sending/codes.js";

/** What is left to a peer's close when the whole proxy shuts down. */
const SHUTDOWN_GRACE_MS = 2000;
const PROGRESS_CHECKS_PER_STALL = 10;

const utf8 = new TextEncoder();

interface Parts {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly reporter: Reporter;
  readonly lifetime: Lifetime;
  readonly budget: Budget;
  readonly legs: Readonly<Record<Side, Connection>>;
}

/** What a session still holds. */
export interface Holdings {
  /** Whether anything waits for a peer to take it. */
  awaitsPeer(): boolean;
  loseDestination(side: Side, cause: DiscardCause): void;
  loseSource(side: Side): void;
  /** Lets go of everything, and reports it. */
  abandon(cause: DiscardCause): void;
}

export class Closing {
  /** Resolves once both legs have closed. */
  readonly closed: Promise<void>;
  readonly #parts: Parts;
  readonly #holdings: Holdings;
  readonly #openLegs = new Set<Side>(SIDES);
  #settleClosed: () => void = () => {};
  /** The code that each leg is closed with. */
  readonly #codes: Partial<Record<Side, bigint>> = {};
  /** The first peer's close, which a blackhole may hide for a time. */
  #first: Ending | undefined;
  #ending: Ending | undefined;
  #stage: "queues" | "transports" | "over" = "queues";
  #deadline: { readonly at: number; readonly timer: Timer } | undefined;
  #progressCheck: Timer | undefined;

  constructor(parts: Parts, holdings: Holdings) {
    this.#parts = parts;
    this.#holdings = holdings;
    this.closed = new Promise((resolve) => {
      this.#settleClosed = resolve;
    });
  }

  /** Whether the session's last event has been emitted. */
  get over(): boolean {
    return this.#stage === "over";
  }

  /** The session has begun to close. */
  begin(ending: Ending): void {
    const { limits } = this.#parts;
    this.#ending = ending;
    this.#allow(ending.by === "proxy" ? limits.drainMs : limits.maxDrainMs);
    if (ending.by !== "proxy") this.#watchProgress(this.#delivered(), 0);
    this.checkDrained();
  }

  /** Called when a queue empties. The check waits a turn, for what is being forwarded in this one. */
  checkDrained(): void {
    const { lifetime, budget } = this.#parts;
    if (!this.#ending || this.#stage !== "queues") return;
    lifetime.after(0, () => {
      const hopeless = lifetime.blackholedForEver || this.#ending?.by === "proxy";
      if (lifetime.blackholed ? hopeless : budget.drained) this.#closeLegs();
    });
  }

  /** The whole proxy is shutting down. */
  shutDown(reason: string): void {
    this.#parts.lifetime.close({ by: "proxy", code: 0n, reason, failed: false });
    if (this.#ending?.by !== "proxy") this.#allow(SHUTDOWN_GRACE_MS);
  }

  legClosed(side: Side, { by, code, bare, reason }: CloseInfo): void {
    this.#openLegs.delete(side);
    if (by === "transport") this.peerLost(side, new TextDecoder().decode(reason));
    else if (by === "peer" || this.#stage === "queues") this.#peerLeft({ by: side, code, bare, reason, failed: false });
    else this.#disconnect(side, this.#cause);
    if (this.#stage === "queues") this.#holdings.loseSource(side);
    if (this.#openLegs.size > 0) return;
    this.#finish();
    this.#settleClosed();
  }

  /** `side` no longer answers. Its connection may still be open, with data to read. */
  peerLost(side: Side, cause: string): void {
    this.#peerLeft({ by: side, code: INTERNAL_ERROR, reason: `moqtap: the ${side} was lost: ${cause}`, failed: true });
  }

  /** Why what is still held when time runs out is lost. */
  get #cause(): DiscardCause {
    if (this.#parts.lifetime.blackholed) return "blackhole";
    return this.#ending?.by === "proxy" ? "proxy-closed" : "drain-limit";
  }

  #peerLeft(ending: Ending & { readonly by: Side }): void {
    const { lifetime, reporter } = this.#parts;
    const { by: from, reason, ...closure } = ending;
    if (!lifetime.isConnected(from)) return;
    const endsSession = !lifetime.closing && !this.#first;
    reporter.emit({ type: "PeerClosed", from, ...closure, reason: reporter.redactor.text(reason), endsSession });
    this.#disconnect(from, "receiver-closed");
    const otherIsThere = SIDES.some((side) => lifetime.isConnected(side));
    this.#first ??= ending;
    if (lifetime.blackholed && otherIsThere) this.#hideClose(ending);
    else lifetime.close(this.#first);
  }

  #disconnect(side: Side, cause: DiscardCause): void {
    if (!this.#parts.lifetime.isConnected(side)) return;
    this.#parts.lifetime.disconnect(side);
    this.#holdings.loseDestination(side, cause);
  }

  /** A blackhole hides a close too, but under an endless one the other leg must not live for ever. */
  #hideClose(ending: Ending): void {
    const { lifetime, limits, reporter } = this.#parts;
    lifetime.outsideBlackhole(() => lifetime.close(ending));
    lifetime.after(limits.maxHoldMs, () => {
      if (lifetime.closing || !lifetime.blackholedForEver) return;
      reporter.impair({ kind: "HoldClamped", requested: undefined, applied: limits.maxHoldMs });
      lifetime.close(ending);
    });
  }

  /** Sets the deadline, or brings it forward. */
  #allow(ms: number): void {
    const { clock } = this.#parts;
    const at = clock.now() + ms;
    if (this.#stage === "over" || (this.#deadline && this.#deadline.at <= at)) return;
    this.#deadline?.timer.cancel();
    this.#deadline = { at, timer: clock.deadline(at, () => this.#timeIsUp()) };
  }

  #timeIsUp(): void {
    if (this.#stage === "queues" && this.#ending?.by === "proxy") this.#closeLegs();
    else this.#finish();
  }

  #delivered(): number {
    return SIDES.reduce((sum, side) => sum + (this.#parts.legs[side].deliveredBytes ?? 0), 0);
  }

  /** Waiting for a delay or for shaping is no stall. */
  #watchProgress(delivered: number, stalledChecks: number): void {
    const { clock, limits } = this.#parts;
    this.#progressCheck = clock.deadline(clock.now() + limits.maxDrainStallMs / PROGRESS_CHECKS_PER_STALL, () => {
      const now = this.#delivered();
      const stalled = now === delivered && (this.#stage === "transports" || this.#holdings.awaitsPeer());
      if (stalled && stalledChecks + 1 >= PROGRESS_CHECKS_PER_STALL) this.#finish();
      else this.#watchProgress(now, stalled ? stalledChecks + 1 : 0);
    });
  }

  /** Nothing more is written. Each transport closes once it has delivered what it holds. */
  #closeLegs(): void {
    const { lifetime, limits } = this.#parts;
    if (this.#stage !== "queues") return;
    this.#stage = "transports";
    lifetime.stop();
    if (this.#ending?.by === "proxy") {
      this.#deadline?.timer.cancel();
      this.#deadline = undefined;
      this.#allow(limits.drainMs);
    }
    // The deadline here comes first, so that what is cut is known.
    this.#sendClose(2 * Math.max(limits.drainMs, limits.maxDrainMs));
  }

  #sendClose(drainMs: number): void {
    const { lifetime, legs, reporter } = this.#parts;
    const ending = this.#ending as Ending;
    const reason = typeof ending.reason === "string" ? utf8.encode(ending.reason) : ending.reason;
    for (const side of this.#openLegs) {
      const code = this.#codes[side] ?? carriableCode(ending, legs[side], reporter, {});
      this.#codes[side] = code;
      legs[side].close(code, reason, lifetime.isConnected(side) ? drainMs : 0, ending.bare);
    }
  }

  #finish(): void {
    const { lifetime, reporter } = this.#parts;
    if (this.#stage === "over") return;
    this.#stage = "over";
    lifetime.stop();
    this.#deadline?.timer.cancel();
    this.#progressCheck?.cancel();
    const ending = this.#ending as Ending;
    try {
      this.#holdings.abandon(this.#cause);
    } finally {
      this.#sendClose(0);
      reporter.emit({ type: "SessionEnded", ...ending, reason: reporter.redactor.text(ending.reason) });
      for (const side of SIDES) lifetime.disconnect(side);
    }
  }
}
