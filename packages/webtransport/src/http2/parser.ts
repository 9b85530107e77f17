import type { Http2Stream } from "node:http2";
import { MAX_CODE } from "../streams.js";
import { type Capsule, type Cursor, LibraryParser, readVarInt } from "./library.js";
import type { Link } from "./link.js";
import type { Session } from "./session.js";
import type { Limits } from "./settings.js";
import { Stream } from "./stream.js";

/** A capsule may exceed the stream window by this much, which also covers datagrams and reasons. */
const CAPSULE_SLACK_BYTES = 64 * 1024;

export interface ParserSettings {
  readonly stream: Http2Stream;
  readonly nativesession: Session;
  readonly link: Link;
  readonly isclient: boolean;
  readonly own: Limits;
  readonly peer: Limits;
}

/** The library's capsule reader and writer. Each override says what the library does otherwise. */
export class Parser extends LibraryParser {
  declare readonly session: Session;
  declare readonly wtstreams: Map<bigint, Stream>;
  readonly link: Link;
  /** Streams with something to send, by priority, each in the order of its turns. */
  readonly #ready = new Map<number, Set<Stream>>();
  #drainScheduled = false;
  #partial: Buffer[] = [];
  /** How many more bytes the unfinished capsule needs, if that is known. */
  #missing = 0;

  constructor(private readonly settings: ParserSettings) {
    super(settings);
    this.link = settings.link;
  }

