import type { Place } from "../contract/events.js";
import type { Connection } from "../contract/transport.js";
import type { Reporter } from "../report/reporter.js";

/** A reset, stop or close code, in the form in which it came. */
export interface EndCode {
  readonly code: bigint;
  readonly bare?: boolean;
}

/** `code` if `leg` can carry it, else the largest that it can, with a report. */
export function carriableCode({ code, bare }: EndCode, leg: Connection, reporter: Reporter, where: Place): bigint {
  const sent = (bare && leg.maxBareCode) || leg.maxErrorCode;
  if (code <= sent) return code;
  reporter.impair({ kind: "CodeClamped", code, sent }, where);
  return sent;
}
