// The binding in ../native, and how it is loaded. The Rust sources document each call.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { TransportError, type Trust } from "@moqtap/engine";

/** What a socket reports beside connection handles. */
export const Signal = { PacketsWaiting: -1, PortClosed: -2 } as const;

/** What one connection offers and allows. */
export interface Settings {
  readonly alpn: Buffer[];
  readonly maxUniStreams: number;
  readonly maxBidiStreams: number;
  /** What each stream starts with, and what that may grow to on a path that needs more. */
  readonly streamWindow: number;
  readonly largestStreamWindow: number;
  readonly connectionWindow: number;
  readonly idleTimeoutMs: number;
  readonly keepAliveMs: number;
  /** Whether keep-alives come sooner for a peer whose idle timeout needs that. */
  readonly keepAliveFollowsPeer: boolean;
}

/** Why a connection ended. "application" and "peer" are the two forms of the peer's CONNECTION_CLOSE. */
export interface Loss {
  readonly kind: "application" | "peer" | "local" | "timeout" | "other";
  readonly code: bigint;
  readonly reason: Buffer;
}

/** A UDP payload. `route` is the remote address, then a space and the local IP address where known. */
export interface Packet {
  readonly handle?: number;
  readonly route: string;
  readonly bytes: Buffer;
}

/** One QUIC connection. No call throws, and none calls back. */
export interface NativeConnection {
  handle(): number;
  number(): number;
  divert(diverted: boolean): void;
  attend(attended: boolean): void;
  silences(): [heardMs: number, activeMs: number] | null;
  write(id: number, bytes: Uint8Array): number;
  reset(id: number, code: bigint, reliableSize: number): boolean;
  unread(id: number): number;
  endArrived(id: number): boolean;
  setSessionGoneCode(code: bigint): void;
  stop(id: number, code: bigint): void;
  datagramLimit(): number | null;
  withholdStreamCredit(withhold: boolean): void;
  streamCreditSpent(uni: boolean): boolean;
  unsettledStreams(): number;
  framesSettled(): boolean;
  handshakeConfirmed(): boolean;
  peerIdleTimeoutMs(): number | null;
  ping(): void;
  alpn(): Buffer | null;
  stats(): { rttMs: number; sentPackets: number; lostPackets: number };
  loss(): Loss;
  close(code: bigint, reason: Uint8Array): void;
  repeatClose(): boolean;
  detach(): void;
  release(): void;
}

/** One UDP socket. */
export interface NativeEndpoint {
  port(): number;
  serve(cert: string, key: string): void;
  aim(address: string): void;
  connect(address: string, name: string, trust: Trust | { kind: "system" }, settings: Settings): NativeConnection;
  accept(route: string, packet: Uint8Array, settings: Settings): NativeConnection;
  takePackets(): Packet[];
  inject(route: string, packet: Uint8Array): void;
  send(route: string, packet: Uint8Array): void;
  close(): void;
}

/** One timer of the system's. It does not keep the process alive. */
export interface NativeAlarm {
  set(ms: number): void;
}

/** The shared memory of hub.ts. */
export interface NativeHub {
  setInbox(inbox: Uint8Array): void;
  caller(): () => void;
}

interface Binding {
  /** Only on Linux. */
  Alarm?: new (
    rang: () => void,
  ) => NativeAlarm;
  Endpoint: new (hub: NativeHub, address: string, stirred: () => void) => NativeEndpoint;
  Hub: new (memory: Record<"registers" | "results" | "stirred" | "inbox" | "outbox", ArrayBufferView>) => NativeHub;
  trimMemory(): void;
}

let loaded: Binding | undefined;

/** Returns the binding, or why it cannot be had. */
function load(): Binding | string {
  if (process.env.MOQTAP_NO_NATIVE === "1") return "The QUIC binding is turned off by MOQTAP_NO_NATIVE=1.";
  if (loaded) return loaded;
  const platform = `${process.platform}-${process.arch}`;
  const file = fileURLToPath(new URL(`../prebuilt/${platform}.node`, import.meta.url));
  const mend = "Install Rust (https://rustup.rs) and run `npm run build` in a clone of moqtap.";
  if (!existsSync(file)) return `The QUIC binding is not built for ${platform}. ${mend}`;
  try {
    loaded = createRequire(import.meta.url)(file) as Binding;
    return loaded;
  } catch (error) {
    return `The QUIC binding does not load (${(error as Error).message}). ${mend}`;
  }
}

/** Why `quicTransport` cannot be used here and how to mend that, or undefined if it can. */
export function quicUnavailableReason(): string | undefined {
  const binding = load();
  return typeof binding === "string" ? binding : undefined;
}

/** Loads the binding, or throws an "unsupported" TransportError. */
export function requireBinding(): Binding {
  const binding = load();
  if (typeof binding === "string") throw new TransportError("unsupported", binding);
  return binding;
}
