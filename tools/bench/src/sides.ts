/** What a proxy process is asked to do. Both proxies know the first three. */
export type Mode = "plain" | "hook" | "delay" | "buffering-hook" | "observer" | "run" | "quiet-run";

/** One way from the publisher to the subscriber. */
export interface Side {
  readonly name: string;
  /** Undefined for a direct connection. */
  readonly proxy?: "moqtap" | "rust";
  readonly mode?: Mode;
  readonly delayMs?: number;
  /** A preset, on the subscriber's leg. */
  readonly network?: string;
  /** Another built checkout of this repository, whose proxy runs in the place of this one's. */
  readonly checkout?: string;
  readonly env?: Readonly<Record<string, string>>;
}

export const DIRECT: Side = { name: "Direct" };
export const PLAIN: Side = { name: "No hook", proxy: "moqtap", mode: "plain" };
/** Passes every object at its header, under `payloads: false`. */
export const HOOK: Side = { name: "Hook", proxy: "moqtap", mode: "hook" };
/** Passes every object once it has the whole payload. */
export const BUFFERING_HOOK: Side = { name: "Hook with payloads", proxy: "moqtap", mode: "buffering-hook" };
export const OBSERVER: Side = { name: "Observer", proxy: "moqtap", mode: "observer" };
/** The command, with a built-in scenario and the checker. It prints every event unless it is quiet. */
export const RUN: Side = { name: "`run`", proxy: "moqtap", mode: "run" };
export const QUIET_RUN: Side = { name: "`run --quiet`", proxy: "moqtap", mode: "quiet-run" };
export const LTE: Side = { ...HOOK, name: "Hook, `--network lte`", network: "lte" };
export const RUST_PLAIN: Side = { name: "Rust, no hook", proxy: "rust", mode: "plain" };
export const RUST_HOOK: Side = { name: "Rust, hook", proxy: "rust", mode: "hook" };

/** A side whose hook delays every object. */
export function delaying(side: Side, delayMs: number): Side {
  return { ...side, name: `${side.name}, ${delayMs} ms delay`, mode: "delay", delayMs };
}
