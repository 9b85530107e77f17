// What the proxy's events must say of a run in which the subscriber got the right objects.

import type { ProxyEvent } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import type { Pairing } from "./pairings.js";

const STREAM_KINDS = { streams: "subgroup", datagrams: "datagram", fetch: "fetch" } as const;
const TROUBLE: readonly ProxyEvent["type"][] = ["ActionRefused", "ActionFailed", "HookFailed", "SessionRefused"];

export interface Outcome {
  readonly failure?: string;
  /** Something to know of a run that passed. */
  readonly remark?: string;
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

  const bent = events.filter((event) => event.type === "ControlMessage").find(({ violation }) => violation);
  if (!bent) return {};
  const violation = bent.violation?.replace(/ at offset \d+/, "");
  return { remark: `A peer's ${bent.message.type} breaks the draft, and is read all the same: ${violation}.` };
}
