import type { Place } from "../events.js";
import type { Gate } from "../hook/gate.js";
import type { Session } from "./session.js";

/** What to call when a unit has left the socket, or undefined if nobody needs to know. */
export function departureOf(
  { reporter }: Session,
  place: Place,
  unit: number,
  decision: { readonly releases: readonly Gate[] } | undefined,
  sent = true,
): (() => void) | undefined {
  const reports = reporter.departures && sent;
  if (!reports && !decision?.releases.length) return undefined;
  return () => {
    if (reports) reporter.emit({ type: "Forwarded", ...place, unit });
    for (const gate of decision?.releases ?? []) gate.release();
  };
}
