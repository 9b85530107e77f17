/** A limit that the peer puts on a session, on top of QUIC's own: so many bytes or streams in all. */
export class Allowance {
  limit = Number.POSITIVE_INFINITY;
  used = 0;
  private reportedAt: number | undefined;

  /** `blocked` is called once for each limit at which something has to wait. */
  constructor(private readonly blocked: (limit: number) => void) {}

  /** How much of `wanted` fits. It is not yet counted as used. */
  fit(wanted: number): number {
    const left = this.limit - this.used;
    if (left > 0) return Math.min(wanted, left);
    if (this.reportedAt !== this.limit) {
      this.reportedAt = this.limit;
      this.blocked(this.limit);
    }
    return 0;
  }
}

/** `data` counts what follows each stream's prefix, up to its final size. */
export type Allowances = Readonly<Record<"data" | "uni" | "bidi", Allowance>>;
