/** The most that crosses to the binding in one call. */
const PIECE = 64 * 1024;
/** A chunk this large crosses alone, which saves a copy. */
export const LARGE_CHUNK = 4 * 1024;

const joined = new Uint8Array(PIECE);

/** Bytes that a stream has taken and QUIC has not. */
export class WriteQueue {
  length = 0;
  private chunks: Uint8Array[] = [];
  private head = 0;

  push(bytes: Uint8Array): void {
    this.chunks.push(bytes);
    this.length += bytes.length;
  }

  /** Up to `limit` of the first bytes, with small chunks joined. Valid until the next call on any queue. */
  peek(limit: number): Uint8Array {
    const most = Math.min(limit, PIECE);
    const first = this.chunks[this.head] as Uint8Array;
    if (first.length > most) return first.subarray(0, most);
    if (first.length >= LARGE_CHUNK || first.length === this.length) return first;
    let size = 0;
    for (let index = this.head; index < this.chunks.length; index++) {
      const chunk = this.chunks[index] as Uint8Array;
      if (chunk.length >= LARGE_CHUNK || size + chunk.length > most) break;
      joined.set(chunk, size);
      size += chunk.length;
    }
    return joined.subarray(0, size);
  }

  /** Removes the first `count` bytes. */
  consume(count: number): void {
    this.length -= count;
    for (let left = count; left > 0; ) {
      const chunk = this.chunks[this.head] as Uint8Array;
      if (chunk.length > left) this.chunks[this.head] = chunk.subarray(left);
      else this.head++;
      left -= chunk.length;
    }
    if (this.length === 0) {
      // The usual case. Popping keeps the array, where a new one would have to grow again.
      for (; this.head > 0; this.head--) this.chunks.pop();
    } else if (this.head * 2 > this.chunks.length) {
      this.chunks = this.chunks.slice(this.head);
      this.head = 0;
    }
  }

  /** Keeps only the first `count` bytes. */
  truncate(count: number): void {
    while (this.length > count) {
      const last = this.chunks.pop() as Uint8Array;
      this.length -= last.length;
      if (this.length < count) this.push(last.subarray(0, count - this.length));
    }
    this.consume(0);
  }
}
