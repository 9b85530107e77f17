const LEAST_SPAN_MS = 0.5;
const LIVE_SPAN_MS = 8000;
/** Room at either end, as a share of the span. */
const MARGIN = 0.02;

/** Where the user is in one session. */
export interface Place {
  readonly viewport: Viewport;
  /** A `seq`. */
  selected: number | undefined;
}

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
    this.#keepNearSession();
    this.setMode("free");
  }

  /** Scales the span, and keeps still the time that is `anchor` of the way across. */
  zoom(factor: number, anchor = 0.5): void {
    const widest = Math.max(LIVE_SPAN_MS, (this.#last - this.#first) * 2);
    const span = Math.min(widest, Math.max(LEAST_SPAN_MS, this.span * factor));
    this.start += (this.span - span) * anchor;
    this.span = span;
    this.#keepNearSession();
    this.setMode(this.mode === "follow" ? "follow" : "free");
  }

  /** Zooms so that `time` stays in view, or comes into it. */
  zoomAround(factor: number, time: number): void {
    this.reveal(time);
    this.zoom(factor, (time - this.start) / this.span);
  }

  /** A link may name a time whose events have yet to reach the page, so this takes any. */
  show(from: number, to: number): void {
    this.start = from;
    this.span = Math.max(LEAST_SPAN_MS, to - from);
    this.mode = "free";
  }

  /** Stops following, and brings `time` into view. */
  reveal(time: number): void {
    if (this.mode === "fit") return;
    if (time < this.start || time > this.end) this.start = time - this.span / 2;
    this.mode = "free";
  }

  #keepNearSession(): void {
    this.start = Math.min(this.#last - this.span * 0.01, Math.max(this.#first - this.span * 0.99, this.start));
  }

  #settle(): void {
    if (this.mode === "fit") this.span = Math.max(LEAST_SPAN_MS, (this.#last - this.#first) / (1 - 2 * MARGIN));
    const earliest = this.#first - this.span * MARGIN;
    if (this.mode === "fit") this.start = earliest;
    else if (this.mode === "follow") this.start = Math.max(earliest, this.#last - this.span * (1 - MARGIN));
  }
}
