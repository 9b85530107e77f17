// What was sent and has not arrived. The subscriber checks every byte against it.

import type { ReceiveListener } from "@moqtap/engine";

/** An object on its way. */
export interface Sent {
  /** Its header, then its payload. */
  readonly parts: readonly [Uint8Array, Uint8Array];
  readonly sentAt: number;
}

/** A stream on its way. */
export interface SentStream {
  readonly objects: Sent[];
  finished: boolean;
}

/** Milliseconds from each object's first write to the arrival of its first and last payload byte. */
export interface Arrivals {
  readonly firstByteMs: number[];
  readonly lastByteMs: number[];
  payloadBytes: number;
}

const keyOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString("latin1");

export class Ledger {
  private arrivals: Arrivals = { firstByteMs: [], lastByteMs: [], payloadBytes: 0 };
  private readonly streams = new Map<string, SentStream>();
  private readonly datagrams = new Map<string, number>();
  /** Objects and FINs. */
  private outstanding = 0;
  private failure: string | undefined;
  private onChange: (() => void) | undefined;

  /** Every stream's header has `headerLength` bytes, and no two are alike. */
  constructor(private readonly headerLength: number) {}

  openStream(header: Uint8Array): SentStream {
    const stream = { objects: [], finished: false };
    this.streams.set(keyOf(header), stream);
    return stream;
  }

  sendObject(stream: SentStream, header: Uint8Array, payload: Uint8Array): void {
    this.outstanding++;
    stream.objects.push({ parts: [header, payload], sentAt: performance.now() });
  }

  finishStream(stream: SentStream): void {
    this.outstanding++;
    stream.finished = true;
  }

  sendDatagram(bytes: Uint8Array): void {
    this.outstanding++;
    this.datagrams.set(keyOf(bytes), performance.now());
  }

  receiveDatagram(bytes: Uint8Array): void {
    const key = keyOf(bytes);
    const sentAt = this.datagrams.get(key);
    this.datagrams.delete(key);
    if (sentAt === undefined) this.fail("a datagram arrived that was not sent");
    else this.arrived(sentAt, bytes.length);
  }

  /** A listener for one incoming stream. */
  streamChecker(): ReceiveListener {
    let header: Uint8Array = new Uint8Array(0);
    let stream: SentStream | undefined;
    let part: 0 | 1 = 0;
    let offset = 0;

    const readHeader = (bytes: Uint8Array): number => {
      const taken = bytes.subarray(0, this.headerLength - header.length);
      header = Buffer.concat([header, taken]);
      stream = this.streams.get(keyOf(header));
      this.streams.delete(keyOf(header));
      return taken.length;
    };
    /** Returns how many bytes were as expected. */
    const readObject = (bytes: Uint8Array): number => {
      const object = stream?.objects[0];
      if (!object) return 0;
      const expected = object.parts[part].subarray(offset, offset + bytes.length);
      if (Buffer.compare(expected, bytes.subarray(0, expected.length)) !== 0) return 0;
      if (part === 1 && offset === 0) this.arrivals.firstByteMs.push(performance.now() - object.sentAt);
      offset += expected.length;
      if (offset < object.parts[part].length) return expected.length;
      if (part === 1) {
        stream?.objects.shift();
        this.arrived(object.sentAt, offset);
      }
      part = part === 0 ? 1 : 0;
      offset = 0;
      return expected.length;
    };
    return {
      data: (bytes): void => {
        for (let at = 0; at < bytes.length && !this.failure; ) {
          const count = (header.length < this.headerLength ? readHeader : readObject)(bytes.subarray(at));
          if (count === 0) this.fail("a stream's bytes differ from those sent");
          at += count;
        }
      },
      end: (): void => {
        if (stream?.finished && stream.objects.length === 0) this.settleOne();
        else this.fail("a stream ended early");
      },
      reset: (code): void => this.fail(`a stream was reset with code ${code}`),
    };
  }

  fail(cause: string): void {
    this.failure ??= cause;
    this.onChange?.();
  }

  /** Resolves with the arrivals since the last call, once nothing is outstanding. Rejects if anything was harmed. */
  async settle(timeoutMs: number): Promise<Arrivals> {
    const timeout = setTimeout(() => this.fail(`${this.outstanding} objects or FINs never arrived`), timeoutMs);
    if (this.outstanding > 0 && !this.failure) {
      await new Promise<void>((resolve) => {
        this.onChange = resolve;
      });
    }
    clearTimeout(timeout);
    if (this.failure) throw new Error(this.failure);
    const { arrivals } = this;
    this.arrivals = { firstByteMs: [], lastByteMs: [], payloadBytes: 0 };
    return arrivals;
  }

  private arrived(sentAt: number, payloadBytes: number): void {
    this.arrivals.lastByteMs.push(performance.now() - sentAt);
    this.arrivals.payloadBytes += payloadBytes;
    this.settleOne();
  }

  private settleOne(): void {
    if (--this.outstanding === 0) this.onChange?.();
  }
}
