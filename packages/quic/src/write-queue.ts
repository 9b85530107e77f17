import Denque from "denque";

/** The most that crosses to the binding in one call. */
const PIECE = 64 * 1024;
/** A chunk this large crosses alone, which saves a copy. */
export const LARGE_CHUNK = 4 * 1024;

const joined = new Uint8Array(PIECE);

/** Bytes that a stream has taken and QUIC has not. */
export class WriteQueue {
  length = 0;
  private first: Uint8Array | undefined;
  /** Most streams never have a second chunk waiting. */
  private rest: Denque<Uint8Array> | undefined;

  push(bytes: Uint8Array): void {
    this.length += bytes.length;
    if (this.first) {
      this.rest ??= new Denque();
      this.rest.push(bytes);
    } else {
      this.first = bytes;
    }
  }

  /** Up to `limit` of the first bytes, with small chunks joined. Valid until the next call on any queue. */
  peek(limit: number): Uint8Array {
    const most = Math.min(limit, PIECE);
    const first = this.first as Uint8Array;
    if (first.length > most) return first.subarray(0, most);
    if (first.length >= LARGE_CHUNK || first.length === this.length) return first;
    let size = 0;
    for (let index = 0, chunk = this.first; chunk; chunk = this.rest?.peekAt(index++)) {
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
      const chunk = this.first as Uint8Array;
      this.first = chunk.length > left ? chunk.subarray(left) : this.rest?.shift();
      left -= chunk.length;
    }
  }

  /** Keeps only the first `count` bytes. */
  truncate(count: number): void {
    while (this.length > count) {
      const last = (this.rest?.pop() ?? this.first) as Uint8Array;
      this.length -= last.length;
      if (this.length === 0) this.first = undefined;
      if (this.length < count) this.push(last.subarray(0, count - this.length));
    }
  }
}
