// What a stream's queue is made of.

import type { ReleaseCause, WaitCause } from "../contract/events.js";
import type { Wait } from "../lifetime/wait.js";
import type { EndCode } from "./codes.js";
import type { OnLeft, Outlet } from "./outlet.js";

/** Lets a unit's bytes out at a shaped rate. */
export interface Pacer {
  queued(bytes: number): void;
  /** How many of `wanted` bytes may go now. After a zero, the pacer wakes the stream when there are more. */
  take(wanted: number): number;
  discarded(bytes: number): void;
}

export interface WriteStyle {
  readonly pacer?: Pacer;
  /** Pieces of at most `bytes`, each in its own packet. `last` says that the unit ends with this write. */
  readonly slice?: { readonly bytes: number; readonly gap: number; readonly last: boolean };
}

export interface WaitListener {
  /** The unit whose wait it is. A whole stream's has none. */
  readonly unit?: number;
  released(cause: ReleaseCause): void;
  discarded(): void;
}

/** Is told what becomes of a stream's end. */
export interface EndListener {
  /** It has been handed to the transport. */
  written?(): void;
  /** It has left the socket. */
  readonly left?: OnLeft;
  /** Something else ended the stream first. */
  discarded?(): void;
}

export interface Reset extends EndCode {
  /** This many bytes from the stream's start must arrive all the same. */
  readonly reliableBytes?: number;
}

export type WriteStep = { readonly kind: "write"; bytes: Uint8Array; readonly style: WriteStyle | undefined };
export type WaitStep = { readonly kind: "wait"; readonly wait: Wait; readonly listener: WaitListener | undefined };
/** Waits for what was written to leave the socket, and then for a gap or a round trip. */
export type SettleStep = { readonly kind: "settle"; readonly gap: number | "round-trip"; done: boolean };
/** FIN, where there is no `reset`. */
export type EndStep = { readonly kind: "end"; readonly reset: Reset | undefined; readonly listener: EndListener };
export type Step =
  WriteStep | WaitStep | SettleStep | EndStep | { readonly kind: "call"; readonly callback: () => void };

/** Why `step` cannot run. A stream has no outlet while an action defers it. */
export function causeOfStall(step: Step, outlet: Outlet | undefined): WaitCause {
  if (!outlet || step.kind !== "write") return "action";
  return outlet.writable ? "shaping" : (outlet.heldBy ?? "network");
}

/** Parts `steps` after `bytes` bytes of writes. A write that straddles that point is split. */
export function splitSteps(steps: readonly Step[], bytes: number): { kept: Step[]; rest: Step[] } {
  const kept: Step[] = [];
  let left = bytes;
  for (const [index, step] of steps.entries()) {
    if (left <= 0 && !(step.kind === "call" && kept.length > 0)) return { kept, rest: steps.slice(index) };
    if (step.kind === "write" && step.bytes.length > left) {
      kept.push({ ...step, bytes: step.bytes.subarray(0, left) });
      return { kept, rest: [{ ...step, bytes: step.bytes.subarray(left) }, ...steps.slice(index + 1)] };
    }
    kept.push(step);
    if (step.kind === "write") left -= step.bytes.length;
  }
  return { kept, rest: [] };
}

/** Tells whoever waits for `step` that it will not run. Returns the bytes that it held. */
export function discardStep(step: Step): number {
  if (step.kind === "wait") step.listener?.discarded();
  if (step.kind === "end") step.listener.discarded?.();
  if (step.kind !== "write") return 0;
  step.style?.pacer?.discarded(step.bytes.length);
  return step.bytes.length;
}
