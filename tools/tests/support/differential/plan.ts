// A case is plain data: what each peer does and when, the path between them, and how the proxy is set up.
// Nearly every field is optional, so a failure shrinks to the few that matter.

import type { Side } from "@moqtap/engine";
import fc from "fast-check";

export type Route = "memory" | "raw" | "h3" | "h2";

/** One direction of one stream. */
export interface FlowPlan {
  /** Bytes of payload. */
  readonly size: number;
  /** The first byte of a stream that goes on as noise. Without it the stream is well framed. */
  readonly opaque?: number;
  /** How many writes carry it, and the time between them. */
  readonly writes?: number;
  readonly gapMs?: number;
  /** Default "fin". */
  readonly ending?: "reset" | "none";
  /** From the last write to the ending. */
  readonly endAfterMs?: number;
  /** The reader pauses for this long, and stops the stream after this long, once it knows which stream it has. */
  readonly pauseMs?: number;
  readonly stopAfterMs?: number;
}

export interface StreamPlan extends FlowPlan {
  readonly atMs?: number;
  /** Makes the stream bidirectional. */
  readonly reply?: FlowPlan;
}

export interface BurstPlan {
  readonly count: number;
  readonly size: number;
  readonly atMs?: number;
}

export interface ClosePlan {
  /**
   * "acknowledged" waits until the peer has sent all it means to and has its acknowledgements. "draining" leaves the
   * waiting to the transport, and "abrupt" waits for nothing.
   */
  readonly how: "acknowledged" | "draining" | "abrupt";
  readonly atMs?: number;
}

export interface PeerPlan {
  readonly streams?: readonly StreamPlan[];
  readonly datagrams?: readonly BurstPlan[];
  readonly close?: ClosePlan;
  /** How many streams of each kind it lets the other peer have open. */
  readonly credit?: number;
  readonly streamWindow?: number;
  /** It leaves each new stream unread for this long. */
  readonly readAfterMs?: number;
}

/** The same both ways. */
export interface PathPlan {
  readonly delayMs?: number;
  readonly bitsPerSecond?: number;
  readonly loss?: number;
}

export interface Case extends Readonly<Record<Side, PeerPlan>> {
  readonly route: Route;
  /** None has a rule. All but "bare" have an observer. */
  readonly proxy: "observer" | "bare" | "hook" | "rate" | "network";
  /** Through the proxy it lies on `leg`, and the other leg is plain loopback. */
  readonly path?: PathPlan & { readonly leg: Side };
}

/** A record in which each optional field is there with the given chance. */
function fields<T>(required: object, optional: Record<string, [chance: number, value: fc.Arbitrary<unknown>]>) {
  const sometimes = Object.entries(optional).map(([name, [chance, arbitrary]]) => [
    name,
    fc.oneof(
      { withCrossShrink: true },
      { arbitrary: fc.constant(undefined), weight: Math.round(100 * (1 - chance)) },
      { arbitrary, weight: Math.round(100 * chance) },
    ),
  ]);
  return fc.record({ ...required, ...Object.fromEntries(sometimes) }) as fc.Arbitrary<T>;
}

const ms = fc.constantFrom(0, 1, 5, 20, 50, 100, 200);
const SIZES = [0, 10, 1000, 5000, 20_000, 70_000, 200_000];
/** More than a stream's window and the proxy's queue together. It is too slow for a socket. */
const HUGE = 2_500_000;
/** No stream type, then those of a subgroup and of a fetch. */
const FIRST_BYTES = [0x3f, 0x10, 0x05];

function peers(route: Route): fc.Arbitrary<PeerPlan> {
  const size = fc.constantFrom(...SIZES, ...(route === "memory" ? [HUGE] : []));
  const flow: Parameters<typeof fields>[1] = {
    opaque: [0.25, fc.constantFrom(...FIRST_BYTES)],
    writes: [0.5, fc.integer({ min: 2, max: 5 })],
    gapMs: [0.4, fc.constantFrom(1, 10, 40)],
    ending: [0.45, fc.constantFrom("reset", "none")],
    endAfterMs: [0.6, ms],
    pauseMs: [0.25, ms],
    stopAfterMs: [0.2, ms],
  };
  const stream = fields({ size }, { ...flow, atMs: [0.5, ms], reply: [0.3, fields({ size }, flow)] });
  const burst = fields({ count: fc.integer({ min: 1, max: 25 }), size: fc.constantFrom(0, 1000) }, { atMs: [0.5, ms] });
  const close = fields({ how: fc.constantFrom("acknowledged", "draining", "abrupt") }, { atMs: [0.8, ms] });
  return fields(
    {},
    {
      streams: [0.95, fc.array(stream, { maxLength: 5 })],
      datagrams: [0.6, fc.array(burst, { maxLength: 2 })],
      close: [0.4, close],
      credit: [0.2, fc.integer({ min: 1, max: 3 })],
      streamWindow: [0.25, fc.constant(32_768)],
      readAfterMs: [0.15, ms],
    },
  );
}

/** Memory has only a delay, and TCP hides loss. */
export function cases(route: Route): fc.Arbitrary<Case> {
  const onQuic = route === "raw" || route === "h3";
  const path = fields(
    { leg: fc.constantFrom("client", "relay") },
    {
      delayMs: [0.8, fc.constantFrom(5, 25, 50)],
      ...(route !== "memory" && { bitsPerSecond: [0.35, fc.constantFrom(10e6, 3e6)] }),
      ...(onQuic && { loss: [0.35, fc.constantFrom(0.01, 0.04)] }),
    },
  );
  const proxy = fc.constantFrom("observer", "bare", "hook", "rate", ...(onQuic ? ["network"] : []));
  return fields({ route: fc.constant(route), proxy, client: peers(route), relay: peers(route) }, { path: [0.9, path] });
}
