// What the relay is offered, and what the client is answered. The proxy adds no offer of its own. It only translates
// "no subprotocol" on WebTransport to and from the ALPN that means the same on raw QUIC.

import { outlineOf } from "@moqtap/capability";
import { type ConnectionKind, type SessionRequest, TransportError } from "@moqtap/engine";

/** The ALPN of the drafts that settle their version in SETUP. On WebTransport they offer nothing. */
export const SETUP_ALPN = "moq-00";

type Offer = Pick<SessionRequest, "kind" | "protocols">;

export function listOffer(protocols: readonly string[]): string {
  return protocols.length === 0 ? "no protocol" : protocols.map((protocol) => JSON.stringify(protocol)).join(", ");
}

/** The client's offer, cut down to the required draft's token. Throws if that is not in it. */
export function narrowOffer({ kind, protocols }: Offer, requireDraft: number | undefined): readonly string[] {
  if (requireDraft === undefined) return protocols;
  const { protocol } = outlineOf(requireDraft);
  if (protocols.includes(protocol)) return [protocol];
  if (kind === "webtransport" && (protocol === SETUP_ALPN || protocols.length === 0)) return [];
  const offer = listOffer(protocols);
  throw new TransportError(
    "protocol-mismatch",
    `draft ${requireDraft} ("${protocol}") is required, and the client offers ${offer}`,
  );
}

export function offerToRelay(client: Offer, relay: ConnectionKind): readonly string[] {
  if (client.kind === relay) return client.protocols;
  if (relay === "webtransport") return client.protocols.filter((protocol) => protocol !== SETUP_ALPN);
  return client.protocols.includes(SETUP_ALPN) ? client.protocols : [...client.protocols, SETUP_ALPN];
}

/** The relay's answer, as a WebTransport client or a raw client of a raw relay must hear it. */
export function answerToClient(client: Offer, answer: string | undefined): string | undefined {
  if (answer === undefined || client.protocols.includes(answer)) return answer;
  if (answer === SETUP_ALPN) return undefined;
  throw new TransportError(
    "protocol-mismatch",
    `the relay chose ${listOffer([answer])}, and the client offers ${listOffer(client.protocols)}`,
  );
}
