import TinyQueue from "tinyqueue";
import type { Clock, Timer } from "../contract/clock.js";
import type { BucketConfig, ClassConfig, Shaping } from "../contract/shaping.js";

const DEFAULT_BURST_MS = 20;
const LEAST_DEFAULT_BURST = 1500;
const DEFAULT_PRIORITY = 128;
/** Tokens are handed out in turns of about this long, so that a large object does not hold up an urgent one. */
const TURN_MS = 2;
const LEAST_TURN_BYTES = 256;
/** A plain timer can be some milliseconds late. A bucket at least this deep keeps the tokens of that time. */
const COARSE_TIMER_BURST_MS = 10;
/** When a busy machine wakes the bucket late, those who waited are owed that time's tokens, up to this much. */
const LONGEST_CATCH_UP_MS = 250;
/** Absorbs the rounding in `rate * (shortfall / rate)`. */
const EPSILON = 1e-6;

/** A unit's wish for tokens. */
export interface Claim {
  readonly class: ClassConfig;
  /** When the unit arrived. Within a class, the oldest goes first. */
  readonly since: number;
  readonly wanted: number;
  /** Undefined once withdrawn. */
  grant: ((bytes: number) => void) | undefined;
}

type QueuedClaim = Claim & { readonly order: number };

interface ClassQueue {
  readonly claims: TinyQueue<QueuedClaim>;
  /** Bytes served over weight. The weighted discipline serves the lowest. */
  progress: number;
}

/** One direction's tokens, and the turns that the classes waiting for them take. */
export class Bucket {
  readonly #clock: Clock;
  readonly #discipline: Shaping["discipline"];
  readonly #bytesPerMs: number;
  readonly #burst: number;
  readonly #turnBytes: number;
  #tokens: number;
  #refilledAt: number;
  readonly #queues = new Map<ClassConfig, ClassQueue>();
  #claimed = 0;
  #progress = 0;
  #timer: Timer | undefined;
  #serving = false;
  #retired = false;

  constructor(clock: Clock, { bitsPerSecond, burstBytes }: BucketConfig, discipline: Shaping["discipline"]) {
    this.#clock = clock;
    this.#discipline = discipline;
    this.#bytesPerMs = bitsPerSecond / 8000;
    this.#burst = Math.floor(burstBytes ?? Math.max(LEAST_DEFAULT_BURST, this.#bytesPerMs * DEFAULT_BURST_MS));
    this.#turnBytes = Math.floor(Math.min(this.#burst, Math.max(LEAST_TURN_BYTES, this.#bytesPerMs * TURN_MS)));
    this.#tokens = this.#burst;
    this.#refilledAt = clock.now();
  }

  /** Takes `wanted` tokens if they are there and nobody is waiting. */
  tryTake(wanted: number): boolean {
    if (this.#retired) return true;
    if (this.#serving || this.#timer) return false;
    this.#refill();
    if (this.#tokens < wanted) return false;
    this.#tokens -= wanted;
    return true;
  }

  /** Grants some or all of the claim on a later tick. */
  enqueue(claim: Claim): void {
    let queue = this.#queues.get(claim.class);
    if (!queue) {
      queue = { claims: new TinyQueue<QueuedClaim>([], (a, b) => a.since - b.since || a.order - b.order), progress: 0 };
      this.#queues.set(claim.class, queue);
    }
    // A class that was idle has earned nothing in the meantime.
    queue.progress = Math.max(queue.progress, this.#progress);
    queue.claims.push(Object.assign(claim, { order: this.#claimed++ }));
    if (!this.#serving && !this.#timer) this.#sleepUntilTokens(claim);
  }

  /** Lets everything through from now on. */
  retire(): void {
    this.#retired = true;
    this.#timer?.cancel();
    if (this.#timer) this.#timer = this.#clock.deadline(this.#clock.now(), () => this.#serve());
  }

  #refill(capacity: number = this.#burst): void {
    const now = this.#clock.now();
    this.#tokens = Math.min(capacity, this.#tokens + (now - this.#refilledAt) * this.#bytesPerMs);
    this.#refilledAt = now;
  }

  #rank(config: ClassConfig, queue: ClassQueue): number {
    if (this.#discipline === "priority") return config.priority ?? DEFAULT_PRIORITY;
    return this.#discipline === "weighted" ? queue.progress : 0;
  }

  #next(): { queue: ClassQueue; claim: Claim } | undefined {
    let best: { queue: ClassQueue; claim: Claim; rank: number } | undefined;
    for (const [config, queue] of this.#queues) {
      while (queue.claims.length > 0 && !queue.claims.peek()?.grant) queue.claims.pop();
      const claim = queue.claims.peek();
      const rank = this.#rank(config, queue);
      if (claim && (!best || (rank - best.rank || claim.since - best.claim.since) < 0)) best = { queue, claim, rank };
    }
    return best;
  }

  #serve(): void {
    this.#timer = undefined;
    this.#serving = true;
    this.#refill(this.#burst + this.#bytesPerMs * LONGEST_CATCH_UP_MS);
    for (let next = this.#next(); next; next = this.#next()) {
      const { queue, claim } = next;
      const bytes = this.#retired ? claim.wanted : Math.min(claim.wanted, this.#turnBytes);
      if (!this.#retired && this.#tokens + EPSILON < bytes) {
        this.#sleepUntilTokens(claim);
        break;
      }
      this.#tokens -= bytes;
      this.#progress = queue.progress;
      queue.progress += bytes / (claim.class.weight ?? 1);
      queue.claims.pop();
      claim.grant?.(bytes);
    }
    this.#serving = false;
  }

  #sleepUntilTokens({ wanted }: Claim): void {
    const shortfall = Math.max(0, Math.min(wanted, this.#turnBytes) - this.#tokens);
    const time = this.#refilledAt + shortfall / this.#bytesPerMs;
    const deep = this.#burst - this.#turnBytes >= this.#bytesPerMs * COARSE_TIMER_BURST_MS;
    this.#timer = deep ? this.#clock.deadline(time, () => this.#serve()) : this.#clock.at(time, () => this.#serve());
  }
}
