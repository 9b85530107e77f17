// Where a late control message waits while later ones pass it. The rest of its own request waits behind it, as it
// does on the drafts that give each request a stream.

import type { Timer } from "../contract/clock.js";
import type { ReleaseCause } from "../contract/events.js";
import type { Decision } from "../decide/decision.js";
import type { ActionVariant } from "../hook/action.js";
import type { Budget } from "../lifetime/budget.js";
import { type Wait, type WaitParts, whenOver } from "../lifetime/wait.js";
import type { Reporter } from "../report/reporter.js";
import type { WaitListener } from "../sending/steps.js";
import type { Stream } from "./stream.js";
import { deferUnit, ENDED_FIRST } from "./unit-reports.js";
import { type Content, effectOf, type Unit, UnitWriter, type UnitWriterParts } from "./unit-writer.js";

/** What a waiting message counts for at least, so that tiny ones are bounded too. */
const LEAST_WEIGHT = 256;

export interface SidingParts extends UnitWriterParts, WaitParts {
  readonly budget: Budget;
  readonly reporter: Reporter;
}

/** A control message, and what is to become of it. */
export interface Decided {
  readonly unit: Unit;
  readonly decision: Decision<ActionVariant> | undefined;
  readonly content: Content;
  /** The number of the request that it is about. */
  readonly request: number | undefined;
}

interface Siding {
  /** Its decision is what the Delay or Hold wraps. */
  readonly late: Decided;
  readonly behind: Decided[];
  readonly wait: Wait;
  readonly listener: WaitListener;
  readonly timer: Timer;
}

export function letsPass(decision: Decision<ActionVariant> | undefined): boolean {
  return decision !== undefined && "letPass" in decision.variant;
}

export class Sidings {
  readonly #parts: SidingParts;
  readonly #stream: Stream;
  /** By request. A message that is about none has a siding of its own. */
  readonly #sidings = new Map<number | Decided, Siding>();
  #weight = 0;
  #merging = false;

  constructor(parts: SidingParts, stream: Stream) {
    this.#parts = parts;
    this.#stream = stream;
  }

  /** Queues a message on the stream, or keeps it aside. */
  write(message: Decided): void {
    const { budget, limits } = this.#parts;
    this.#route(message);
    if (this.#sidings.size === 0 || (this.#weight < limits.maxPendingBytes && !budget.full)) return;
    // Only the stream's own queue can stall the sender.
    this.#stream.record.impair({ kind: "EgressQueueFull", scope: "stream" });
    this.merge();
  }

  /** Nothing more may pass: what waits goes on waiting in the stream's queue. */
  merge(): void {
    const waiting = [...this.#sidings].sort(([, a], [, b]) => a.wait.until - b.wait.until);
    this.#merging = true;
    for (const [key, siding] of waiting) {
      this.#stream.pipe.egress.wait(siding.wait, siding.listener);
      this.#rejoin(key, siding);
    }
    this.#merging = false;
  }

  /** Nothing more will be written. Returns how many bytes are lost. */
  abandon(): number {
    let lost = 0;
    for (const [key, siding] of this.#sidings) {
      siding.listener.discarded();
      for (const { decision } of siding.behind) decision?.failed(ENDED_FIRST);
      for (const message of this.#remove(key, siding)) lost += sizeOf(message);
    }
    this.#parts.budget.queueEmptied(this);
    return lost;
  }

  #route(message: Decided): void {
    const { unit, decision, content, request } = message;
    const { egress } = this.#stream.pipe;
    const key = request ?? message;
    const ahead = this.#sidings.get(key);
    if (ahead) {
      ahead.behind.push(message);
    } else if (decision && "inner" in decision.variant && letsPass(decision) && !this.#merging && !egress.sealed) {
      const { wait, listener } = deferUnit(decision, unit.arrivedAt, egress, effectOf(decision, content), false);
      const late = { ...message, decision: decision.overruled(decision.variant.inner) };
      const timer = whenOver(this.#parts, wait, (cause) => this.#release(key, cause));
      this.#sidings.set(key, { late, behind: [], wait, listener, timer });
      this.#parts.budget.queueStarted(this);
    } else {
      new UnitWriter(this.#parts, this.#stream, unit, decision, content);
      return;
    }
    this.#account(weightOf(message));
  }

  #release(key: number | Decided, cause: ReleaseCause): void {
    const { clock, lifetime, reporter } = this.#parts;
    const siding = this.#sidings.get(key) as Siding;
    if (cause === "time") reporter.late(clock.now() - siding.wait.until);
    if (lifetime.accepting) siding.listener.released(cause);
    else siding.listener.discarded();
    this.#rejoin(key, siding);
    this.#stream.pipe.wake();
  }

  #rejoin(key: number | Decided, siding: Siding): void {
    for (const message of this.#remove(key, siding)) this.#route(message);
    this.#stream.pipe.egress.commit();
    if (this.#sidings.size === 0) this.#parts.budget.queueEmptied(this);
  }

  #remove(key: number | Decided, { late, behind, timer }: Siding): Decided[] {
    const messages = [late, ...behind];
    timer.cancel();
    this.#sidings.delete(key);
    for (const message of messages) this.#account(-weightOf(message));
    return messages;
  }

  #account(weight: number): void {
    this.#weight += weight;
    this.#parts.budget.queued(weight);
  }
}

function sizeOf({ content }: Decided): number {
  return content.parts.reduce((sum, part) => sum + part.length, 0);
}

function weightOf(message: Decided): number {
  return Math.max(LEAST_WEIGHT, sizeOf(message));
}
