// The binding copies received bytes straight into a shared buffer, and listeners get views of it.
// A view pins its whole buffer, so a small one moves to a buffer that only its own stream fills. Otherwise a queue of
// one stream's small chunks would hold on to all the traffic that passed between them.

const SHARED_SLAB = 64 * 1024;
const LEAST_ROOM = 16 * 1024;
const LARGEST_OWN_SLAB = 32 * 1024;
/** A chunk of this size pins four times as much at most, and stays where it is. */
const LARGE_CHUNK = SHARED_SLAB / 4;
const NOTHING = new Uint8Array(0);

class Slab {
  bytes: Uint8Array = NOTHING;
  offset = 0;
  private buffer: ArrayBufferLike = NOTHING.buffer;

  /** Makes room for `length` bytes at `offset`, if need be in a new buffer of `size`. Returns how much there is. */
  reserve(length: number, size: number): number {
    if (this.bytes.length - this.offset < length) {
      this.buffer = Buffer.allocUnsafeSlow(size).buffer;
      this.bytes = new Uint8Array(this.buffer);
      this.offset = 0;
    }
    return this.bytes.length - this.offset;
  }

  view(length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.offset, length);
  }
}

/** Where the next read goes, after `roomToRead()`. */
export const inbox = new Slab();

/** Prepares `inbox` for a read and returns its free space. */
export function roomToRead(): number {
  return inbox.reserve(LEAST_ROOM, SHARED_SLAB);
}

/** Keeps what one stream, or one session's datagrams, read. Its buffers grow with what it has kept. */
export class Keeper {
  private readonly own = new Slab();
  private kept = 0;

  /** Takes the `length` bytes that were just read into `inbox`. */
  takeRead(length: number): Uint8Array {
    const read = inbox.view(length);
    if (length >= LARGE_CHUNK) {
      inbox.offset += length;
      return read;
    }
    this.kept += length;
    this.own.reserve(length, Math.min(this.kept, LARGEST_OWN_SLAB));
    const copy = this.own.view(length);
    this.own.offset += length;
    copy.set(read);
    return copy;
  }

  /** Undoes the last `takeRead`, so that the next read reuses its memory. Fresh buffers cost full collections. */
  giveBack(length: number): void {
    (length >= LARGE_CHUNK ? inbox : this.own).offset -= length;
  }
}
