// Long streams, written with backpressure and compared by digest.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ReceiveStream, SendStream } from "@moqtap/engine";
import { KIB } from "./case.js";
import { objectHeader, subgroupHeader } from "./moqt.js";
import type { Pair } from "./rig.js";

/** Not a power of two, so that a lost or repeated window changes the digest. */
const NOISE = createHash("shake128", { outputLength: 64 * KIB - 15 }).digest();
const STALLED_AFTER_MS = 1000;

/** `head`, and then `length` bytes of noise. */
export function* withNoise(head: Uint8Array, length: number): Generator<Uint8Array> {
  yield head;
  for (let left = length; left > 0; left -= NOISE.length) yield NOISE.subarray(0, left);
}

/** A subgroup of `count` objects. */
export function* subgroup(group: number, count: number, payloadLength: number): Generator<Uint8Array> {
  yield subgroupHeader(group);
  for (let object = 0; object < count; object++) yield* withNoise(objectHeader(payloadLength), payloadLength);
}

/** Streams from the relay to the client, which starts out not reading. */
export class Bulk {
  /** What the relay's transport has taken. */
  written = 0;
  readonly readers: ReceiveStream[] = [];
  private reading = false;
  private readonly sent: Promise<string>[] = [];
  private readonly received: Promise<string>[] = [];
  private onReader = (): void => {};

  constructor(private readonly pair: Pair) {
    pair.client.onUni = (stream): void => this.receive(stream);
  }

  send(chunks: Iterator<Uint8Array>, stream: SendStream = this.pair.relay.connection.openUni()): void {
    const hash = createHash("sha1");
    let finished = false;
    this.sent.push(
      new Promise((resolve) => {
        const drain = (): void => {
          while (stream.writable && !finished) {
            const { done, value } = chunks.next();
            if (done) {
              finished = true;
              stream.finish();
              resolve(hash.digest("hex"));
            } else {
              hash.update(value);
              stream.write(value);
              this.written += value.length;
            }
          }
        };
        stream.listen({ drain, finished(): void {}, stopped: (code) => assert.fail(`stopped with ${code}`) });
        drain();
      }),
    );
  }

  receive(stream: ReceiveStream): void {
    const hash = createHash("sha1");
    this.received.push(
      new Promise((resolve) => {
        stream.listen({
          data: (bytes): void => void hash.update(bytes),
          end: (): void => resolve(hash.digest("hex")),
          reset: (code) => assert.fail(`reset with ${code}`),
        });
      }),
    );
    this.readers.push(stream);
    if (this.reading) stream.resume();
    this.onReader();
  }

  /** Resolves once the relay has been unable to write for a while. Until `mayBeFull`, that is only a busy machine. */
  async stalled(mayBeFull: () => boolean): Promise<void> {
    const progress = (): number => this.written + this.readers.length;
    for (let before = -1; before !== progress() || !mayBeFull(); await sleep(STALLED_AFTER_MS)) before = progress();
  }

  /** Reads everything, and checks that it is what was sent. */
  async readAll(): Promise<void> {
    this.reading = true;
    for (const reader of this.readers) reader.resume();
    const sent = await Promise.all(this.sent);
    while (this.readers.length < sent.length) {
      await new Promise<void>((resolve) => {
        this.onReader = resolve;
      });
    }
    assert.deepEqual((await Promise.all(this.received)).sort(), sent.sort(), "a stream's bytes changed");
  }
}
