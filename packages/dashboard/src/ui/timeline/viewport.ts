const LEAST_SPAN_MS = 0.5;
const LIVE_SPAN_MS = 8000;
/** Room at either end, as a share of the span. */
const MARGIN = 0.02;

/** The stretch of time on show. */
export class Viewport {
  start = 0;
  span = LIVE_SPAN_MS;
  /** "follow" keeps the present at the right edge, and "fit" the whole session in view. */
  mode: "follow" | "fit" | "free";
  #first = 0;
  #last = 0;

  constructor(live: boolean) {
    this.mode = live ? "follow" : "fit";
  }

  get end(): number {
    return this.start + this.span;
  }

  /** Says how long the session is by now. */
  setExtent(first: number, last: number): void {
    this.#first = first;
    this.#last = last;
    this.#settle();
  }

  setMode(mode: Viewport["mode"]): void {
    this.mode = mode;
    this.#settle();
  }

  /** Moves by a share of the span. */
  pan(share: number): void {
    this.start += share * this.span;
    this.setMode("free");
  }

  /** Scales the span, and keeps still the time that is `anchor` of the way across. */
  zoom(factor: number, anchor = 0.5): void {
    const widest = Math.max(LIVE_SPAN_MS, (this.#last - this.#first) * 2);
    const span = Math.min(widest, Math.max(LEAST_SPAN_MS, this.span * factor));
    this.start += (this.span - span) * anchor;
    this.span = span;
    this.setMode(this.mode === "follow" ? "follow" : "free");
  }

  /** Stops following, and brings `time` into view. */
  reveal(time: number): void {
    if (time < this.start || time > this.end) this.start = time - this.span / 2;
    if (this.mode === "follow") this.mode = "free";
  }

  #settle(): void {
    if (this.mode === "fit") this.span = Math.max(LEAST_SPAN_MS, (this.#last - this.#first) / (1 - 2 * MARGIN));
    const earliest = this.#first - this.span * MARGIN;
    if (this.mode === "fit") this.start = earliest;
    else if (this.mode === "follow") this.start = Math.max(earliest, this.#last - this.span * (1 - MARGIN));
    else this.start = Math.min(this.#last - this.span * 0.1, Math.max(this.#first - this.span * 0.9, this.start));
  }
}
