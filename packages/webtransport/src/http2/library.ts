// The library's HTTP/2 classes. Its entry point hides them, and logs errors about its HTTP/3 code, so they
// are loaded by path. That is why its version is pinned, and why a bundler must leave it external.

import type { Http2Stream } from "node:http2";
import type { SessionEvents, StreamEvents, StreamOrder } from "./native.js";

export interface FlowController {
  sendWindowSize(): bigint;
  addBytesSent(bytes: number): void;
  addBytesConsumed(bytes: number): void;
  updateHighestReceivedOffset(bytes: number): boolean;
}

export interface StreamIdManager {
  readonly incomingActualMaxStreams: bigint;
  readonly incomingAdvertisedMaxStreams: bigint;
  readonly incomingStreamCount: bigint;
  readonly availableStreams: Set<bigint>;
  maybeIncreaseLargestPeerStreamId(id: bigint): true | { error: string };
  onStreamClosed(id: bigint): void;
  sendMaxStreamsFrame(): void;
  isMaxStreamSet(): boolean;
}

declare class StreamShape {
  constructor(settings: object);
  jsobj: StreamEvents;
  readonly streamid: bigint;
  readonly flowController: FlowController;
  readonly sessionFlowController: FlowController;
  readonly incomdata: readonly unknown[];
  outgoingClosed_: boolean;
  incomingClosed_: boolean;
  readonly stopReading_: boolean;
  recvData(received: { data: Uint8Array | undefined; fin: boolean }): void;
  stopSending(code: number): void;
  startReading(): void;
  stopReading(): void;
  drainReads(): void;
  processRead(): void;
  onClose(): void;
  connected(): boolean;
  closeConnection(info: { reason: string }): void;
}

export interface Capsule {
  readonly type: number;
  readonly headerVints: readonly (number | bigint)[];
  readonly payload?: Uint8Array;
  readonly end?: () => void;
}

declare class ParserShape {
  static readonly WT_DRAIN_SESSION: number;
  static readonly DATAGRAM: number;
  static readonly WT_RESET_STREAM: number;
  static readonly WT_STOP_SENDING: number;
  static readonly WT_STREAM_WOFIN: number;
  static readonly WT_STREAM_WFIN: number;
  constructor(settings: { stream: Http2Stream; nativesession: SessionShape; isclient: boolean });
  readonly stream: Http2Stream;
  readonly wtstreams: Map<bigint, StreamShape>;
  parseData(data: Buffer): void;
  writeCapsule(capsule: Capsule): void;
  newStream(id: bigint): StreamShape | undefined;
  drainWrites(): void;
  scheduleDrainWrites(): void;
  onMaxData(limit: bigint | undefined): void;
  scheduleDrainWriteStream(id: bigint): void;
  closeHttp2Stream(): void;
}

declare class SessionShape {
  constructor(settings: object);
  jsobj: SessionEvents;
  readonly capsParser: ParserShape;
  readonly flowController: FlowController & { updateSendWindowOffset(limit: bigint): boolean };
  readonly streamIdMngrUni: StreamIdManager;
  readonly streamIdMngrBi: StreamIdManager;
  orderUnidiStream(order: StreamOrder): boolean;
  orderBidiStream(order: StreamOrder): boolean;
  getMaxDatagramSize(): number;
  close(info: { code: number; reason: string }): void;
  closeConnection(info: { reason: string }): void;
  canSendMaxStreams(): boolean;
}

export interface Cursor {
  offset: number;
  readonly size: number;
  readonly buffer: Buffer;
}

const entry = import.meta.resolve("@fails-components/webtransport");

async function load<T>(path: string, name: string): Promise<T> {
  return (await import(new URL(`http2/${path}`, entry).href))[name];
}

export const [LibraryStream, LibraryParser, LibrarySession, readVarInt] = await Promise.all([
  load<typeof StreamShape>("stream.js", "Http2WebTransportStream"),
  load<typeof ParserShape>("node/capsuleparser.js", "Http2CapsuleParser"),
  load<typeof SessionShape>("session.js", "Http2WebTransportSession"),
  load<(cursor: Cursor) => bigint | undefined>("parserbasehttp2.js", "readVarInt"),
]);
