import { markClass } from "../../trace/format.js";
import { Mark } from "../../trace/trace.js";

const GLYPH = 4;
const CHARACTER_WIDTH = 6.2;

/** Draws in the colours of the style sheet. */
export class Pen {
  readonly #style: CSSStyleDeclaration;

  constructor(readonly context: CanvasRenderingContext2D) {
    this.#style = getComputedStyle(context.canvas);
    context.textBaseline = "middle";
  }

  use(color: string | Mark, alpha = 1): CanvasRenderingContext2D {
    const { context } = this;
    const value = this.#style.getPropertyValue(`--${typeof color === "string" ? color : markClass(color)}`);
    context.fillStyle = value;
    context.strokeStyle = value;
    context.globalAlpha = alpha;
    return context;
  }

  /** Returns the x at which the text ends. It is cut to about `room` pixels. */
  text(whole: string, x: number, y: number, color = "muted", weight = 400, room = Number.POSITIVE_INFINITY): number {
    const fitting = Math.floor(room / CHARACTER_WIDTH);
    if (fitting < Math.min(whole.length, 5)) return x;
    const text = whole.length > fitting ? `${whole.slice(0, fitting - 1)}…` : whole;
    const context = this.use(color);
    context.font = `${weight} 11px ${this.#style.fontFamily}`;
    context.fillText(text, x, y);
    return x + context.measureText(text).width;
  }

  /** A shape for each mark, as in the legend, so that colour is not the only cue. The colour is the current one. */
  glyph(mark: Mark, x: number, y: number): void {
    const { context } = this;
    context.beginPath();
    if (mark === Mark.Dropped) {
      context.lineWidth = 2;
      for (const side of [-GLYPH, GLYPH]) {
        context.moveTo(x - GLYPH, y - side);
        context.lineTo(x + GLYPH, y + side);
      }
      context.stroke();
      return;
    }
    const size = GLYPH + 1;
    if (mark === Mark.Reset) context.rect(x - GLYPH, y - GLYPH, 2 * GLYPH, 2 * GLYPH);
    else if (mark === Mark.Violation) {
      context.moveTo(x - size, y - GLYPH);
      context.lineTo(x + size, y - GLYPH);
      context.lineTo(x, y + size);
    } else if (mark === Mark.Refused || mark === Mark.Changed) {
      context.moveTo(x, y - size);
      context.lineTo(x + size, mark === Mark.Refused ? y + GLYPH : y);
      context.lineTo(x, y + size);
      context.lineTo(x - size, mark === Mark.Refused ? y + GLYPH : y);
    } else context.arc(x, y, GLYPH - 0.5, 0, 2 * Math.PI);
    context.fill();
  }
}

/** Marks that show as the length of a bar, and need no shape. */
export function isWait(mark: Mark): boolean {
  return mark === Mark.None || mark === Mark.Paced || mark === Mark.Delayed || mark === Mark.Held;
}
