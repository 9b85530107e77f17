// How each protocol says no.

import type { Codec, MessageFacts } from "@moqtap/wire";
import type { Exchange } from "./exchange.js";
import { toBytes } from "./inputs.js";
import { codeNamed } from "./session.js";

export interface Refusal {
  /** The names that drafts have for its code. */
  readonly code: readonly string[];
  readonly reason: string;
}

export const NO_SUCH_TRACK: Refusal = { code: ["DOES_NOT_EXIST", "TRACK_DOES_NOT_EXIST"], reason: "no such track" };
export const UNINTERESTED: Refusal = { code: ["UNINTERESTED"], reason: "this peer takes no PUBLISH" };
export const NOT_SUPPORTED: Refusal = { code: ["NOT_SUPPORTED"], reason: "this peer sends no PUBLISH" };

export function refuse(codec: Codec, exchange: Exchange, request: MessageFacts, { code, reason }: Refusal): void {
  const { role: answers, requestId = 0n, namespace = [], trackName } = request;
  if (codec.traits.requestsEndBy === "stream-end") {
    exchange.cancel(codeNamed(codec.codes.reset, "NOT_FOUND"));
    return;
  }
  const error = { role: "request-error", answers, requestId, namespace, code, reason: toBytes(reason) } as const;
  // Early drafts answer every TRACK_STATUS_REQUEST with a status.
  const isStatus = answers === "track-status" && !codec.compose(error);
  exchange.send(isStatus ? { role: "request-ok", answers, requestId, namespace, trackName, code } : error);
  exchange.finish();
}
