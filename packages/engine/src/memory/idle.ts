import type { Clock, Timer } from "../contract/clock.js";

export interface IdleSettings {
  /** The lower of both ends' timeouts. Infinite if neither has one. */
  readonly timeoutMs: number;
  /** Infinite for none. */
  readonly keepAliveMs: number;
  ping(): void;
  timedOut(): void;
}

/** One end's idle timeout and keep-alives, by the rules of RFC 9000, section 10.1. It holds no timer until started. */
export class IdleWatch {
  #heardAt: number;
  #frameAt: number;
  #sentAt: number;
  /** When the first packet went out since the peer was last heard. That restarts the timeout too. */
  #unansweredSince: number | undefined;
  #timer: Timer | undefined;

  constructor(private readonly clock: Clock) {
    this.#heardAt = this.#frameAt = this.#sentAt = clock.now();
  }

  get silentMs(): number {
    return this.clock.now() - this.#heardAt;
  }

  get idleMs(): number {
    return this.clock.now() - this.#frameAt;
  }

  heard(what: "frame" | "acknowledgement"): void {
    this.#heardAt = this.clock.now();
    this.#unansweredSince = undefined;
    if (what === "frame") this.#frameAt = this.#heardAt;
  }

  sent(): void {
    this.#sentAt = this.clock.now();
    this.#unansweredSince ??= this.#sentAt;
  }

  start(settings: IdleSettings): void {
    const now = this.clock.now();
    const timeoutAt = (): number => (this.#unansweredSince ?? this.#heardAt) + settings.timeoutMs;
    const pingAt = (): number => Math.max(this.#heardAt, this.#sentAt) + settings.keepAliveMs;
    if (timeoutAt() <= now) {
      settings.timedOut();
      return;
    }
    if (pingAt() <= now) settings.ping();
    const next = Math.min(timeoutAt(), pingAt());
    if (Number.isFinite(next)) this.#timer = this.clock.deadline(next, () => this.start(settings));
  }

  stop(): void {
    this.#timer?.cancel();
  }
}
