// Decides whose bytes QUIC gets next. quinn spends flow-control credit on a write at once, and fixes its place in the
// order, so it gets only one small batch at a time, and the next when it has sent that. The rest waits here.

/** A stream, as the order sees it. */
export interface Contender {
  readonly priority: number;
  /** Among equals, the lowest goes first. */
  readonly ticket: number;
  /** The order's own mark, which starts at -1. */
  place: number;
}

/** While equals wait, a turn is this part of a batch. On a slow path a small stream then waits a packet for each. */
const TURNS_PER_BATCH = 8;
/** About a packet. A batch may be overdrawn by this much, so that no stream spends its turn on a few bytes. */
const LEAST_TURN_BYTES = 1400;

function precedes(a: Contender, b: Contender): boolean {
  return a.priority === b.priority ? a.ticket < b.ticket : a.priority > b.priority;
}

/** The streams that have bytes for QUIC, most urgent first, and the room that is left for them. */
export class Turns<Stream extends Contender> {
  /** Room or credit is short, so equals must queue. Otherwise they hand over their bytes as they are written. */
  contested = false;
  /** A binary heap. A stream's priority and ticket do not change while it is in here. */
  private heap: Stream[] = [];
  private batch = 0;
  private spent = 0;
  /** The lowest priority in this batch. */
  private lowest = Number.POSITIVE_INFINITY;

  get first(): Stream | undefined {
    return this.heap[0];
  }

  /** QUIC has sent all that it had. */
  refill(batch: number): void {
    this.batch = batch;
    this.spent = 0;
    this.lowest = Number.POSITIVE_INFINITY;
  }

  spend(stream: Stream, bytes: number): void {
    this.spent += bytes;
    this.lowest = Math.min(this.lowest, stream.priority);
  }

  /** How much `stream` may hand over in its turn. A second batch is kept for what is more urgent than the first. */
  roomFor(stream: Stream): number {
    const room = (stream.priority > this.lowest ? 2 * this.batch : this.batch) - this.spent;
    if (room <= 0) return 0;
    const hasRival = this.heap[1]?.priority === stream.priority || this.heap[2]?.priority === stream.priority;
    return Math.max(hasRival ? Math.min(room, Math.floor(this.batch / TURNS_PER_BATCH)) : room, LEAST_TURN_BYTES);
  }

  /** How much `stream` may hand over without waiting for its turn. */
  roomNowFor(stream: Stream): number {
    const { first } = this;
    if (!first || first === stream || first.priority < stream.priority) return this.roomFor(stream);
    return first.priority > stream.priority || this.contested ? 0 : this.roomFor(stream);
  }

  add(stream: Stream): void {
    if (stream.place < 0) this.settle(stream, this.heap.push(stream) - 1);
  }

  remove(stream: Stream): void {
    const { place } = stream;
    if (place < 0) return;
    stream.place = -1;
    const last = this.heap.pop() as Stream;
    if (last !== stream) this.settle(last, place);
  }

  clear(): void {
    for (const stream of this.heap) stream.place = -1;
    this.heap = [];
  }

  /** Moves `stream` up or down from `start` to where it belongs. */
  private settle(stream: Stream, start: number): void {
    const { heap } = this;
    let place = start;
    const swapWith = (other: Stream): void => {
      heap[place] = other;
      [place, other.place] = [other.place, place];
    };
    while (place > 0 && precedes(stream, heap[(place - 1) >> 1] as Stream)) swapWith(heap[(place - 1) >> 1] as Stream);
    for (;;) {
      const left = heap[2 * place + 1];
      const right = heap[2 * place + 2];
      const child = left && right && precedes(right, left) ? right : left;
      if (!child || !precedes(child, stream)) break;
      swapWith(child);
    }
    heap[place] = stream;
    stream.place = place;
  }
}
