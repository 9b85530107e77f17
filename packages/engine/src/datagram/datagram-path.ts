// One direction's datagrams: the Datagram site. They have no order, so each deferred one has its own wait.

import type { DiscardCause, Effect, ReleaseCause } from "../contract/events.js";
import type { Connection, DatagramResult } from "../contract/transport.js";
import { contentVariant, type Decision, PASS, VERBATIM } from "../decide/decision.js";
import { editedEffect, tryEdit } from "../decide/edits.js";
import type { ActionVariant } from "../hook/action.js";
import type { Side } from "../hook/hook.js";
import { otherSide } from "../hook/sides.js";
import type { Budget } from "../lifetime/budget.js";
import { type WaitParts, whenOver } from "../lifetime/wait.js";
import type { ContextWaits } from "../protocol/context-waits.js";
import { Fates } from "../report/fates.js";
import { readingAfter } from "../report/waits.js";
import { type Arrival, DatagramReader, type DatagramReaderParts } from "./datagram-reader.js";
import { DatagramShaper, type DatagramShaperParts } from "./datagram-shaper.js";

/** What a waiting datagram counts for at least, so that tiny ones are bounded too. */
const LEAST_WEIGHT = 256;

type DatagramDecision = Decision<ActionVariant> | undefined;

interface Parts extends WaitParts, DatagramReaderParts, DatagramShaperParts {
  readonly budget: Budget;
  readonly waits: ContextWaits;
  readonly unsettled: Set<Fates>;
  readonly legs: Readonly<Record<Side, Connection>>;
}

export class DatagramPath {
  readonly #parts: Parts;
  readonly #from: Side;
  readonly #to: Side;
  readonly #sizeCap: number;
  readonly #fates: Fates;
  readonly #reader: DatagramReader;
  readonly #shaper: DatagramShaper;
  /** For each datagram that waits, what to do if its destination goes first. */
  readonly #waiting = new Set<() => void>();
  /** Not yet reported. */
  #lostBytes = 0;
  #unsentReported = 0;
  #cause: DiscardCause | undefined;

  constructor(parts: Parts, from: Side, sizeCap: number = Number.POSITIVE_INFINITY) {
    this.#parts = parts;
    this.#from = from;
    this.#to = otherSide(from);
    this.#sizeCap = sizeCap;
    this.#fates = new Fates(parts.reporter, { from }, parts.unsettled);
    this.#reader = new DatagramReader(parts, from, this.#fates);
    this.#shaper = new DatagramShaper(parts, from);
  }

