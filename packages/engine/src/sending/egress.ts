// One stream's queue of steps toward the peer. Only the front step ever runs, so nothing overtakes anything.
// Its end goes through three stages: sealed (queued), ended (handed to the transport) and done (the peer has it).

import Denque from "denque";
import type { Timer } from "../contract/clock.js";
import type { Connection, PeerLimit, SendStream } from "../contract/transport.js";
import type { Side } from "../hook/hook.js";
import type { Budget } from "../lifetime/budget.js";
import { releaseCause, type Wait, type WaitParts, whenOver } from "../lifetime/wait.js";
import type { Reporter } from "../report/reporter.js";
import type { WaitLedger } from "../report/waits.js";
import type { EndCode } from "./codes.js";
import { type OnLeft, Outlet, type OutletListener } from "./outlet.js";
import {
  causeOfStall,
  discardStep,
  type EndListener,
  type EndStep,
  type Reset,
  type SettleStep,
  type Step,
  splitSteps,
  type WaitListener,
  type WaitStep,
  type WriteStep,
  type WriteStyle,
} from "./steps.js";

/** Time for the peer to read what has arrived, since a reset discards what it has not. */
const READ_MARGIN_MS = 5;

export interface EgressParts extends WaitParts {
  readonly budget: Budget;
  readonly reporter: Reporter;
  readonly legs: Readonly<Record<Side, Connection>>;
}

export interface EgressListener {
  /** The queue can move again. */
  wake(): void;
  /** The peer sent STOP_SENDING. */
  destinationStopped(stop: EndCode): void;
  /** FIN or a reset has been written, or never will be. */
  egressEnded(): void;
  /** Nothing of the stream is left in the transport. */
  egressDone(): void;
}

export class Egress implements OutletListener {
  readonly #parts: EgressParts;
  readonly #to: Side;
  readonly #listener: EgressListener;
  readonly #waits: WaitLedger | undefined;
  #stage: "open" | "sealed" | "ended" | "done" = "open";
  #outlet: Outlet | undefined;
  #priority = 0;
  #steps: Denque<Step> | undefined;
  #queuedBytes = 0;
  #lostBytes = 0;
  /** The transport's share of the loss has been counted. */
  #countedUndelivered = false;
  #releasedAt = 0;
  /** The latest deadline in the queue. */
  #tail = 0;
  /** Set while the front step waits for a timer, a gate or a flush. */
  #blocker: Timer | undefined;
  /** Time lost behind a gate or flow control is not the release timer's lateness. */
  #stalled = false;
  #stalledUntil = 0;
  #advancing = false;

  constructor(parts: EgressParts, to: Side, listener: EgressListener, waits?: WaitLedger) {
    this.#waits = waits;
    this.#parts = parts;
    this.#to = to;
    this.#listener = listener;
  }

  get sealed(): boolean {
    return this.#stage !== "open";
  }

  get ended(): boolean {
    return this.#stage === "ended" || this.#stage === "done";
  }

  get done(): boolean {
    return this.#stage === "done";
  }

  get length(): number {
    return this.#steps?.length ?? 0;
  }

  get queuedBytes(): number {
    return this.#queuedBytes;
  }

  /** Queued or written so far. */
  get acceptedBytes(): number {
    return this.#queuedBytes + (this.#outlet?.writtenBytes ?? 0);
  }

  /** When the last wait ended. Nothing behind it could have gone sooner. */
  get releasedAt(): number {
    return this.#releasedAt;
  }

  /** The stream's ID on the departing leg, once it has one. */
  get streamId(): bigint | undefined {
    return this.#outlet?.id;
  }

  /** Whether the peer's flow control, its stream credit or the path is what the queue waits for. */
  get backedUp(): boolean {
    return this.#outlet?.writable === false;
  }

  /** Whether it is the peer's turn to make progress. */
  get awaitsPeer(): boolean {
    return !this.done && (this.backedUp || (this.#outlet?.undeliveredBytes ?? 0) > 0);
  }

  /** Whether the transport has its own copy of all that was written. */
  get holdsNoBytes(): boolean {
    return this.length === 0 && this.#outlet?.copiedAll === true;
  }

  /** Not a getter: V8 calls a private one through its runtime, each time. */
  #accepting(): boolean {
    return this.#stage === "open" && this.#parts.lifetime.accepting;
  }

  /** The outlet, if a step would run at once and so needs no queue. */
  #idleOutlet(): Outlet | undefined {
    const { lifetime } = this.#parts;
    const isIdle = this.length === 0 && this.#accepting() && !lifetime.blackholed && lifetime.reaches(this.#to);
    return isIdle ? this.#outlet : undefined;
  }

