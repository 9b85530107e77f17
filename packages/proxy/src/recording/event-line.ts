import type { TrackLine } from "@moqtap/dashboard";
import type { ProxyEvent, Track } from "@moqtap/engine";
import { toHex, toJson } from "../json.js";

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

/** An event as a line of JSON. A message also says which fields are bytes, since "1234" could be hex or a number. */
export function eventLine(event: ProxyEvent): string {
  const track = "track" in event && event.track ? trackLine(event.track) : undefined;
  const byteFields = event.type === "ControlMessage" ? bytePaths(event.message, "") : undefined;
  return `${toJson(track?.bytes || byteFields ? { ...event, track, byteFields } : event)}\n`;
}

export function lostLine(count: number): string {
  return `${toJson({ type: "EventsLost", count })}\n`;
}
