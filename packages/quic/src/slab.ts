// The binding copies received bytes straight into a shared buffer, and listeners get views of it.

const LARGE_SLAB = 64 * 1024;
const SMALL_SLAB = 8 * 1024;
const LEAST_ROOM = 8 * 1024;
/** A smaller chunk moves to a small slab, so that holding on to it does not pin a large one. */
const SMALL_CHUNK = 512;

class Slab {
  bytes: Uint8Array = new Uint8Array(0);
  offset = 0;
  private buffer: ArrayBufferLike = this.bytes.buffer;

  constructor(private readonly size: number) {}

  /** Makes room for at least `length` bytes at `offset`, and returns how much there is. */
  reserve(length: number): number {
    if (this.bytes.length - this.offset < length) {
      this.buffer = Buffer.allocUnsafeSlow(this.size).buffer;
      this.bytes = new Uint8Array(this.buffer);
      this.offset = 0;
    }
    return this.bytes.length - this.offset;
  }

  view(length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.offset, length);
  }
}

const small = new Slab(SMALL_SLAB);

/** Where the next read goes, after `roomToRead()`. */
export const inbox = new Slab(LARGE_SLAB);

/** Prepares `inbox` for a read and returns its free space. */
export function roomToRead(): number {
  return inbox.reserve(LEAST_ROOM);
}

/** Takes the `length` bytes that were just read into `inbox`. */
export function takeRead(length: number): Uint8Array {
  const read = inbox.view(length);
  if (length >= SMALL_CHUNK) {
    inbox.offset += length;
    return read;
  }
  small.reserve(length);
  const copy = small.view(length);
  small.offset += length;
  copy.set(read);
  return copy;
}
