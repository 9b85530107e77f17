/** What a publisher sends. Its writes are paced, and dealt to its sessions and their streams in turn. */
export interface Load {
  readonly sessions: number;
  /** Over all sessions. An object is one write, unless `pieceBytes` cuts it. */
  readonly writesPerSecond: number;
  /** Payload sizes, repeated in this order on each stream. */
  readonly sizes: readonly number[];
  /** Zero sends datagrams. */
  readonly objectsPerStream: number;
  /** Streams that each session has open at once. Default 1. */
  readonly streams?: number;
  readonly pieceBytes?: number;
}

const KEY_FRAME = 500_000;
const GROUP = [KEY_FRAME, ...Array.from({ length: 29 }, (_, index) => 4000 * (1 + (index % 5)))];

/** 100-byte objects, fifty to a stream. */
export const AUDIO: Load = { sessions: 1, writesPerSecond: 1000, sizes: [100], objectsPerStream: 50 };

/** Audio on streams that never end. */
export const ENDLESS: Load = { ...AUDIO, objectsPerStream: Number.POSITIVE_INFINITY };

export const TEN_MEGABITS: Load = { ...AUDIO, sizes: [1250] };

/** Groups of a 500 kB frame and 29 of 4 to 20 kB, a stream each. */
export const VIDEO: Load = { sessions: 1, writesPerSecond: 2000, sizes: GROUP, objectsPerStream: GROUP.length };

/** 100-byte objects, a stream each. */
export const STREAM_PER_OBJECT: Load = { ...AUDIO, objectsPerStream: 1 };

/** 100-byte objects, a datagram each. */
export const DATAGRAMS: Load = { ...AUDIO, objectsPerStream: 0 };
