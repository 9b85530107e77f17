// One direction's datagrams: the Datagram site. They have no order, so each deferred one has its own wait.

import type { CapCtx } from "@moqtap/capability";
import type { ObjectDatagram } from "@moqtap/wire";
import type { Effect, ReleaseCause } from "../events.js";
import type { ActionVariant } from "../hook/action.js";
import type { DatagramInfo, HookContext, Side } from "../hook/hook.js";
import { DatagramShaper } from "../shaping/datagram-shaper.js";
import { actOnSession, contentVariant, VERBATIM } from "../stream/unit-writer.js";
import type { DatagramResult } from "../transport.js";
import type { Decision } from "./decision.js";
import { departureOf } from "./departure.js";
import { isStatusObject, objectEventFields, objectInfo } from "./object-info.js";
import type { Session } from "./session.js";
import { otherSide } from "./sides.js";
import { whenOver } from "./wait.js";

/** What a waiting datagram counts for at least, so that tiny ones are bounded too. */
const LEAST_WEIGHT = 256;
const UNDECODED: DatagramInfo = Object.freeze({ decoded: false });

interface Arrival {
  readonly bytes: Uint8Array;
  readonly decoded: ObjectDatagram | undefined;
  readonly info: DatagramInfo;
  readonly ctx: HookContext;
  decision?: Decision<ActionVariant>;
}

export class DatagramPath {
  private readonly to: Side;
  private readonly sizeCap: number;
  private readonly shaper: DatagramShaper;
  /** For each datagram that waits, what to do if the session ends first. */
  private readonly waiting = new Set<() => void>();

  constructor(
    private readonly session: Session,
    private readonly from: Side,
  ) {
    this.to = otherSide(from);
    this.sizeCap = session.options.maxDatagramSize?.[this.to] ?? Number.POSITIVE_INFINITY;
    this.shaper = new DatagramShaper(session, from);
  }

  receive(bytes: Uint8Array): void {
    const { session } = this;
    const { totals, lifetime, detector, hook, shaper, reporter } = session;
    if (!lifetime.reaches(this.from)) return;
    totals.datagrams++;
    totals.bytesIn += bytes.length;
    if (lifetime.silent) return;

    if (!(hook?.onDatagram || shaper.active)) {
      // It leaves before it is read, so that an observer delays nothing.
      const result = this.trySend(bytes);
      const arrival = reporter.observed ? this.read(bytes) : undefined;
      if (result !== "sent") this.reportUnsent(bytes, result, arrival);
      else if (arrival) this.whenLeft(arrival, true);
    } else if (detector.settled || !session.parses || session.memory.full) {
      this.intercept(bytes);
    } else {
      detector.whenSettled(this.park(bytes, () => this.intercept(bytes)));
    }
  }

  abandon(): void {
    for (const discard of this.waiting) discard();
    this.shaper.abandon();
  }

  private intercept(bytes: Uint8Array, mayWait = true): void {
    const { detector, tracks, memory, hook, executor, shaper } = this.session;
    if (mayWait && tracks.awaitsNames && !memory.full) {
      const peeked = detector.codec?.decodeDatagram(bytes);
      const alias = peeked?.ok && peeked.value.kind === "object" ? peeked.value.object.trackAlias : undefined;
      if (alias !== undefined && tracks.mustAwait(this.from, alias)) {
        tracks.whenNamed(
          this.from,
          alias,
          this.park(bytes, () => this.intercept(bytes, false)),
        );
        return;
      }
    }

    const arrival = this.read(bytes);
    if (!arrival) {
      this.send(bytes, undefined);
      return;
    }
    const { info } = arrival;
    const decide = (): void => {
      const ctx = shaper.active ? { ...arrival.ctx, arrivedAt: this.session.clock.now() } : arrival.ctx;
      arrival.decision = executor.decide("Datagram", ctx, () => hook?.onDatagram?.(info, ctx), this.factsOf(arrival));
      this.carryOut(arrival, ctx.arrivedAt);
    };
    if (shaper.active) this.shaper.pace(info, arrival.ctx, bytes.length, () => this.park(bytes, decide));
    else decide();
  }

  /** Decodes and announces a datagram. Undefined for padding, which is no unit. */
  private read(bytes: Uint8Array): Arrival | undefined {
    const { session, from } = this;
    const { detector, reporter, tracks } = session;
    detector.useGuess();
    const result = session.parses ? detector.codec?.decodeDatagram(bytes) : undefined;
    if (result) session.totals.datagramsParsed++;
    if (result?.ok && result.value.kind === "padding") {
      reporter.impairOnce(this, { kind: "FramerBypass", reason: "Padding" }, { from });
      return undefined;
    }

    const decoded = result?.ok && result.value.kind === "object" ? result.value : undefined;
    const request =
      decoded?.object.trackAlias === undefined ? undefined : tracks.byAlias(from, decoded.object.trackAlias);
    const object =
      decoded &&
      Object.assign(objectInfo(decoded.object, decoded.payload, request), {
        decoded: true as const,
        endOfGroup: decoded.endOfGroup,
      });
    const track = request?.track;
    const seq = reporter.observed
      ? reporter.emit({
          type: "Datagram",
          from,
          decoded: object !== undefined,
          size: bytes.length,
          ...(object && objectEventFields(object, session.shared.options.reveal)),
          ...(object && { endOfGroup: object.endOfGroup }),
          track,
        })
      : reporter.skip();
    if (result && !result.ok) reporter.parseError(result.error, { from });

    const ctx: HookContext = {
      session: session.control,
      sessionId: session.id,
      from,
      draft: detector.draft,
      streamId: undefined,
      key: undefined,
      streamRole: undefined,
      seq,
      arrivedAt: session.clock.now(),
      capabilities: detector.capabilities,
      raw: bytes,
      track,
    };
    return { bytes, decoded, ctx, info: object ?? UNDECODED };
  }

