import type { ConnectionKind } from "@moqtap/engine";

/** How the proxy runs. All but "bare" have a hook and an observer; "holding" holds objects until released. */
export type Mode = "bare" | "hooked" | "holding";

/** One way to run a case. */
export interface Variant {
  readonly kind: ConnectionKind;
  readonly mode: Mode;
}

/** What a case is given. */
export interface Run extends Variant {
  /** A full-size count, scaled down by `--scale`. */
  scaled(count: number): number;
  /** Adds a figure to the report. */
  note(figure: string): void;
}

/** It passes if `run` resolves within `capSeconds`. Each run has a process of its own, so it need not clean up. */
export interface Case {
  readonly name: string;
  readonly criterion: string;
  readonly capSeconds: number;
  readonly variants: readonly Variant[];
  /** It mostly waits, so it runs beside the others. */
  readonly waits?: true;
  run(run: Run): Promise<void>;
}

/** Each mode, on raw QUIC and on WebTransport. */
export function onBothKinds(...modes: Mode[]): Variant[] {
  return (["quic", "webtransport"] as const).flatMap((kind) => modes.map((mode) => ({ kind, mode })));
}

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** A size, for the report. */
export function inMib(bytes: number): string {
  return `${(bytes / MIB).toFixed(1)} MiB`;
}
