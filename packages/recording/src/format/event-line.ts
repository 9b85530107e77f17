import type { ProxyEvent, Track } from "@moqtap/engine";
import { plainFields, plainToJson, toHex, toJson } from "./json.js";
import type { EventOf, TrackLine } from "./lines.js";

const REPLACEMENT = "\ufffd";

function bytePaths(value: unknown, path: string): string[] {
  if (value instanceof Uint8Array) return [path];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => bytePaths(field, path === "" ? key : `${path}.${key}`));
}

/** A track with its bytes, where its text has lost some of them. */
export function trackLine(track: Track): TrackLine {
  const { namespace, name, namespaceBytes, nameBytes } = track;
  if (!name?.includes(REPLACEMENT) && !namespace.some((part) => part.includes(REPLACEMENT))) return { namespace, name };
  return { namespace, name, bytes: [...namespaceBytes, ...(nameBytes ? [nameBytes] : [])].map(toHex) };
}

/** An event as JSON, timed to the microsecond. A message says which fields are bytes: "1234" could be a number. */
export function eventLine(event: ProxyEvent): string {
  const line = plainFields(event);
  line.time = Math.round(event.time * 1000) / 1000;
  if ("track" in event && event.track) line.track = trackLine(event.track);
  if ("message" in event && event.message) line.byteFields = bytePaths(event.message, "");
  return `${plainToJson(line)}\n`;
}

type Message = Extract<ProxyEvent, { type: "ControlMessage" }>["message"];

/** A line's message, with its integers and bytes as the codec has them. */
export function messageOfLine({ message, byteFields = [] }: EventOf<"ControlMessage">): Message {
  const revive = (value: unknown, path: string): unknown => {
    const revivePart = (part: unknown, key: string | number): unknown =>
      revive(part, path ? `${path}.${key}` : `${key}`);
    if (Array.isArray(value)) return value.map(revivePart);
    if (typeof value === "object" && value !== null) {
      return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, revivePart(part, key)]));
    }
    if (typeof value !== "string") return value;
    if (byteFields.includes(path)) return new Uint8Array(Buffer.from(value, "hex"));
    return /^\d+$/.test(value) ? BigInt(value) : value;
  };
  return revive(message, "") as Message;
}

export function lostLine(count: number): string {
  return `${toJson({ type: "EventsLost", count })}\n`;
}
