// The library has two layers. The lower presents "native" objects, which report to whatever is their `jsobj`; below
// is their shape as this package's subclasses have it. This package takes the place of the upper layer, the WHATWG
// streams, which clamp codes to 255, give received codes only as text, and read ahead of a paused reader.

import type { DrainSignal, Liveness } from "@moqtap/engine";
import type { Datagrams } from "./datagrams.js";
import type { Link } from "./link.js";

export interface NativeStream {
  jsobj: StreamEvents;
  readonly streamid: bigint;
  /** The peer's FIN or reset has arrived, read or not. */
  readonly endArrived: boolean;
  /** The bytes that flow control allows now. */
  sendWindows(): { stream: number; session: number };
  setPriority(priority: number): void;
  /** Answered by `onTurn`. */
  requestTurn(): void;
  sendData(bytes: Uint8Array, acknowledged: () => void): void;
  sendFin(acknowledged: () => void): void;
  sendReset(code: number, reliableBytes: number): void;
  stopSending(code: number): void;
  startReading(): void;
  stopReading(): void;
  /** Hands over all that has arrived and will arrive, paused or not. */
  drainReads(): void;
}

export interface ReadBuffer {
  buffer?: Uint8Array;
  readBytes?: number;
  fin: boolean;
}

export interface StreamEvents {
  getReadBuffer(wanted: { byteSize: number }): ReadBuffer;
  commitReadBuffer(filled: ReadBuffer): { stopReading: boolean };
  onTurn(limit: number): void;
  onReset(code: bigint, reliableSize: number): void;
  onStopped(code: bigint): void;
  onStreamNetworkFinish(done: { nettask: string }): void;
}

export interface StreamOrder {
  sendGroup: null;
  sendOrder: number;
  waitUntilAvailable: boolean;
}

export interface NativeSession {
  jsobj: SessionEvents;
  readonly link: Link;
  readonly datagrams: Datagrams;
  /** Answered by `onStream`. False if there is no credit and the order does not wait. */
  orderUnidiStream(order: StreamOrder): boolean;
  orderBidiStream(order: StreamOrder): boolean;
  getMaxDatagramSize(): number;
  close(info: { code: number; reason: string }): void;
  withholdStreamCredit(withhold: boolean): void;
  streamCreditSpent(direction: "uni" | "bidi"): boolean;
  signalDrain(signal: DrainSignal): void;
  liveness(): Liveness;
}

export interface SessionEvents {
  readonly state: "connected" | "closed";
  onReady(): void;
  onStream(opened: { stream: NativeStream; bidirectional: boolean; incoming: boolean }): void;
  onDatagramReceived(received: { datagram: Uint8Array }): void;
  /** The library's name for WT_DRAIN_SESSION. */
  onGoAwayReceived(): void;
  onClose(info: { errorcode: number; error: string }): void;
}
