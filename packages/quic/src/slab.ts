// The binding copies received bytes straight into a shared buffer, and listeners get views of it.
// A view pins its whole buffer, so a small one moves to a buffer that only its own stream fills. Otherwise a queue of
// one stream's small chunks would hold on to all the traffic that passed between them.

const SHARED_SLAB = 64 * 1024;
const LEAST_ROOM = 16 * 1024;
const LARGEST_OWN_SLAB = 32 * 1024;
/** A chunk of this size pins four times as much at most, and stays where it is. */
const LARGE_CHUNK = SHARED_SLAB / 4;

class Slab {
  offset = 0;
  readonly bytes: Uint8Array;
  private readonly buffer: ArrayBufferLike;

  constructor(size: number) {
    this.buffer = Buffer.allocUnsafeSlow(size).buffer;
    this.bytes = new Uint8Array(this.buffer);
  }

  get room(): number {
    return this.bytes.length - this.offset;
  }

  view(length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.offset, length);
  }
}

/** Where the next read goes, after `roomToRead()`. */
export let inbox = new Slab(0);
/** One empty slab of each power of two, so that a stream that keeps nothing allocates nothing. */
const spares: (Slab | undefined)[] = Array.from({ length: powerFor(LARGEST_OWN_SLAB) + 1 });

function powerFor(size: number): number {
  return 32 - Math.clz32(size - 1);
}

function takeSlab(size: number): Slab {
  const power = powerFor(size);
  const slab = spares[power] ?? new Slab(2 ** power);
  spares[power] = undefined;
  return slab;
}

/** Prepares `inbox` for a read and returns its free space. */
export function roomToRead(): number {
  if (inbox.room < LEAST_ROOM) inbox = new Slab(SHARED_SLAB);
  return inbox.room;
}

/** Keeps what one stream, or one session's datagrams, read. Its buffers grow with what it has kept. */
export class Keeper {
  private own: Slab | undefined;
  private kept = 0;

  /** Takes the `length` bytes that were just read into `inbox`. */
  takeRead(length: number): Uint8Array {
    const read = inbox.view(length);
    if (length >= LARGE_CHUNK) {
      inbox.offset += length;
      return read;
    }
    this.kept += length;
    if (!this.own || this.own.room < length) this.own = takeSlab(Math.min(this.kept || 1, LARGEST_OWN_SLAB));
    const copy = this.own.view(length);
    this.own.offset += length;
    copy.set(read);
    return copy;
  }

  /** Undoes the last `takeRead`, so that the next read reuses its memory. Fresh buffers cost full collections. */
  giveBack(length: number): void {
    const { own } = this;
    if (length >= LARGE_CHUNK || !own) {
      inbox.offset -= length;
      return;
    }
    this.kept -= length;
    own.offset -= length;
    if (own.offset > 0) return;
    spares[powerFor(own.bytes.length)] = own;
    this.own = undefined;
  }
}
