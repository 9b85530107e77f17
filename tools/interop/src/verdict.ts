// What the proxy's events must say of a run in which the subscriber got the right objects.

import type { ProxyEvent } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import { type Pairing, publisherOf } from "./pairings.js";
import type { Sighting } from "./violations.js";

const STREAM_KINDS = { streams: "subgroup", datagrams: "datagram", fetch: "fetch" } as const;
const TROUBLE: readonly ProxyEvent["type"][] = ["ActionRefused", "ActionFailed", "HookFailed", "SessionRefused"];

export interface Outcome {
  readonly failure?: string;
  /** Something to know of a run that passed. */
  readonly remark?: string;
  readonly violations?: readonly Sighting[];
}

export function sightingsIn(pairing: Pairing, events: readonly ProxyEvent[]): Sighting[] {
  // Where there is a publisher, it dials first.
  const clientOf = (sessionId: number): string => (sessionId === 1 ? publisherOf(pairing) : pairing.client);
  return events
    .filter((event) => event.type === "Violation")
    .map((each) => ({ ...each, peer: each.by === "relay" ? pairing.server : clientOf(each.sessionId) }));
}

export function judgeEvents({ draft, carriage }: Pairing, events: readonly ProxyEvent[]): Outcome {
  const trouble = events.find(({ type }) => TROUBLE.includes(type));
  if (trouble) return { failure: toJson(trouble) };
  const parseError = events.find((event) => event.type === "ParseError");
  if (parseError) return { failure: `ParseError from the ${parseError.from}: ${parseError.error}` };

  const detected = events.findLast((event) => event.type === "DraftDetected")?.draft;
  if (detected !== draft) return { failure: `the session spoke draft ${detected}` };
  const carried = events.some(
    (event) => "streamKind" in event && event.from === "relay" && event.streamKind === STREAM_KINDS[carriage],
  );
  if (!carried) return { failure: `the objects did not travel as ${carriage}` };
  return {};
}