  receive(bytes: Uint8Array): void {
    const { lifetime, detector, executor, shaper, reporter, budget } = this.#parts;
    reporter.totals.datagrams++;
    reporter.totals.bytesIn += bytes.length;
    if (!lifetime.reaches(this.#to)) {
      this.#lostBytes += bytes.length;
    } else if (lifetime.blackholed) {
      // Alone it would look forwarded, so it is shown only where its fate is.
      const unit = reporter.departures ? this.#reader.announce(bytes)?.seq : undefined;
      if (unit !== undefined) this.#fates.discarded(unit, "blackhole");
    } else if (!(executor.hook?.onDatagram || shaper.active || this.#parts.requests.ids.active)) {
      // It leaves before it is read, so that an observer delays nothing.
      const result = this.#trySend(bytes);
      const unit = reporter.observed ? this.#reader.announce(bytes)?.seq : undefined;
      if (result !== "sent") this.#reportUnsent(bytes, result, unit);
      else if (unit !== undefined && reporter.departures) this.#whenLeft(unit, undefined);
    } else if (detector.settled || budget.full) {
      this.#intercept(bytes);
    } else {
      detector.whenSettled(this.#park(bytes, () => this.#intercept(bytes)));
    }
  }

  /** Nothing more can leave. Reports what is lost, here and in the transport. */
  abandon(cause: DiscardCause): void {
    for (const discard of this.#waiting) discard();
    this.#shaper.abandon();
    this.#fates.discardRest(cause);
    const unsent = this.#parts.legs[this.#to].unsentDatagramBytes ?? 0;
    const bytes = this.#lostBytes + unsent - this.#unsentReported;
    this.#cause ??= cause;
    this.#lostBytes = 0;
    this.#unsentReported = unsent;
    if (bytes > 0)
      this.#parts.reporter.impair({ kind: "QueuedBytesAtTeardown", bytes, cause: this.#cause }, { from: this.#from });
  }

  #intercept(bytes: Uint8Array, mayWait = true): void {
    const { waits, budget, executor, shaper, clock } = this.#parts;
    const alias = mayWait && waits.needsNames && !budget.full ? this.#reader.unnamedAliasOf(bytes) : undefined;
    if (alias !== undefined && waits.worthWaiting(this.#from, alias)) {
      const resume = this.#park(bytes, () => this.#intercept(bytes, false));
      waits.whenNamed(this.#from, alias, resume);
      return;
    }

    const read = this.#reader.read(bytes);
    if (!read) {
      this.#send(bytes, undefined);
      return;
    }
    const arrival = this.#parts.requests.ids.active ? this.#reader.mend(read) : read;
    if (!arrival) return;
    const { info } = arrival;
    const decide = (): void => {
      const ctx = shaper.active ? { ...arrival.ctx, arrivedAt: clock.now() } : arrival.ctx;
      const ask = (): unknown => executor.hook?.onDatagram?.(info, ctx);
      const decision = executor.decide("Datagram", ctx, ask, this.#reader.factsOf(arrival));
      const variant = contentVariant(decision);
      const edited =
        decision && variant?.kind === "Edit"
          ? tryEdit(decision, variant, () => this.#reader.edit(arrival, variant.fields))
          : arrival;
      this.#carryOut(edited ?? arrival, edited ? decision : decision?.overruled(PASS), ctx.arrivedAt);
    };
    if (!shaper.active) decide();
    else if (!this.#shaper.pace(info, arrival.ctx, bytes.length, () => this.#park(bytes, decide))) {
      this.#fates.discarded(arrival.ctx.seq, "shaping");
    }
  }

  #carryOut(arrival: Arrival, decision: DatagramDecision, arrivedAt: number): void {
    const { executor, lifetime, budget, reporter, clock } = this.#parts;
    const { bytes, ctx } = arrival;
    if (decision && executor.actOnSession(decision)) {
      this.#fates.discarded(ctx.seq, lifetime.closing ? "proxy-closed" : "blackhole");
      for (const gate of decision.releases) gate.release();
      return;
    }
    if (!lifetime.accepting) {
      this.#lostBytes += bytes.length;
      return;
    }
    const variant = decision?.variant;
    if (!decision || (variant?.kind !== "Delay" && variant?.kind !== "Hold")) {
      this.#deliver(arrival, decision);
      return;
    }
    if (budget.full) {
      // A datagram's sender cannot be paused, and memory is never bounded by dropping.
      reporter.impairOnce(this, { kind: "EgressQueueFull", scope: "session" }, { from: this.#from });
      decision.failed("the session's queues are full, so the datagram was forwarded at once");
      this.#deliver(arrival, decision.overruled(PASS));
      return;
    }

    const wait = decision.waitFor(variant.kind === "Delay" ? variant.by : variant.gate, arrivedAt, this);
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    const release = this.#park(
      bytes,
      (cause: ReleaseCause) => {
        if (cause === "limit") decision.clamped(undefined, this);
        if (cause === "time") reporter.late(clock.now() - wait.until);
        this.#deliver(arrival, decision, { by: cause, since: arrivedAt });
      },
      () => {
        timer.cancel();
        decision.failed("the session ended before the datagram's release", variant.inner);
      },
    );
    const timer = whenOver(this.#parts, wait, release);
  }

  #deliver(arrival: Arrival, decision: DatagramDecision, released?: { by: ReleaseCause; since: number }): void {
    const variant = contentVariant(decision);
    const { datagrams, effect } = contentOf(variant, arrival);
    const [first] = datagrams;
    const unit = arrival.ctx.seq;
    const failure = datagrams.map((bytes) => this.#send(bytes, arrival)).find((result) => result !== "sent");
    if (failure) {
      decision?.failed(`the datagram was not sent: ${failure}`, variant);
      return;
    }
    decision?.applied(effect, variant, released?.by);
    if (!first) this.#fates.discarded(unit, "action");
    else if ((first !== arrival.bytes || arrival.told) && this.#parts.reporter.observed) {
      const object = first === arrival.bytes ? arrival.told : this.#reader.fieldsOf(first);
      const told = { unit, rule: decision?.subject.rule, size: first.length, object };
      this.#parts.reporter.emit({ type: "Told", from: this.#from, ...told });
    }
    this.#whenLeft(unit, decision, arrival.ctx.arrivedAt, released?.since);
  }

  /** Only shaping keeps a datagram from the hook, which made it wait from `deferredAt`, if at all. */
  #whenLeft(unit: number, decision: DatagramDecision, arrivedAt?: number, deferredAt?: number): void {
    const { legs, guard, lifetime, clock, shaper } = this.#parts;
    const left = this.#fates.departure(unit, decision?.releases);
    if (!left) return;
    const now = clock.now();
    const decidedAt = deferredAt ?? now;
    const shaping = shaper.active ? decidedAt - (arrivedAt ?? now) : 0;
    const reading = readingAfter(now, { shaping, action: now - decidedAt });
    const report = (): void => left(undefined, { reading, cause: "network" });
    void legs[this.#to].flushed().then(guard(() => lifetime.isConnected(this.#to) && report()));
  }

  #send(bytes: Uint8Array, arrival: Arrival | undefined): DatagramResult | "blackhole" {
    if (this.#parts.lifetime.blackholed) {
      if (arrival) this.#fates.discarded(arrival.ctx.seq, "blackhole");
      return "blackhole";
    }
    const result = this.#trySend(bytes);
    if (result !== "sent") this.#reportUnsent(bytes, result, arrival?.ctx.seq);
    return result;
  }

  #trySend(bytes: Uint8Array): DatagramResult {
    const { lifetime, legs, reporter } = this.#parts;
    if (!lifetime.reaches(this.#to)) return "closed";
    const result = bytes.length > this.#sizeCap ? "too-large" : legs[this.#to].sendDatagram(bytes);
    if (result === "sent") reporter.totals.bytesOut += bytes.length;
    return result;
  }

  #reportUnsent({ length: bytes }: Uint8Array, reason: DatagramResult, unit: number | undefined): void {
    const { legs, reporter } = this.#parts;
    const limit = Math.min(this.#sizeCap, legs[this.#to].maxDatagramSize);
    reporter.totals.datagramsNotSent++;
    reporter.impair({ kind: "DatagramNotSent", reason, bytes, limit }, { from: this.#from, unit });
    if (unit !== undefined) this.#fates.discarded(unit, "not-sent");
  }

  /** Counts a datagram as queued until the result is called, or its destination goes. */
  #park<Args extends unknown[]>(
    bytes: Uint8Array,
    proceed: (...args: Args) => void,
    discarded?: () => void,
  ): (...args: Args) => void {
    const { budget } = this.#parts;
    const weight = Math.max(bytes.length, LEAST_WEIGHT);
    const leave = (): boolean => {
      if (!this.#waiting.delete(discard)) return false;
      budget.queued(-weight);
      if (this.#waiting.size === 0) budget.queueEmptied(this);
      return true;
    };
    const discard = (): void => {
      leave();
      discarded?.();
      this.#lostBytes += bytes.length;
    };
    this.#waiting.add(discard);
    budget.queued(weight);
    budget.queueStarted(this);
    return (...args) => {
      if (leave()) proceed(...args);
    };
  }
}

function contentOf(
  variant: ActionVariant | undefined,
  { bytes, decoded }: Arrival,
): { datagrams: Uint8Array[]; effect: Effect } {
  switch (variant?.kind) {
    case "Replace":
    case "ReplacePayload":
    case "RewritePayload": {
      const datagram = variant.kind === "Replace" || !decoded ? variant.bytes : decoded.withPayload(variant.bytes);
      return { datagrams: [datagram], effect: { kind: "Replaced", bytes: variant.bytes.length } };
    }
    case "Edit":
      return { datagrams: [bytes], effect: editedEffect(variant.fields) };
    case "Drop":
      return { datagrams: [], effect: { kind: "Dropped" } };
    case "Duplicate":
      return { datagrams: [bytes, bytes], effect: { kind: "Duplicated" } };
    default:
      return { datagrams: [bytes], effect: VERBATIM };
  }
}
