const INITIAL_BYTES = 64 * 1024;
const MIN_BYTES = 16 * 1024;
const MAX_BYTES = 8 * 2 ** 20;
/** The queue on the path may add this much to a round trip, or half of the round trip if that is more. */
const QUEUE_MS = 25;
/** A delay that the smallest window does not cure in this time belongs to the path. */
const NEW_PATH_MS = 5000;

/** How many bytes may be unacknowledged: enough to fill the path, and few more. It doubles or halves in a round trip. */
export class SendWindow {
  size = INITIAL_BYTES;
  #baseRttMs = Number.POSITIVE_INFINITY;
  #smallestSince: number | undefined;

  measured(rttMs: number): void {
    this.#baseRttMs = Math.min(this.#baseRttMs, rttMs);
  }

  /** `bytes` were acknowledged after `rttMs`, of `inFlight` that were waiting for it. */
  acknowledged(bytes: number, inFlight: number, rttMs: number, now: number): void {
    if (rttMs <= this.#baseRttMs + Math.max(QUEUE_MS, this.#baseRttMs / 2)) {
      this.#smallestSince = undefined;
      // A window that is not being used has proved nothing.
      if (inFlight >= this.size / 2) this.size = Math.min(this.size + bytes, MAX_BYTES);
      return;
    }
    this.size = Math.max(this.size - Math.ceil(bytes / 2), MIN_BYTES);
    if (this.size > MIN_BYTES) return;
    this.#smallestSince ??= now;
    if (now - this.#smallestSince >= NEW_PATH_MS) this.#baseRttMs = rttMs;
  }
}
