// A recording is JSON lines: this header, then events. Every version ever written must stay readable.

export const FORMAT = "moqtap-recording";
export const VERSION = 1;

export interface RecordingHeader {
  readonly format: typeof FORMAT;
  readonly version: number;
  /** The ISO date at which the events' `time` is zero. */
  readonly startedAt: string;
  readonly upstream: string;
}
