// One stream's queue of steps toward the peer. Only the front step ever runs, so nothing overtakes anything.

import Denque from "denque";
import type { Timer } from "../clock.js";
import type { ReleaseCause } from "../events.js";
import type { Side } from "../hook/hook.js";
import type { Session } from "../session/session.js";
import { releaseCause, type Wait, whenOver } from "../session/wait.js";
import type { SendStream } from "../transport.js";
import { Outlet } from "./outlet.js";

/** Time for the peer to read what has arrived, since a reset discards what it has not. */
const READ_MARGIN_MS = 5;

/** Lets a unit's bytes out at a shaped rate. */
export interface Pacer {
  queued(bytes: number): void;
  /** How many of `wanted` bytes may go now. After a zero, the pacer wakes the stream when there are more. */
  take(wanted: number): number;
  discarded(bytes: number): void;
}

export interface WriteStyle {
  readonly pacer?: Pacer;
  /** Pieces of at most `bytes`, each in its own packet. `last` says that the unit ends with this write. */
  readonly slice?: { readonly bytes: number; readonly gap: number; readonly last: boolean };
}

export interface WaitListener {
  released(cause: ReleaseCause): void;
  discarded(): void;
}

/** Is told what becomes of a stream's end. */
export interface EndListener {
  /** It has been handed to the transport. */
  written?(): void;
  /** It has left the socket. */
  readonly left?: () => void;
  /** Something else ended the stream first. */
  discarded?(): void;
}

type WriteStep = { readonly kind: "write"; bytes: Uint8Array; readonly style: WriteStyle | undefined };
type WaitStep = { readonly kind: "wait"; readonly wait: Wait; readonly listener: WaitListener | undefined };
/** Waits for what was written to leave the socket, and then for a gap or a round trip. */
type SettleStep = { readonly kind: "settle"; readonly gap: number | "round-trip"; done: boolean };
type Step =
  | WriteStep
  | WaitStep
  | SettleStep
  | { readonly kind: "call"; readonly callback: () => void }
  | { readonly kind: "end"; readonly code: bigint | undefined; readonly listener: EndListener };

export interface EgressOwner {
  readonly session: Session;
  readonly to: Side;
  /** The queue can move again. */
  wake(): void;
  /** FIN or a reset has been written, or never will be. */
  egressEnded(): void;
}

export class Egress {
  queuedBytes = 0;
  /** Nothing more is accepted: the stream's end is queued or past. */
  sealed = false;
  ended = false;
  /** When the last wait ended. Nothing behind it could have gone sooner. */
  releasedAt = 0;
  /** The latest deadline in the queue. */
  private tail = 0;
  private outlet: Outlet | undefined;
  private steps: Denque<Step> | undefined;
  /** Set while the front step waits for a timer, a gate or a flush. */
  private blocker: Timer | undefined;
  /** Time lost behind a gate or flow control is not the release timer's lateness. */
  private stalled = false;
  private stalledUntil = 0;
  private advancing = false;

  constructor(readonly owner: EgressOwner) {}

  get length(): number {
    return this.steps?.length ?? 0;
  }

  /** Whether the peer's flow control or stream credit is what the queue waits for. */
  get backedUp(): boolean {
    return this.outlet?.writable === false;
  }

  /** Whether the transport has its own copy of all that was written. */
  get holdsNoBytes(): boolean {
    return this.length === 0 && this.outlet?.copiedAll === true;
  }

  private get accepting(): boolean {
    return !this.sealed && !this.owner.session.lifetime.barred;
  }

  attach(destination: SendStream): void {
    this.outlet = new Outlet(this.owner.session, this.owner.to, destination);
  }

  setPriority(priority: number): void {
    this.outlet?.stream.setPriority(priority);
  }

  write(bytes: Uint8Array, style?: WriteStyle): void {
    if (bytes.length === 0 || !this.accepting) return;
    if (!style && this.length === 0 && this.outlet?.writable && !this.owner.session.lifetime.silent) {
      this.outlet.write(bytes);
      return;
    }
    style?.pacer?.queued(bytes.length);
    this.account(bytes.length);
    this.push({ kind: "write", bytes, style });
  }

  /** `wait`, moved back to the latest deadline ahead of it. */
  clampToTail(wait: Wait): Wait {
    if (wait.gate) return wait;
    this.tail = Math.max(this.tail, wait.until);
    return { until: this.tail };
  }

  wait(wait: Wait, listener?: WaitListener): void {
    if (this.accepting) this.push({ kind: "wait", wait, listener });
    else listener?.discarded();
  }

  /** Calls back when everything ahead has been handed to the transport. */
  call(callback: () => void): void {
    if (this.accepting) this.push({ kind: "call", callback });
  }

  /** Calls back when everything ahead has left the socket. Never, if the stream is cut first. */
  whenLeft(callback: () => void): void {
    this.call(() => this.outlet?.whenLeft(callback));
  }

  /** Queues FIN or, with a code, a reset that gives the bytes ahead of it time to arrive. */
  end(code: bigint | undefined, listener: EndListener): void {
    if (!this.accepting) {
      listener.discarded?.();
      return;
    }
    this.sealed = true;
    if (code !== undefined) this.push({ kind: "settle", gap: "round-trip", done: false });
    this.push({ kind: "end", code, listener });
  }

