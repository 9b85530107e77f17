// A recording is JSON lines: this header, then events. Every version ever written must stay readable.

import { toJson } from "./json.js";

export const FORMAT = "moqtap-recording";
export const VERSION = 2;

/** A recording's first line. */
export interface RecordingHeader {
  readonly format: typeof FORMAT;
  readonly version: number;
  /** The ISO date at which the events' `time` is zero. */
  readonly startedAt: string;
  readonly upstream: string;
}

export function headerLine(run: Pick<RecordingHeader, "startedAt" | "upstream">): string {
  return `${toJson({ format: FORMAT, version: VERSION, ...run })}\n`;
}
