/** Raw QUIC, WebTransport over HTTP/3, or WebTransport over HTTP/2. */
export type Kind = "quic" | "webtransport" | "http2";

/** How the proxy runs. All but "bare" have a hook and an observer; "holding" holds objects until released. */
export type Mode = "bare" | "hooked" | "holding";

/** One way to run a case. */
export interface Variant {
  readonly kind: Kind;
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

/** Each mode, on each kind. */
export function onEveryKind(...modes: Mode[]): Variant[] {
  return (["quic", "webtransport", "http2"] as const).flatMap((kind) => modes.map((mode) => ({ kind, mode })));
}

/** For what only QUIC has: packets, and an idle timeout that the two ends agree on. */
export function onQuic(...modes: Mode[]): Variant[] {
  return onEveryKind(...modes).filter(({ kind }) => kind !== "http2");
}

/** The name of the transport that carries `kind`. */
export function transportOf(kind: Kind): "quic" | "webtransport" {
  return kind === "http2" ? "webtransport" : "quic";
}

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** A size, for the report. */
export function inMib(bytes: number): string {
  return `${(bytes / MIB).toFixed(1)} MiB`;
}
