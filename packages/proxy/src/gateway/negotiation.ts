// What the relay is offered, and what the client is answered. The proxy adds no offer of its own. It only translates
// "no subprotocol" on WebTransport to and from the ALPN that means the same on raw QUIC.

import type { DraftId } from "@moqtap/capability";
import { codecFor, draftOfProtocol, outlineOf } from "@moqtap/capability/internal";
import type { SessionRequest } from "@moqtap/engine";
import { Refusal, STATUS } from "./refusal.js";

/** The ALPN of the drafts that settle their version in SETUP. On WebTransport they offer nothing. */
export const SETUP_ALPN = "moq-00";

type Offer = Pick<SessionRequest, "kind" | "protocols">;

export function listOffer(protocols: readonly string[]): string {
  return protocols.length === 0 ? "no protocol" : protocols.map((protocol) => JSON.stringify(protocol)).join(", ");
}

/** The client's offer, cut down to the required draft's token. Throws if that is not in it. */
export function narrowOffer({ kind, protocols }: Offer, requireDraft: DraftId | undefined): readonly string[] {
  if (requireDraft === undefined) return protocols;
  const { protocol } = outlineOf(requireDraft);
  if (protocols.includes(protocol)) return [protocol];
  if (kind === "webtransport" && (protocol === SETUP_ALPN || protocols.length === 0)) return [];
  const message = `draft ${requireDraft} ("${protocol}") is required, and the client offers ${listOffer(protocols)}`;
  throw new Refusal("protocol-mismatch", message, STATUS.badRequest);
}

/** The part of an offer that a bridge can carry: it edits SETUP, which takes the draft's codec. */
export function bridgeableOffer(offer: readonly string[]): string[] {
  return offer.filter((protocol) => {
    const draft = draftOfProtocol(protocol);
    return draft !== undefined ? codecFor(draft) !== undefined : protocol === SETUP_ALPN;
  });
}

/** Whether a raw QUIC session of this protocol can be told a path. That takes a SETUP. */
export function carriesPath(protocol: string): boolean {
  const draft = draftOfProtocol(protocol);
  return draft === undefined || outlineOf(draft).controlStreams !== "none";
}

/** The relay's answer, as a WebTransport client or a raw client of a raw relay must hear it. */
export function answerToClient(offer: readonly string[], answer: string | undefined): string | undefined {
  if (answer === undefined || offer.includes(answer)) return answer;
  if (answer === SETUP_ALPN) return undefined;
  const message = `the relay chose ${listOffer([answer])}, and the client offers ${listOffer(offer)}`;
  throw new Refusal("protocol-mismatch", message);
}