  /** Resets the stream ahead of the queue. Returns the bytes that this loses. */
  abort(code: bigint, left?: () => void): number {
    if (this.ended) return 0;
    const lost = this.discard();
    this.push({ kind: "end", code, listener: { left } });
    return lost;
  }

  /** Gives up a destination that is gone, or will never exist. Returns the bytes that this loses. */
  abandon(): number {
    this.outlet?.cut();
    if (this.ended) return 0;
    const lost = this.discard();
    this.markEnded();
    return lost;
  }

  /** Runs as many steps as can run now. */
  advance(): void {
    const { steps, outlet } = this;
    if (this.advancing || !steps || steps.isEmpty()) return;
    const { lifetime, memory } = this.owner.session;
    this.advancing = true;
    try {
      for (let step = steps.peekFront(); step && !this.blocker; step = steps.peekFront()) {
        if (!outlet || lifetime.silent || !this.run(step, steps, outlet)) {
          this.stalled ||= step.kind !== "wait" || step.wait.gate !== undefined || !outlet || lifetime.silent;
          break;
        }
      }
    } finally {
      this.advancing = false;
    }
    if (steps.isEmpty()) memory.queueEmptied(this);
  }

  /** Hands the transport what has been written. */
  commit(): void {
    this.outlet?.commit();
  }

  /** Calls back once the stream's end has left the socket, or never can. */
  whenEndLeft(callback: () => void): void {
    if (this.outlet) this.outlet.whenFlushed(callback);
    else callback();
  }

  private push(step: Step): void {
    this.steps ??= new Denque();
    if (this.steps.push(step) > 1) return;
    this.owner.session.memory.queueStarted(this);
    this.advance();
  }

  private account(bytes: number): void {
    this.queuedBytes += bytes;
    this.owner.session.memory.queued(bytes);
  }

  /** Returns false if `step` has to wait. */
  private run(step: Step, steps: Denque<Step>, outlet: Outlet): boolean {
    switch (step.kind) {
      case "write":
        return this.runWrite(step, steps, outlet);
      case "wait":
        return this.runWait(step, steps);
      case "settle":
        if (!step.done && outlet.wroteAnything) return this.startSettling(step, outlet);
        this.pass(steps);
        return true;
      case "call":
        this.pass(steps);
        step.callback();
        return true;
      case "end":
        this.pass(steps);
        outlet.end(step.code, step.listener.left);
        step.listener.written?.();
        this.markEnded();
        return true;
    }
  }

  private pass(steps: Denque<Step>): void {
    steps.shift();
    if (this.stalled) this.stalledUntil = this.owner.session.clock.now();
    this.stalled = false;
  }

  private runWrite(step: WriteStep, steps: Denque<Step>, outlet: Outlet): boolean {
    if (!outlet.writable) return false;
    const { bytes, style: { pacer, slice } = {} } = step;
    const wanted = Math.min(bytes.length, slice?.bytes ?? bytes.length);
    const count = pacer ? pacer.take(wanted) : wanted;
    if (count === 0) return false;

    const whole = count === bytes.length;
    outlet.write(whole ? bytes : bytes.subarray(0, count));
    this.account(-count);
    if (whole) this.pass(steps);
    else step.bytes = bytes.subarray(count);
    if (slice && !(whole && slice.last)) steps.unshift({ kind: "settle", gap: slice.gap, done: false });
    return true;
  }

  private runWait({ wait, listener }: WaitStep, steps: Denque<Step>): boolean {
    const { session } = this.owner;
    const cause = releaseCause(session, wait);
    if (!cause) {
      this.blocker = whenOver(session, wait, () => this.unblock());
      return false;
    }
    if (cause === "time" && listener && !this.stalled) {
      session.shared.lateness.record(session.clock.now() - Math.max(wait.until, this.stalledUntil));
    }
    this.pass(steps);
    this.releasedAt = session.clock.now();
    listener?.released(cause);
    return true;
  }

  private startSettling(step: SettleStep, outlet: Outlet): false {
    const { clock, legs } = this.owner.session;
    const flush: Timer = { cancel(): void {} };
    const settled = (): void => {
      step.done = true;
      this.unblock();
    };
    this.blocker = flush;
    outlet.whenFlushed(() => {
      if (this.blocker !== flush) return;
      if (step.gap === 0) settled();
      else if (step.gap !== "round-trip") this.blocker = clock.at(clock.now() + step.gap, settled);
      else this.blocker = clock.deadline(clock.now() + legs[this.owner.to].stats().rttMs + READ_MARGIN_MS, settled);
    });
    return false;
  }

  private unblock(): void {
    this.blocker = undefined;
    this.owner.wake();
  }

  private discard(): number {
    const lost = this.queuedBytes;
    const steps = this.steps?.toArray() ?? [];
    this.sealed = true;
    this.tail = 0;
    this.steps?.clear();
    this.blocker?.cancel();
    this.blocker = undefined;
    this.outlet?.cut();
    this.account(-lost);
    this.owner.session.memory.queueEmptied(this);
    for (const step of steps) {
      if (step.kind === "write") step.style?.pacer?.discarded(step.bytes.length);
      else if (step.kind === "wait") step.listener?.discarded();
      else if (step.kind === "end") step.listener.discarded?.();
    }
    return lost;
  }

  private markEnded(): void {
    this.ended = true;
    this.owner.egressEnded();
  }
}
