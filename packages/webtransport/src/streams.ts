// What the two halves of a stream share.

import type { Tasks } from "./tasks.js";

export const MAX_CODE = 2n ** 32n - 1n;

export function checkedCode(code: bigint): number {
  if (typeof code === "bigint" && code >= 0n && code <= MAX_CODE) return Number(code);
  throw new RangeError(`WebTransport carries codes from 0 to ${MAX_CODE}, not ${code}`);
}

/** What streams need of their connection. */
export interface StreamHost {
  readonly tasks: Tasks;
  /** "draining": `close` has been called, and earlier writes are still going out. */
  phase: "open" | "draining" | "closed";
  /** Bytes written to any stream and not yet sent. */
  unsent: number;
  /** Stream bytes that the peer has acknowledged. */
  acknowledged: number;
  /** The receiving halves whose listeners have more to hear. */
  readonly reading: Set<{ deliverAll(): void }>;
  setBusy(stream: { abandon(): void }, busy: boolean): void;
  /** Resolves once all that was handed to the library has left the socket. */
  socketFlushed(): Promise<void>;
}

/** The first `size` bytes of `chunks`. */
export function keepFirst(chunks: readonly Uint8Array[], size: number): Uint8Array[] {
  const kept: Uint8Array[] = [];
  let left = size;
  for (const chunk of chunks) {
    if (left <= 0) break;
    kept.push(chunk.subarray(0, left));
    left -= chunk.length;
  }
  return kept;
}