  attach(destination: SendStream): void {
    this.#outlet = new Outlet(destination, this.#parts, this);
    destination.listen(this.#outlet);
    if (this.#priority !== 0) destination.setPriority(this.#priority);
  }

  outletDrained(heldBy: PeerLimit | undefined): void {
    if (heldBy) this.#waits?.blameInsteadOfNetwork(heldBy);
    this.#listener.wake();
  }

  outletStopped(stop: EndCode): void {
    this.#listener.destinationStopped(stop);
  }

  outletFinished(): void {
    this.#markDone();
  }

  setPriority(priority: number): void {
    if (priority === this.#priority || this.done) return;
    this.#priority = priority;
    this.#outlet?.setPriority(priority);
  }

  write(bytes: Uint8Array, style?: WriteStyle): void {
    if (bytes.length === 0 || !this.#accepting()) return;
    if (!style && this.length === 0 && this.#outlet?.writable && !this.#parts.lifetime.blackholed) {
      this.#outlet.write(bytes);
      return;
    }
    style?.pacer?.queued(bytes.length);
    this.#account(bytes.length);
    this.#push({ kind: "write", bytes, style });
  }

  /** `wait`, moved back to the latest deadline ahead of it. */
  clampToTail(wait: Wait): Wait {
    if (wait.gate) return wait;
    this.#tail = Math.max(this.#tail, wait.until);
    return { until: this.#tail };
  }

  wait(wait: Wait, listener?: WaitListener): void {
    if (this.#accepting()) this.#push({ kind: "wait", wait, listener });
    else listener?.discarded();
  }

  /** Calls back when everything ahead has been handed to the transport. */
  call(callback: () => void): void {
    if (this.#accepting()) this.#push({ kind: "call", callback });
  }

  /** Calls back when everything ahead has left the socket. Never, if the stream is cut first. */
  whenLeft(left: OnLeft): void {
    const outlet = this.#idleOutlet();
    if (outlet) outlet.whenLeft(left, this.#waits?.read());
    else this.call(() => this.#outlet?.whenLeft(left, this.#waits?.read()));
  }

  /** Queues FIN or, with a code, a reset that lets the bytes ahead of it arrive. */
  end(reset: EndCode | undefined, listener: EndListener): void {
    if (!this.#accepting()) {
      listener.discarded?.();
      return;
    }
    // A closing session learns of its progress from queues that empty.
    const outlet = reset || this.#advancing || this.#parts.lifetime.closing ? undefined : this.#idleOutlet();
    this.#stage = "sealed";
    if (reset) this.#push({ kind: "settle", gap: "round-trip", done: false });
    const step: EndStep = { kind: "end", reset: reset && { ...reset, reliableBytes: this.acceptedBytes }, listener };
    if (outlet) this.#runEnd(step, outlet);
    else this.#push(step);
  }

  /** Resets the stream ahead of the queue, or of all but its reliable bytes. */
  abort(reset: Reset, left?: OnLeft): void {
    if (this.ended) return;
    const reliableBytes = Math.min(reset.reliableBytes ?? 0, this.acceptedBytes);
    this.#discardAfter(reliableBytes);
    this.#push({ kind: "end", reset: { ...reset, reliableBytes }, listener: { left } });
    this.advance();
  }

  /** Gives up a destination that is gone, or will never exist. */
  abandon(): void {
    if (this.done) return;
    this.#discardAfter(0);
    this.#countUndelivered();
    if (!this.ended) this.#markEnded();
    this.#markDone();
  }

  /** The most that has been lost, here and in the transport, since the last call. */
  takeLoss(): number {
    const lost = this.#lostBytes;
    this.#lostBytes = 0;
    return lost;
  }

  /** Runs as many steps as can run now. */
  advance(): void {
    const steps = this.#steps;
    const outlet = this.#outlet;
    const { lifetime, budget } = this.#parts;
    if (this.#advancing || !steps || steps.isEmpty() || !lifetime.reaches(this.#to)) return;
    this.#advancing = true;
    try {
      for (let step = steps.peekFront(); step && !this.#blocker; step = steps.peekFront()) {
        if (!outlet || lifetime.blackholed || !this.#run(step, steps, outlet)) {
          this.#stalled ||= step.kind !== "wait" || step.wait.gate !== undefined || !outlet || lifetime.blackholed;
          // A wait with no listener is for more of the payload of the unit that last waited.
          const behind = step.kind === "wait" && step.listener ? step.listener.unit : this.#waits?.behind;
          const cause = lifetime.blackholed ? "blackhole" : causeOfStall(step, outlet);
          this.#waits?.waitsFor(cause, step.kind === "settle" ? undefined : behind);
          break;
        }
      }
    } finally {
      this.#advancing = false;
    }
    if (steps.isEmpty()) budget.queueEmptied(this);
  }

  /** Hands the transport what has been written. */
  commit(): void {
    this.#outlet?.commit();
  }

  /** Calls back once the stream's end has left the socket, or never can. */
  whenEndLeft(callback: () => void): void {
    if (this.#outlet) this.#outlet.whenFlushed(callback);
    else callback();
  }

  #push(step: Step): void {
    this.#steps ??= new Denque();
    if (this.#steps.push(step) > 1) return;
    this.#parts.budget.queueStarted(this);
    this.advance();
  }

  #account(bytes: number): void {
    this.#queuedBytes += bytes;
    this.#parts.budget.queued(bytes);
  }

  /** Returns false if `step` has to wait. */
  #run(step: Step, steps: Denque<Step>, outlet: Outlet): boolean {
    switch (step.kind) {
      case "write":
        return this.#runWrite(step, steps, outlet);
      case "wait":
        return this.#runWait(step, steps);
      case "settle":
        if (!step.done && outlet.writtenBytes > 0) return this.#startSettling(step, outlet);
        this.#pass(steps);
        return true;
      case "call":
        this.#pass(steps);
        step.callback();
        return true;
      case "end":
        this.#pass(steps);
        this.#runEnd(step, outlet);
        return true;
    }
  }

  #pass(steps: Denque<Step>): void {
    steps.shift();
    if (this.#stalled) this.#stalledUntil = this.#parts.clock.now();
    this.#stalled = false;
  }

  #runWrite(step: WriteStep, steps: Denque<Step>, outlet: Outlet): boolean {
    if (!outlet.writable) return false;
    const { bytes, style: { pacer, slice } = {} } = step;
    const wanted = Math.min(bytes.length, slice?.bytes ?? bytes.length);
    const count = pacer ? pacer.take(wanted) : wanted;
    if (count === 0) return false;

    const whole = count === bytes.length;
    outlet.write(whole ? bytes : bytes.subarray(0, count));
    this.#account(-count);
    if (whole) this.#pass(steps);
    else step.bytes = bytes.subarray(count);
    if (slice && !(whole && slice.last)) steps.unshift({ kind: "settle", gap: slice.gap, done: false });
    return true;
  }

  #runWait({ wait, listener }: WaitStep, steps: Denque<Step>): boolean {
    const { clock, reporter } = this.#parts;
    const cause = releaseCause(this.#parts, wait);
    if (!cause) {
      this.#blocker = whenOver(this.#parts, wait, () => this.#unblock());
      return false;
    }
    if (cause === "time" && listener && !this.#stalled) {
      reporter.late(clock.now() - Math.max(wait.until, this.#stalledUntil));
    }
    this.#pass(steps);
    this.#releasedAt = clock.now();
    listener?.released(cause);
    return true;
  }

  #runEnd({ reset, listener }: EndStep, outlet: Outlet): void {
    if (reset) {
      const { code, bare, reliableBytes = 0 } = reset;
      outlet.reset(code, { bare, reliableBytes });
      if (reliableBytes < outlet.writtenBytes) this.#countUndelivered();
    } else {
      outlet.finish();
    }
    if (reset || listener.left) {
      outlet.whenFlushed(() => {
        if (!this.#parts.lifetime.isConnected(this.#to)) return;
        listener.left?.(outlet.id);
        // A reset that waits for stream credit is still in the transport.
        if (reset) this.#markDone();
      });
    }
    listener.written?.();
    this.#markEnded();
  }

  #startSettling(step: SettleStep, outlet: Outlet): false {
    const { clock, legs } = this.#parts;
    const flush: Timer = { cancel(): void {} };
    const settled = (): void => {
      step.done = true;
      this.#unblock();
    };
    this.#blocker = flush;
    outlet.whenFlushed(() => {
      if (this.#blocker !== flush) return;
      if (step.gap === 0) settled();
      else if (step.gap !== "round-trip") this.#blocker = clock.at(clock.now() + step.gap, settled);
      else this.#blocker = clock.deadline(clock.now() + legs[this.#to].stats().rttMs + READ_MARGIN_MS, settled);
    });
    return false;
  }

  #unblock(): void {
    this.#blocker = undefined;
    this.#listener.wake();
  }

  #discardAfter(reliableBytes: number): void {
    const written = this.#outlet?.writtenBytes ?? 0;
    const { kept, rest } = splitSteps(this.#steps?.toArray() ?? [], reliableBytes - written);
    if (!this.sealed) this.#stage = "sealed";
    this.#outlet?.cut(reliableBytes);
    this.#steps?.clear();
    for (const step of kept) this.#steps?.push(step);
    if (kept.length === 0) {
      this.#blocker?.cancel();
      this.#blocker = undefined;
      this.#parts.budget.queueEmptied(this);
    }
    for (const step of rest) {
      const bytes = discardStep(step);
      this.#account(-bytes);
      this.#lostBytes += bytes;
    }
  }

  #countUndelivered(): void {
    if (!this.#countedUndelivered) this.#lostBytes += this.#outlet?.undeliveredBytes ?? 0;
    this.#countedUndelivered = true;
  }

  #markEnded(): void {
    this.#stage = "ended";
    this.#listener.egressEnded();
  }

  #markDone(): void {
    if (this.done) return;
    this.#stage = "done";
    this.#listener.egressDone();
  }
}
