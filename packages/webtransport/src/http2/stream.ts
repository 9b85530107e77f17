import { type Capsule, LibraryParser, LibraryStream } from "./library.js";
import type { NativeStream } from "./native.js";
import type { Parser } from "./parser.js";

/** What one stream sends in its turn. */
const TURN_BYTES = 16 * 1024;

/** The library's stream. Each override says what the library does otherwise. */
export class Stream extends LibraryStream implements NativeStream {
  declare readonly capsuleParser: Parser;
  priority = 0;
  endArrived = false;
  #creditReturned = false;

  sendWindows(): { stream: number; session: number } {
    return {
      stream: Number(this.flowController.sendWindowSize()),
      session: Number(this.sessionFlowController.sendWindowSize()),
    };
  }

  setPriority(priority: number): void {
    if (priority !== this.priority) this.capsuleParser.reprioritize(this, priority);
  }

  /** The library sends a write whole, however full the socket is, so neither priority nor a fair share would hold. */
  requestTurn(): void {
    this.capsuleParser.scheduleDrainWriteStream(this.streamid);
  }

  takeTurn(room: number): void {
    const { stream, session } = this.sendWindows();
    const limit = Math.min(room, stream, session, TURN_BYTES);
    if (limit > 0) this.jsobj.onTurn(limit);
  }

  sendData(payload: Uint8Array, acknowledged: () => void): void {
    this.#send({ type: LibraryParser.WT_STREAM_WOFIN, headerVints: [this.streamid], payload }, acknowledged);
    this.flowController.addBytesSent(payload.length);
    this.sessionFlowController.addBytesSent(payload.length);
  }

  /** The library holds back a FIN while the window is shut, and does not count the half as closed. */
  sendFin(acknowledged: () => void): void {
    this.#sendEnding({ type: LibraryParser.WT_STREAM_WFIN, headerVints: [this.streamid] }, acknowledged);
  }

  /** The library's capsule has no Reliable Size, and its reader skips one. */
  sendReset(code: number, reliableBytes: number): void {
    const headerVints = reliableBytes > 0 ? [this.streamid, code, reliableBytes] : [this.streamid, code];
    this.#sendEnding({ type: LibraryParser.WT_RESET_STREAM, headerVints });
  }

  /** It never returns the window that unread bytes hold. */
  override stopSending(code: number): void {
    if (!this.incomingClosed_) {
      super.stopSending(code);
      this.capsuleParser.link.track(0);
    }
    this.drainReads();
  }

  /** The library does not answer a stop with a reset. */
  onStop(code: bigint): void {
    this.sendReset(Number(code), 0);
    this.jsobj.onStopped(code);
  }

  /** The library never returns the window that a reset stream holds. */
  onReset(code: bigint, reliableSize: number): void {
    if (this.incomingClosed_) return;
    this.incomingClosed_ = true;
    this.endArrived = true;
    this.drainReads();
    this.jsobj.onReset(code, reliableSize);
  }

  /** While paused it keeps empty capsules, and views that pin whole reads of the socket. No window counts either. */
  override recvData({ data, fin }: { data: Uint8Array | undefined; fin: boolean }): void {
    if (data === undefined && !fin) return;
    this.endArrived ||= fin;
    super.recvData({ data: data && this.stopReading_ ? new Uint8Array(data) : data, fin });
  }

  override processRead(): void {
    super.processRead();
    this.onClose();
  }

  /** It returns stream credit before the stream is read, and again for each ending, and never forgets a stream. */
  override onClose(): void {
    if (this.#creditReturned || !this.incomingClosed_ || !this.outgoingClosed_ || this.incomdata.length > 0) return;
    this.#creditReturned = true;
    this.capsuleParser.retire(this);
  }

  /** It reaches the session through the layer that this package replaces. */
  override connected(): boolean {
    return !this.incomingClosed_;
  }

  override closeConnection(info: { reason: string }): void {
    this.capsuleParser.session.closeConnection(info);
  }

  #send(capsule: Capsule, acknowledged?: () => void): void {
    this.capsuleParser.writeCapsule(capsule);
    this.capsuleParser.link.track(capsule.payload?.length ?? 0, acknowledged);
  }

  #sendEnding(capsule: Capsule, acknowledged?: () => void): void {
    if (this.outgoingClosed_) return;
    this.#send(capsule, acknowledged);
    this.outgoingClosed_ = true;
    this.onClose();
  }
}
