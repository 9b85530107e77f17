// Observations in a few words, for a verdict.

import type { Track } from "@moqtap/engine";
import type { Observation, SessionFacts } from "./observation.js";

const MAX_TEXT_LENGTH = 100;

export function atTime(ms: number): string {
  return `at ${(ms / 1000).toFixed(2)} s`;
}

/** A peer's own words, which are quoted or follow its report of a failure, or else a moment as `atTime` words it. */
const WORDS_OR_MOMENT =
  /"(?:[^"\\]|\\.)*"|(?<=reported a failure at [\d.]+ s): .*|(?<=\b(?:at|from|to) )(\d+\.\d\d) s\b/gs;

/** A verdict's text, with each moment in it `ms` later. */
export function withTimesMoved(text: string, ms: number): string {
  return text.replace(WORDS_OR_MOMENT, (whole, seconds?: string) =>
    seconds === undefined ? whole : `${(Number(seconds) + ms / 1000).toFixed(2)} s`,
  );
}

export function shortened(text: string, length: number = MAX_TEXT_LENGTH): string {
  // A copy, since a slice of a string keeps the whole of it alive.
  return text.length > length ? `${structuredClone(text.slice(0, length))}...` : text;
}

export function trackLabel({ track, alias }: { readonly track?: Track; readonly alias?: bigint }): string {
  return track ? shortened(track.name ?? track.namespace.join("/")) : `alias ${alias ?? "?"}`;
}

/** As in "video 12/0", or "SUBSCRIBE for video". */
export function describeUnit(seen: Observation): string {
  const { event, group, object, track } = seen;
  if (event.type === "ControlMessage") return event.message.type + (track ? ` for ${trackLabel(seen)}` : "");
  const end = event.type === "StreamEnded" ? `${event.end.kind} of ` : "";
  if (group !== undefined)
    return `${end}${trackLabel(seen)} ${object === undefined ? `group ${group}` : `${group}/${object}`}`;
  return "streamId" in event && event.streamId !== undefined
    ? `${end || `${event.type} of `}stream ${event.streamId}`
    : event.type;
}

/** As in "closed with PROTOCOL_VIOLATION (3): bad header". */
export function describeClose(
  { code, reason, failed }: { readonly code: bigint; readonly reason: string; readonly failed: boolean },
  { codec, parseError }: SessionFacts,
): string {
  const name = codec?.codes.termination.get(code);
  const how = failed
    ? `was lost (${shortened(reason.replace(/^moqtap: (the \w+ was lost: )?/, ""))})`
    : `closed with ${name ? `${name} (${code})` : `code ${code}`}${reason && `: ${JSON.stringify(shortened(reason, 200))}`}`;
  return parseError ? `${how}, after ${parseError}` : how;
}

/** Who did what, and when. */
export function describeEvidence(seen: Observation): string {
  const { event, session, from, signal, departed } = seen;
  const when = `${atTime(seen.time)} in session ${session.id}`;
  if (signal) return `"${signal.name}" fired on ${describeUnit(seen)} ${when}`;
  if (event.type === "SessionEnded") return `${when} the ${event.by} ${describeClose(event, session)}`;
  if (event.type === "ParseError") return `${when} the ${from} sent what does not parse: ${event.error}`;
  if (event.type === "Violation") {
    return `${when} the ${event.by} broke ${event.rule} (${event.level}, section ${event.section}): ${event.text}`;
  }
  const code = event.type === "StreamEnded" && event.end.code !== undefined ? ` with code ${event.end.code}` : "";
  const side = from ? ` ${departed ? "passed on from" : "from"} the ${from}` : "";
  return `${describeUnit(seen)}${code}${side} ${when}`;
}
