import type { ProxyEvent, Track } from "@moqtap/engine";
import { toHex, toJson } from "./json.js";
import type { TrackLine } from "./lines.js";

const REPLACEMENT = "\ufffd";

function bytePaths(value: unknown, path: string): string[] {
  if (value instanceof Uint8Array) return [path];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => bytePaths(field, path === "" ? key : `${path}.${key}`));
}

/** A track with its bytes, where its text has lost some of them. */
export function trackLine(track: Track): TrackLine {
  const { namespace, name, namespaceBytes, nameBytes } = track;
  if (!name?.includes(REPLACEMENT) && !namespace.some((part) => part.includes(REPLACEMENT))) return track;
  return { namespace, name, bytes: [...namespaceBytes, ...(nameBytes ? [nameBytes] : [])].map(toHex) };
}

/** An event as JSON, timed to the microsecond. A message says which fields are bytes: "1234" could be a number. */
export function eventLine(event: ProxyEvent): string {
  const track = "track" in event && event.track ? trackLine(event.track) : undefined;
  const byteFields = "message" in event && event.message ? bytePaths(event.message, "") : undefined;
  const time = Math.round(event.time * 1000) / 1000;
  return `${toJson(track || byteFields ? { ...event, time, track, byteFields } : { ...event, time })}\n`;
}

export function lostLine(count: number): string {
  return `${toJson({ type: "EventsLost", count })}\n`;
}
