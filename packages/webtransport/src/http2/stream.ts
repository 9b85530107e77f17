import { LibraryParser, LibraryStream } from "./library.js";
import type { Parser } from "./parser.js";

/** What one stream sends in its turn. */
const TURN_BYTES = 16 * 1024;

/** The library's stream. Each override says what the library does otherwise. */
export class Stream extends LibraryStream {
  declare readonly capsuleParser: Parser;
  priority = 0;
  #unsent: Uint8Array | undefined;
  #creditReturned = false;

  sendWindows(): { stream: number; session: number } {
    return {
      stream: Number(this.flowController.sendWindowSize()),
      session: Number(this.sessionFlowController.sendWindowSize()),
    };
  }

  /** It sends a write whole, however full the socket is, so neither priority nor a fair share would hold. */
  override writeChunk(bytes: Uint8Array): void {
    this.#unsent = bytes;
    this.capsuleParser.scheduleDrainWriteStream(this.streamid);
  }

  override updateSendOrderAndGroup({ sendOrder }: { sendOrder: number }): void {
    this.capsuleParser.reprioritize(this, sendOrder);
  }

  takeTurn(): void {
    const bytes = this.#unsent;
    const { stream, session } = this.sendWindows();
    const size = Math.min(bytes?.length ?? 0, stream, session, TURN_BYTES);
    if (bytes === undefined || size === 0) return;
    this.#send(LibraryParser.WT_STREAM_WOFIN, bytes.subarray(0, size));
    this.flowController.addBytesSent(size);
    this.sessionFlowController.addBytesSent(size);
    this.#unsent = undefined;
    if (size < bytes.length) this.writeChunk(bytes.subarray(size));
    else this.jsobj.onStreamWrite({ success: true });
  }

  /** It holds back a FIN while the window is shut, and does not count the half as closed. */
  override streamFinal(): void {
    this.#send(LibraryParser.WT_STREAM_WFIN);
    this.outgoingClosed_ = true;
    this.onClose();
  }

  /** It goes on sending after a reset. */
  override resetStream(code: number): void {
    this.#unsent = undefined;
    if (!this.outgoingClosed_) super.resetStream(code);
  }

  /** It never returns the window that unread bytes hold. */
  override stopSending(code: number): void {
    if (!this.incomingClosed_) super.stopSending(code);
    this.drainReads();
  }

  /** It neither answers a stop with a reset, nor returns the window that a reset stream holds. */
  onSignal(nettask: "resetStream" | "stopSending", code: number): void {
    if (nettask === "stopSending") this.resetStream(code);
    else if (this.incomingClosed_) return;
    else this.incomingClosed_ = true;
    this.jsobj.onStreamRecvSignal({ nettask, code });
    if (nettask === "resetStream") this.drainReads();
  }

  /** While paused it keeps empty capsules, and views that pin whole reads of the socket. No window counts either. */
  override recvData({ data, fin }: { data: Uint8Array | undefined; fin: boolean }): void {
    if (data === undefined && !fin) return;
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

  #send(type: number, payload?: Uint8Array): void {
    this.capsuleParser.writeCapsule({ type, headerVints: [this.streamid], payload });
  }
}
