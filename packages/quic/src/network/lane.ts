import { hash } from "node:crypto";
import type { Clock, Timer } from "@moqtap/engine";
import type { Impairments } from "./settings.js";

/** Packets of one direction. `seen` plus `duplicated` equals `delivered`, `inFlight` and the five ways to vanish. */
export interface PacketCounters {
  seen: number;
  duplicated: number;
  reordered: number;
  delivered: number;
  deliveredBytes: number;
  inFlight: number;
  /** By `loss`, `burstLoss` or `dropEveryNth`. */
  lost: number;
  queueDropped: number;
  tooLarge: number;
  blackedOut: number;
  /** Still in flight when the connection was gone. */
  abandoned: number;
}

/** What all the connections' lanes of one direction share. */
export interface Direction {
  impairments: Impairments;
  /** When `impairments` were set. */
  since: number;
  readonly counters: PacketCounters;
}

type Deliver = (packet: Uint8Array) => void;

const DEFAULT_QUEUE_MS = 100;
const DEFAULT_REORDER_MS = 10;
/** From here up, jitter hides the millisecond that it would take most of the CPU time to be sure of. */
const LOOSE_JITTER_MS = 4;

/** Four bytes of a digest, as a number in [0, 1). */
function fractionAt(digest: string, at: number): number {
  let value = 0;
  for (let index = at; index < at + 4; index++) value = value * 256 + digest.charCodeAt(index);
  return value / 2 ** 32;
}

/** One direction of one connection. */
export class Lane {
  private readonly openedAt: number;
  private readonly timers = new Set<Timer>();
  private releases: Clock;
  private packets = 0;
  private inBurst = false;
  /** When the bottleneck has sent all that it holds. */
  private busyUntil = 0;
  /** The last packet in line, which the next must not pass. */
  private lastArrival = 0;
  private inLine = 0;
  private closed = false;

  constructor(
    private readonly direction: Direction,
    private readonly clock: Clock,
    private readonly seed: string,
    private readonly emptied: () => void,
  ) {
    this.openedAt = clock.now();
    this.releases = clock;
  }

  /** False if a packet would come out at once, with none to overtake. */
  get needed(): boolean {
    return this.timers.size > 0 || Object.keys(this.direction.impairments).length > 0;
  }

  carry(packet: Uint8Array, deliver: Deliver): void {
    if (this.closed) return;
    const { impairments, counters } = this.direction;
    const { delayMs = 0, jitterMs = 0, reorder = 0, reorderMs = DEFAULT_REORDER_MS, duplicate = 0 } = impairments;
    const now = this.clock.now();
    // A packet's dice depend on its number alone, so changing one setting leaves the others' choices as they were.
    const dice = hash("sha256", `${this.seed} ${++this.packets}`, "binary");
    const roll = (die: number): number => fractionAt(dice, die * 4);

    counters.seen++;
    const fate = this.fateOf(packet, now, roll(0), roll(1));
    if (fate) {
      counters[fate]++;
      return;
    }
    let arrival = this.leaveBottleneck(packet, now) + Math.max(0, delayMs + jitterMs * (2 * roll(2) - 1));
    arrival = Math.max(arrival, this.lastArrival);
    const heldBack = roll(3) < reorder;
    const copies = roll(4) < duplicate ? 2 : 1;
    if (heldBack) counters.reordered++;
    else this.lastArrival = arrival;
    counters.duplicated += copies - 1;
    for (let copy = 0; copy < copies; copy++) {
      if (heldBack) this.deliverAt(arrival + reorderMs, 0, packet, deliver);
      else if (arrival > now || this.inLine > 0) this.deliverAt(arrival, 1, packet, deliver);
      else this.deliverNow(packet, deliver);
    }
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) timer.cancel();
    this.direction.counters.inFlight -= this.timers.size;
    this.direction.counters.abandoned += this.timers.size;
    this.timers.clear();
  }

  /** The counter for a packet that vanishes. */
  private fateOf(
    packet: Uint8Array,
    now: number,
    lossRoll: number,
    burstRoll: number,
  ): keyof PacketCounters | undefined {
    const { loss = 0, dropEveryNth, mtu, bitsPerSecond, queueMs = DEFAULT_QUEUE_MS } = this.direction.impairments;
    this.stepBurst(burstRoll);
    if (this.isBlackedOut(now)) return "blackedOut";
    if (mtu !== undefined && packet.length > mtu) return "tooLarge";
    if (lossRoll < loss || this.inBurst || (dropEveryNth && this.packets % dropEveryNth === 0)) return "lost";
    if (bitsPerSecond !== undefined && this.busyUntil - now > queueMs) return "queueDropped";
    return undefined;
  }

  /** Gilbert's two states, with the odds of entering a run chosen to give the wanted share. */
  private stepBurst(roll: number): void {
    const { probability, meanLength } = this.direction.impairments.burstLoss ?? { probability: 0, meanLength: 1 };
    this.inBurst = this.inBurst ? roll >= 1 / meanLength : roll < probability / (meanLength * (1 - probability));
  }

  private isBlackedOut(now: number): boolean {
    const { blackout } = this.direction.impairments;
    if (!blackout) return false;
    const elapsed = now - Math.max(this.openedAt, this.direction.since) - blackout.afterMs;
    return elapsed >= 0 && elapsed % (blackout.everyMs ?? Number.POSITIVE_INFINITY) < blackout.forMs;
  }

  private leaveBottleneck(packet: Uint8Array, now: number): number {
    const { bitsPerSecond } = this.direction.impairments;
    if (bitsPerSecond === undefined) return now;
    this.busyUntil = Math.max(this.busyUntil, now) + (packet.length * 8 * 1000) / bitsPerSecond;
    return this.busyUntil;
  }

  private deliverAt(time: number, placesInLine: number, packet: Uint8Array, deliver: Deliver): void {
    const { counters, impairments } = this.direction;
    // Two timers would not keep the packets' order, so the choice holds while any is on its way.
    if (this.timers.size === 0) {
      this.releases = ((impairments.jitterMs ?? 0) >= LOOSE_JITTER_MS && this.clock.relaxed) || this.clock;
    }
    const timer = this.releases.at(time, () => {
      this.timers.delete(timer);
      this.inLine -= placesInLine;
      counters.inFlight--;
      this.deliverNow(packet, deliver);
      if (this.timers.size === 0) this.emptied();
    });
    this.timers.add(timer);
    this.inLine += placesInLine;
    counters.inFlight++;
  }

  private deliverNow(packet: Uint8Array, deliver: Deliver): void {
    this.direction.counters.delivered++;
    this.direction.counters.deliveredBytes += packet.length;
    deliver(packet);
  }
}
