// The library has two layers. Its HTTP/2 code and its HTTP/3 addon both present the "native" objects below, and report
// to whatever is their `jsobj`. This package takes the place of the upper layer, the WHATWG streams, which clamp codes
// to 255, give received codes only as text, and read ahead of a paused reader.

export interface NativeStream {
  jsobj: StreamEvents;
  /** HTTP/2 only. */
  readonly streamid?: bigint;
  /** Answered by `onStreamWrite`. */
  writeChunk(bytes: Uint8Array): void;
  streamFinal(): void;
  resetStream(code: number): void;
  stopSending(code: number): void;
  startReading(): void;
  stopReading(): void;
  updateSendOrderAndGroup(order: { sendOrder: number; sendGroupId: bigint }): void;
  /** Ours, on HTTP/2: the bytes that flow control allows now. */
  sendWindows?(): { stream: number; session: number };
}

export interface ReadBuffer {
  buffer?: Uint8Array;
  readBytes?: number;
  fin: boolean;
}

export interface StreamEvents {
  getReadBuffer(wanted: { byteSize: number }): ReadBuffer;
  commitReadBuffer(filled: ReadBuffer): { stopReading: boolean };
  onStreamWrite(result: { success: boolean }): void;
  onStreamRecvSignal(signal: { nettask: "resetStream" | "stopSending"; code: number }): void;
  onStreamNetworkFinish(done: { nettask: string }): void;
}

export interface StreamOrder {
  sendGroup: null;
  sendOrder: number;
  waitUntilAvailable: boolean;
}

export interface NativeSession {
  jsobj: SessionEvents;
  /** Answered by `onStream`. False if there is no credit and the order does not wait. */
  orderUnidiStream(order: StreamOrder): boolean;
  orderBidiStream(order: StreamOrder): boolean;
  writeDatagram(bytes: Uint8Array): { code: "success" | "blocked" | "internalError" | "tooBig" };
  getMaxDatagramSize(): number;
  close(info: { code: number; reason: string }): void;
  /** Ours, on HTTP/2, as are the two below. Resolves once all that was handed over has left the socket. */
  flushed?(): Promise<void>;
  withholdStreamCredit?(withhold: boolean): void;
  readonly rttMs?: number;
}

export interface SessionEvents {
  readonly state: "connected" | "closed";
  onReady(): void;
  onStream(opened: { stream: NativeStream; bidirectional: boolean; incoming: boolean }): void;
  onDatagramReceived(received: { datagram: Uint8Array }): void;
  onGoAwayReceived(): void;
  onClose(info: { errorcode: number; error: string }): void;
}
