import type { Traits } from "./contract/codec.js";

/** In the IETF drafts, a bidirectional stream's place tells what it is for, whatever its bytes. */
export function bidiRoleByPlace(
  { controlStreams, requestStreams }: Pick<Traits, "controlStreams" | "requestStreams">,
  isClientsFirst: boolean,
): "control" | "request" | "unknown" {
  if (isClientsFirst && controlStreams === "bidirectional") return "control";
  return requestStreams === "none" ? "unknown" : "request";
}
