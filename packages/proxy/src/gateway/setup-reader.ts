// Finds the PATH in a raw QUIC client's SETUP, before there is a relay to forward anything to.

import type { DraftId } from "@moqtap/capability";
import { codecFor, draftOfProtocol, outlineOf, protocolOf, readSetupVersions } from "@moqtap/capability/internal";
import type { Clock, Connection, Timer } from "@moqtap/engine";
import { type HeldStream, holdConnection } from "@moqtap/engine/internal";
import type { ProxyLimits } from "../options/limits.js";
import { Refusal, STATUS } from "./refusal.js";

type Codec = NonNullable<ReturnType<typeof codecFor>>;

/** A client that is accepted, and not yet in a session. */
export class SetupReader {
  /** The client, with everything that was read still to come. */
  readonly client: Connection;
  /** Empty if SETUP has no PATH, or does not decode: the engine then reports that. Rejects with a Refusal. */
  readonly path: Promise<string>;
  private readonly giveUp = new AbortController();
  private readonly peeked = new Set<HeldStream>();
  private readonly draft: DraftId | undefined;
  private readonly timer: Timer;
  private settle: ((path: string) => void) | undefined;

  constructor(
    connection: Connection,
    private readonly limits: ProxyLimits,
    clock: Clock,
  ) {
    this.draft = draftOfProtocol(connection.protocol);
    this.path = new Promise((resolve, reject) => {
      this.settle = resolve;
      this.failed.addEventListener("abort", () => reject(this.failed.reason));
    });
    this.timer = clock.deadline(clock.now() + limits.maxSetupWaitMs, () => {
      const message = `no SETUP came within ${limits.maxSetupWaitMs} ms, and a WebTransport relay is dialled with its PATH`;
      this.fail(new Refusal("no-setup", message, STATUS.timeout));
    });
    this.client = holdConnection(connection, limits.maxEarlyDatagrams, {
      stream: (stream, direction) => this.consider(stream, direction),
      tooManyDatagrams: () => {
        this.fail(
          new Refusal("limit", `more than ${limits.maxEarlyDatagrams} datagrams came before the relay answered`),
        );
      },
      closed: ({ code, reason }) => {
        const how = `code ${code} ${Buffer.from(reason)}`.trimEnd();
        this.fail(new Refusal("client-gone", `the client left before the relay answered (${how})`));
      },
    });
    if (this.draft !== undefined && outlineOf(this.draft).controlStreams === "none") this.found();
  }

  /** Aborts, with a Refusal, once the client cannot have a session. That may be after `path` has resolved. */
  get failed(): AbortSignal {
    return this.giveUp.signal;
  }

  fail(refusal: Refusal): void {
    this.stopReading();
    this.giveUp.abort(refusal);
  }

  private stopReading(): void {
    this.settle = undefined;
    this.timer.cancel();
    for (const stream of this.peeked) stream.pause();
  }

  private found(path: Uint8Array = new Uint8Array()): void {
    // Latin-1 keeps every byte, so that one which a URL cannot hold is noticed.
    this.settle?.(Buffer.from(path).toString("latin1"));
    this.stopReading();
  }

  private consider(stream: HeldStream, direction: "uni" | "bidi"): void {
    const protocol = protocolOf(this.draft);
    const controlIsUni = protocol.hasUniControlStreams;
    const mayBeControl = controlIsUni ? direction === "uni" : direction === "bidi" && this.peeked.size === 0;
    if (!this.settle || !mayBeControl) return;
    this.peeked.add(stream);
    let head: Uint8Array = new Uint8Array();
    stream.peek((bytes) => {
      head = Buffer.concat(bytes ? [head, bytes] : [head]);
      const kind = controlIsUni ? protocol.uniStreamKind(head) : "control";
      if (kind === undefined) return;
      if (kind !== "control") return stream.pause();
      const codec = this.codecOf(head);
      if (codec) this.read(stream, codec, head);
      if (!bytes) this.found();
    });
  }

  /** Undefined while more bytes are needed, and once the matter is settled without a codec. */
  private codecOf(head: Uint8Array): Codec | undefined {
    const drafts = this.draft === undefined ? readSetupVersions(head, "client")?.drafts : [this.draft];
    if (drafts === undefined) return undefined;
    const codec = drafts.map(codecFor).find(Boolean);
    if (drafts.length === 0) {
      this.found();
    } else if (!codec) {
      const message = `a bridge must edit SETUP, and draft ${drafts.join(" or ")} is not installed`;
      this.fail(new Refusal("unsupported", message));
    }
    return codec;
  }

  private read(stream: HeldStream, codec: Codec, head: Uint8Array): void {
    const framer = codec.createControlFramer({ maxMessageBytes: this.limits.maxControlMessageBytes });
    const take = (bytes: Uint8Array | undefined): void => {
      if (bytes) framer.push(bytes);
      const first = framer.next();
      const frame = first?.kind === "stream-type" ? framer.next() : first;
      if (frame?.kind === "message") this.found(codec.describe(frame.message).path);
      else if (frame || !bytes) this.found();
    };
    stream.peek(take);
    take(head);
  }
}