  private factsOf({ decoded }: Arrival): CapCtx {
    const isStatus = decoded && isStatusObject(decoded.object);
    return {
      draft: this.session.detector.capabilities.draft,
      headerDecoded: decoded !== undefined,
      isStatusObject: isStatus,
      payloadDelimited: isStatus === false && this.session.detector.codec?.traits.datagramPayloadDelimited === true,
    };
  }

  private carryOut(arrival: Arrival, arrivedAt: number): void {
    const { session } = this;
    const { decision, bytes } = arrival;
    if (decision && actOnSession(session, decision)) {
      for (const gate of decision.releases) gate.release();
      return;
    }
    if (session.lifetime.barred) {
      this.reportLost(bytes);
      return;
    }
    const variant = decision?.variant;
    if (!decision || (variant?.kind !== "Delay" && variant?.kind !== "Hold")) {
      this.deliver(arrival);
      return;
    }
    if (session.memory.full) {
      // A datagram's sender cannot be paused, and memory is never bounded by dropping.
      session.reporter.impairOnce(this, { kind: "EgressQueueFull", scope: "session" }, { from: this.from });
      decision.failed("the session's queues are full, so the datagram was forwarded at once");
      this.deliver({ ...arrival, decision: decision.overruled({ kind: "Pass" }) });
      return;
    }

    const wait = decision.waitFor(variant.kind === "Delay" ? variant.by : variant.gate, arrivedAt, this);
    decision.applied({ kind: "Queued", releaseAt: wait.until });
    const release = this.park(
      bytes,
      (cause: ReleaseCause) => {
        if (cause === "limit") decision.clamped(undefined, this);
        if (cause === "time") session.shared.lateness.record(session.clock.now() - wait.until);
        this.deliver(arrival, cause);
      },
      () => {
        timer.cancel();
        decision.failed("the session ended before the datagram's release", variant.inner);
      },
    );
    const timer = whenOver(session, wait, release);
  }

  private deliver(arrival: Arrival, releasedBy?: ReleaseCause): void {
    const { decision } = arrival;
    const variant = contentVariant(decision);
    const { datagrams, effect } = contentOf(variant, arrival);
    const failure = datagrams.map((bytes) => this.send(bytes, arrival)).find((result) => result !== "sent");
    if (failure) {
      decision?.failed(`the datagram was not sent: ${failure}`, variant);
      return;
    }
    decision?.applied(effect, variant, releasedBy);
    this.whenLeft(arrival, datagrams.length > 0);
  }

  private whenLeft({ ctx, decision }: Arrival, sent: boolean): void {
    const { session } = this;
    const left = departureOf(session, { from: this.from }, ctx.seq, decision, sent);
    if (left)
      void session.legs[this.to].flushed().then(session.guard(() => session.lifetime.reaches(this.to) && left()));
  }

  private send(bytes: Uint8Array, arrival: Arrival | undefined): DatagramResult | "blackhole" {
    if (this.session.lifetime.silent) return "blackhole";
    const result = this.trySend(bytes);
    if (result !== "sent") this.reportUnsent(bytes, result, arrival);
    return result;
  }

  private trySend(bytes: Uint8Array): DatagramResult {
    const { lifetime, legs, totals } = this.session;
    if (!lifetime.reaches(this.to)) return "closed";
    const result = bytes.length > this.sizeCap ? "too-large" : legs[this.to].sendDatagram(bytes);
    if (result === "sent") totals.bytesOut += bytes.length;
    return result;
  }

  private reportUnsent({ length: bytes }: Uint8Array, reason: DatagramResult, arrival: Arrival | undefined): void {
    const { legs, totals, reporter } = this.session;
    totals.datagramsNotSent++;
    const limit = Math.min(this.sizeCap, legs[this.to].maxDatagramSize);
    reporter.impair({ kind: "DatagramNotSent", reason, bytes, limit }, { from: this.from, unit: arrival?.ctx.seq });
  }

  /** Counts a datagram as queued until the result is called, or the session ends. */
  private park<Args extends unknown[]>(
    bytes: Uint8Array,
    proceed: (...args: Args) => void,
    discarded?: () => void,
  ): (...args: Args) => void {
    const { memory } = this.session;
    const weight = Math.max(bytes.length, LEAST_WEIGHT);
    const leave = (): boolean => {
      if (!this.waiting.delete(discard)) return false;
      memory.queued(-weight);
      if (this.waiting.size === 0) memory.queueEmptied(this);
      return true;
    };
    const discard = (): void => {
      leave();
      discarded?.();
      this.reportLost(bytes);
    };
    this.waiting.add(discard);
    memory.queued(weight);
    memory.queueStarted(this);
    return (...args) => {
      if (leave()) proceed(...args);
    };
  }

  private reportLost({ length }: Uint8Array): void {
    this.session.reporter.impair({ kind: "QueuedBytesAtTeardown", bytes: length }, { from: this.from });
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
    case "Drop":
      return { datagrams: [], effect: { kind: "Dropped" } };
    case "Duplicate":
      return { datagrams: [bytes, bytes], effect: { kind: "Duplicated" } };
    default:
      return { datagrams: [bytes], effect: VERBATIM };
  }
}
