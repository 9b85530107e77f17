import type { ProxyEvent } from "@moqtap/engine";
import { toJson } from "../json.js";

function bytePaths(value: unknown, path: string): string[] {
  if (value instanceof Uint8Array) return [path];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => bytePaths(field, path === "" ? key : `${path}.${key}`));
}

/** An event as a line of JSON. A message also says which fields are bytes, since "1234" could be hex or a number. */
export function eventLine(event: ProxyEvent): string {
  return `${toJson(event.type === "ControlMessage" ? { ...event, byteFields: bytePaths(event.message, "") } : event)}\n`;
}

export function lostLine(count: number): string {
  return `${toJson({ type: "EventsLost", count })}\n`;
}
