import type { LegInfo, Side } from "@moqtap/engine";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { Mark, type Note, type SessionTrace } from "./trace.js";

/** Each mark's word. In lower case it is also its CSS class and colour. */
export const MARK_NAMES: Readonly<Record<Mark, string>> = {
  [Mark.None]: "Forwarded",
  [Mark.Impaired]: "Impairment",
  [Mark.Paced]: "Paced",
  [Mark.Changed]: "Changed",
  [Mark.Delayed]: "Delayed",
  [Mark.Held]: "Held",
  [Mark.Dropped]: "Dropped",
  [Mark.Reset]: "Reset",
  [Mark.Refused]: "Refused",
  [Mark.Violation]: "Violation",
};

export const DIRECTIONS: Readonly<Record<Side, string>> = { client: "client → relay", relay: "relay → client" };

export function markClass(mark: Mark): string {
  return MARK_NAMES[mark].toLowerCase();
}

function scaled(value: number, units: readonly string[]): string {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export function formatSize(bytes: number): string {
  return scaled(bytes, ["B", "kB", "MB", "GB"]);
}

export function formatRate(bitsPerSecond: number): string {
  return scaled(bitsPerSecond, ["bit/s", "kbit/s", "Mbit/s", "Gbit/s"]);
}

export function formatDuration(ms: number): string {
  return scaled(ms, ["ms", "s"]);
}

/** A moment, in seconds since the proxy started. */
export function formatTime(ms: number, digits = 3): string {
  return `${(ms / 1000).toFixed(digits)} s`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function formatLeg(leg: LegInfo | undefined): string {
  if (!leg) return "unknown";
  return leg.kind === "quic" ? "raw QUIC" : "WebTransport";
}

export function formatCode(draft: DraftInfo | undefined, space: keyof DraftInfo["codes"], code: string): string {
  const name = draft?.codes[space][code];
  return printable(name === undefined ? `code ${code}` : `${name} (${code})`);
}

/** A note's text, with the draft's name for its code. */
export function formatNote(draft: DraftInfo | undefined, { text, codes }: Note): string {
  return codes ? text.replace(/code (\d+)/, (_, code) => formatCode(draft, codes, code)) : text;
}

export function draftName({ draft }: SessionTrace): string {
  return draft === undefined ? "no known draft" : `draft ${draft}`;
}

/** A scenario's value on one line, much as YAML's flow style has it. */
export function brief(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return value.map(brief).join(", ");
  return Object.entries(value)
    .map(([key, field]) => `${key} ${brief(field)}`)
    .join(", ");
}
