// The calls that every packet or stream needs. Their arguments and results cross in memory that the binding shares, since Node's
// API takes longer to check an argument than most of these calls take. native/src/hub.rs is the other side.

import { type NativeConnection, type NativeHub, requireBinding } from "./native.js";
import { inbox } from "./slab.js";

const Call = {
  Poll: 0,
  Transmit: 1,
  NextAcknowledged: 2,
  Read: 3,
  Write: 4,
  ReadDatagram: 5,
  SendDatagram: 6,
  Open: 7,
  Finish: 8,
  SetPriority: 9,
};

/** What `poll` reports. Each event is four numbers: its kind, a stream's ID, and the high and low half of a code. */
export const EventKind = {
  Connected: 0,
  Lost: 1,
  Drained: 2,
  Opened: 3,
  Readable: 4,
  Writable: 5,
  Finished: 6,
  Stopped: 7,
  Available: 8,
  Datagram: 9,
} as const;
export const EVENT_FIELDS = 4;
export const MOST_EVENTS = 1024;

/** Bits for what `transmit` had to hold back. */
export const Unsent = { Anything: 1, ControlFrames: 2 } as const;

/** Where `transmit` puts each figure. Counts run from the connection's start. */
export const Report = {
  /** Bits of `Unsent`. */
  Unsent: 0,
  /** How many bytes QUIC should be given at a time. */
  Batch: 1,
  DatagramsSent: 2,
  /** The largest datagram that fits the MTU found so far. */
  DatagramFits: 3,
  /** MTU probes sent, and falls of the MTU. */
  Probes: 4,
} as const;

/** Bits for what comes straight after the bytes of a `read`. */
export const ReadEnd = { Fin: 1, Reset: 2 } as const;

/** The peer's reset of a stream. Its sizes count any prefix. */
export interface WireReset {
  readonly code: bigint;
  readonly reliableSize: number;
  readonly discarded: number;
}

const NOTHING = -1;
const IS_RESET = -2;

/** The call, the connection's number and four arguments. */
const registers = new Float64Array(6);
/** What `poll` and `transmit` have to say, until the next call of either or of `read`. */
export const results = new Float64Array(MOST_EVENTS * EVENT_FIELDS);
/** When a socket calls back: a count, then as many handles and signals. It has room for a full batch of reads. */
export const stirred = new Int32Array(4096);
/** Holds any datagram. */
const outbox = new Uint8Array(4096);

let hub: NativeHub | undefined;
let call: () => void;
let knownInbox = inbox;

export function requireHub(): NativeHub {
  if (!hub) {
    hub = new (requireBinding().Hub)({ registers, results, stirred, outbox, inbox: knownInbox.bytes });
    call = hub.caller();
  }
  return hub;
}

export function codeOf(high: number, low: number): bigint {
  return (BigInt(high) << 32n) | BigInt(low);
}

function shareInbox(): void {
  knownInbox = inbox;
  requireHub().setInbox(inbox.bytes);
}

/** One connection's frequent calls. None throws, and none calls back. */
export class FastCalls {
  private readonly number: number;

  /** The number is this connection's for as long as `native` is referred to. */
  constructor(private readonly native: NativeConnection) {
    this.number = native.number();
  }

  /** Runs due timers, and returns how many events it put in `results`. */
  poll(): number {
    return this.ask(Call.Poll);
  }

  /** Sends what can be sent, and puts a `Report` in `results`. Returns false if the connection is gone. */
  transmit(): boolean {
    return this.ask(Call.Transmit) !== NOTHING;
  }

  /** The ID of a stream whose oldest write has been acknowledged, or a negative number. */
  nextAcknowledged(): number {
    return this.ask(Call.NextAcknowledged);
  }

  /** Reads into `inbox`. Returns four times the number of bytes plus the bits of `ReadEnd`, or the reset once it is due. */
  read(id: number, limit: number, paused: boolean): number | WireReset {
    if (inbox !== knownInbox) shareInbox();
    registers[2] = id;
    registers[3] = inbox.offset;
    registers[4] = limit;
    registers[5] = paused ? 1 : 0;
    const result = this.ask(Call.Read);
    if (result !== IS_RESET) return Math.max(0, result);
    const [high = 0, low = 0, reliableSize = 0, discarded = 0] = results;
    return { code: codeOf(high, low), reliableSize, discarded };
  }

  /** Returns how much was taken. */
  write(id: number, bytes: Uint8Array): number {
    if (bytes.length > outbox.length) return this.native.write(id, bytes);
    outbox.set(bytes);
    registers[2] = id;
    registers[3] = bytes.length;
    return Math.max(0, this.ask(Call.Write));
  }

  /** Returns false without stream credit. IDs are consecutive, so the caller knows them. */
  open(uni: boolean): boolean {
    registers[2] = uni ? 1 : 0;
    return this.ask(Call.Open) !== NOTHING;
  }

  finish(id: number): void {
    registers[2] = id;
    this.ask(Call.Finish);
  }

  setPriority(id: number, priority: number): void {
    registers[2] = id;
    registers[3] = priority;
    this.ask(Call.SetPriority);
  }

  /** Reads into `inbox`. Returns the datagram's length, or a negative number. */
  readDatagram(): number {
    if (inbox !== knownInbox) shareInbox();
    registers[2] = inbox.offset;
    return this.ask(Call.ReadDatagram);
  }

  /** Returns false for a datagram that does not fit in a packet as they are now. */
  sendDatagram(prefix: Uint8Array, bytes: Uint8Array): boolean {
    if (prefix.length > 0) outbox.set(prefix);
    outbox.set(bytes, prefix.length);
    registers[2] = prefix.length + bytes.length;
    return this.ask(Call.SendDatagram) !== NOTHING;
  }

  private ask(what: number): number {
    registers[0] = what;
    registers[1] = this.number;
    call();
    return registers[0];
  }
}
