import type { Timer } from "../clock.js";
import type { Place } from "../events.js";
import { Gate } from "../hook/gate.js";
import type { Side } from "../hook/hook.js";
import type { CloseInfo } from "../transport.js";
import type { Session } from "./session.js";
import { SIDES } from "./sides.js";

/** The session termination code INTERNAL_ERROR, the same on every draft. */
const INTERNAL_ERROR = 1n;

const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder() };

interface Ending {
  readonly by: Side | "proxy";
  readonly code: bigint;
  readonly reason: Uint8Array | string;
  readonly failed: boolean;
}

/** Whether a session is forwarding, silent (in a blackhole), draining or closed, and the moves between those. */
export class Lifetime {
  /** Released when closing starts. Holds let go then. */
  readonly teardown = new Gate();
  /** Resolves once both legs have closed. */
  readonly closed: Promise<void>;
  /** While true, nothing is forwarded and nothing is closed. */
  silent = false;
  closing = false;
  /** Once true, nothing new is queued. After a peer's close, what was read from it may still go on. */
  barred = false;
  /** Set from the start of closing until the legs are closed. */
  private draining: Ending | undefined;
  private readonly openLegs = new Set<Side>(SIDES);
  private silence: { readonly until: number; readonly timer: Timer | undefined } | undefined;
  private afterSilence: (() => void)[] = [];
  private readonly timers = new Set<Timer>();
  private settleClosed: () => void = () => {};

  constructor(private readonly session: Session) {
    this.closed = new Promise((resolve) => {
      this.settleClosed = resolve;
    });
  }

  /** Whether anything may still be opened or sent toward `side`. */
  reaches(side: Side): boolean {
    return this.openLegs.has(side) && (!this.closing || this.draining !== undefined);
  }

  /** A deadline that is cancelled when the session ends. */
  after(ms: number, callback: () => void): Timer {
    const { clock } = this.session;
    const timer = clock.deadline(clock.now() + ms, () => {
      this.timers.delete(timer);
      callback();
    });
    this.timers.add(timer);
    return timer;
  }

  blackhole(ms: number): void {
    const until = this.session.clock.now() + ms;
    if (this.silence && this.silence.until >= until) return;
    this.silence?.timer?.cancel();
    this.silence = { until, timer: Number.isFinite(ms) ? this.after(ms, () => this.endSilence()) : undefined };
    this.silent = true;
  }

  /** Runs `act` now or, in a blackhole, when that ends. */
  whenAudible(act: () => void): void {
    if (this.silent) this.afterSilence.push(act);
    else act();
  }

  /** `code` if the leg toward `to` can carry it, else the largest that it can, with a report. */
  fit(code: bigint, to: Side, where: Place): bigint {
    const sent = this.session.legs[to].maxErrorCode;
    if (code <= sent) return code;
    this.session.reporter.impair({ kind: "CodeClamped", code, sent }, where);
    return sent;
  }

  legClosed(side: Side, { by, code, reason }: CloseInfo): void {
    this.openLegs.delete(side);
    this.session.streams.legClosed(side);
    if (this.openLegs.size === 0) this.settleClosed();

    const lost = `moqtap: the ${side} was lost: ${utf8.decoder.decode(reason)}`;
    const ending: Ending =
      by === "transport"
        ? { by: side, code: INTERNAL_ERROR, reason: lost, failed: true }
        : { by: side, code, reason, failed: false };
    if (this.openLegs.size === 0) {
      this.close(ending);
      this.finish();
    } else if (this.silent && !this.closing) {
      this.hideClose(ending);
    } else {
      this.close(ending);
    }
  }

  /** Gives up on the session, and tells both peers why. */
  fail(cause: string): void {
    this.close({ by: "proxy", code: INTERNAL_ERROR, reason: `moqtap: ${cause}`, failed: true });
  }

  /** The first call wins. Queues drain, for a bounded time, before the legs are closed. */
  close(ending: Ending): void {
    if (this.closing) return;
    this.closing = true;
    this.barred = ending.by === "proxy";
    this.draining = ending;
    this.after(this.session.limits.drainMs, () => this.finish());
    this.teardown.release();
    this.checkDrained();
  }

  /** Called when a queue empties. The check waits a turn, for what is being forwarded in this one. */
  checkDrained(): void {
    if (!this.draining) return;
    this.after(0, () => {
      if (this.silent || this.session.memory.drained) this.finish();
    });
  }

  /** A blackhole hides a close too, but under an endless one the other leg must not live for ever. */
  private hideClose(ending: Ending): void {
    const { limits, reporter } = this.session;
    this.afterSilence.unshift(() => this.close(ending));
    this.after(limits.maxHoldMs, () => {
      if (this.closing || this.silence?.timer) return;
      reporter.impair({ kind: "HoldClamped", requested: undefined, applied: limits.maxHoldMs });
      this.close(ending);
    });
  }

  private endSilence(): void {
    this.silence = undefined;
    this.silent = false;
    const deferred = this.afterSilence;
    this.afterSilence = [];
    for (const act of deferred) this.whenAudible(act);
    this.session.streams.wakeAll();
  }

  private finish(): void {
    const ending = this.draining;
    if (!ending) return;
    const { legs, limits, reporter } = this.session;
    this.draining = undefined;
    this.barred = true;
    for (const timer of this.timers) timer.cancel();
    this.afterSilence = [];
    const reason = typeof ending.reason === "string" ? utf8.encoder.encode(ending.reason) : ending.reason;
    try {
      this.session.abandon();
    } finally {
      for (const side of this.openLegs) legs[side].close(this.fit(ending.code, side, {}), reason, limits.drainMs);
      reporter.emit({ type: "SessionEnded", ...ending, reason: this.session.shared.redactor.text(reason) });
    }
  }
}