  /** It loses the FIN of a capsule that arrives in pieces, and on stream 0 the data too, so it gets whole ones. */
  override parseData(data: Buffer): void {
    this.#partial.push(data);
    this.#missing -= data.length;
    if (this.#missing > 0) return;
    let rest = this.#partial.length === 1 ? data : Buffer.concat(this.#partial);
    try {
      for (let size = this.#readCapsule(rest); size > 0; size = this.#readCapsule(rest)) rest = rest.subarray(size);
    } catch (error) {
      this.session.closeConnection({ reason: (error as Error).message });
    }
    this.#partial = rest.length > 0 && this.session.jsobj.state === "connected" ? [rest] : [];
  }

  /** It writes to a stream that has ended, and sends a capsule's header and payload in separate turns. */
  override writeCapsule(capsule: Capsule): void {
    if (!this.stream.writable) return;
    this.link.cork();
    super.writeCapsule(capsule.payload?.length === 0 ? { ...capsule, payload: undefined } : capsule);
  }

  /** It resets the HTTP/2 stream, which can overtake the close capsule. The session ends it in good order. */
  override closeHttp2Stream(): void {}

  /** It makes streams of its own class. */
  override newStream(id: bigint): Stream | undefined {
    const { own, peer } = this.settings;
    const unidirectional = (id & 2n) !== 0n;
    const incoming = this.#isPeers(id);
    const streamIdManager = this.session.idsFor(id);
    const counted = !incoming || streamIdManager.maybeIncreaseLargestPeerStreamId(id);
    if (counted !== true && counted.error) throw new Error(counted.error);
    const stream = new Stream({
      streamid: id,
      unidirectional,
      incoming,
      capsuleParser: this,
      sendWindowOffset: unidirectional ? peer.uniWindow : peer.bidiWindow,
      receiveWindowOffset: own.uniWindow,
      receiveWindowSizeLimit: own.uniWindow,
      sessionFlowController: this.session.flowController,
      streamIdManager,
    });
    this.wtstreams.set(id, stream);
    this.session.jsobj.onStream({ stream, bidirectional: !unidirectional, incoming });
    return stream;
  }

  retire(stream: Stream): void {
    this.wtstreams.delete(stream.streamid);
    if (this.#isPeers(stream.streamid)) this.session.returnStreamCredit(stream.streamid);
  }

  /** Its scheduler sorts on every write and keeps every stream that was reset. */
  override scheduleDrainWriteStream(id: bigint): void {
    const stream = this.wtstreams.get(id);
    if (stream === undefined) return;
    this.#ready.set(stream.priority, (this.#ready.get(stream.priority) ?? new Set<Stream>()).add(stream));
    this.scheduleDrainWrites();
  }

  reprioritize(stream: Stream, priority: number): void {
    const wasReady = this.#unready(stream);
    stream.priority = priority;
    if (wasReady) this.scheduleDrainWriteStream(stream.streamid);
  }

  /** It gives each new window to the oldest streams first. */
  override onMaxData(limit: bigint | undefined): void {
    if (limit !== undefined && this.session.flowController.updateSendWindowOffset(limit)) this.drainWrites();
  }

  /** It logs what a listener throws, and then stalls. */
  override scheduleDrainWrites(): void {
    if (this.#drainScheduled) return;
    this.#drainScheduled = true;
    queueMicrotask(() => {
      this.#drainScheduled = false;
      this.drainWrites();
    });
  }

  override drainWrites(): void {
    const { link, session } = this;
    // As in QUIC stacks, datagrams go ahead of streams.
    session.datagrams.send();
    while (this.#ready.size > 0 && link.room > 0 && session.flowController.sendWindowSize() > 0n) {
      const [stream] = this.#ready.get(Math.max(...this.#ready.keys())) as Set<Stream>;
      this.#unready(stream as Stream);
      stream?.takeTurn(link.room);
    }
  }

  #unready(stream: Stream): boolean {
    const peers = this.#ready.get(stream.priority);
    const wasReady = peers?.delete(stream) ?? false;
    if (peers?.size === 0) this.#ready.delete(stream.priority);
    return wasReady;
  }

  #isPeers(id: bigint): boolean {
    return ((id & 1n) === 0n) === this.settings.isclient;
  }

  /** Handles the first capsule and returns its size, or zero if it is not whole. */
  #readCapsule(buffer: Buffer): number {
    this.#missing = 0;
    if (this.session.jsobj.state === "closed") return 0;
    const cursor: Cursor = { buffer, offset: 0, size: buffer.length };
    const type = readVarInt(cursor);
    const length = type === undefined ? undefined : readVarInt(cursor);
    if (length === undefined) return 0;
    if (length > this.settings.own.uniWindow + CAPSULE_SLACK_BYTES) {
      throw new Error(`a capsule of ${length} bytes is too long`);
    }
    const size = cursor.offset + Number(length);
    this.#missing = size - buffer.length;
    if (this.#missing > 0) return 0;
    if (!this.#intercept(Number(type), { buffer, offset: cursor.offset, size })) {
      super.parseData(buffer.subarray(0, size));
    }
    return size;
  }

  /** Takes resets and stops, and data for a stream that is over, which the library would open again. */
  #intercept(type: number, body: Cursor): boolean {
    const field = (): bigint => {
      const value = readVarInt(body);
      if (value === undefined) throw new Error(`a capsule of type 0x${type.toString(16)} is too short`);
      return value;
    };
    if (type === LibraryParser.WT_RESET_STREAM || type === LibraryParser.WT_STOP_SENDING) {
      const [id, code] = [field(), field()];
      if (code > MAX_CODE) throw new Error(`the code ${code} on stream ${id} has more than 32 bits`);
      const stream = this.wtstreams.get(id);
      if (type === LibraryParser.WT_STOP_SENDING) stream?.onStop(code);
      else stream?.onReset(code, Number(readVarInt(body) ?? 0n));
      return true;
    }
    if (type !== LibraryParser.WT_STREAM_WOFIN && type !== LibraryParser.WT_STREAM_WFIN) return false;
    const id = field();
    const ids = this.session.idsFor(id);
    const isNew = this.#isPeers(id) && (id >> 2n >= ids.incomingStreamCount || ids.availableStreams.has(id));
    if (isNew || this.wtstreams.get(id)?.incomingClosed_ === false) return false;
    this.session.flowController.updateHighestReceivedOffset(body.size - body.offset);
    this.session.flowController.addBytesConsumed(body.size - body.offset);
    return true;
  }
}
