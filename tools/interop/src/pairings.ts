import type { DraftId } from "@moqtap/capability";
import type { PeerName } from "./install.js";

export type Scheme = "moqt" | "https";
export type Mode = "direct" | "proxied" | "faults" | "bridged";
export type Carriage = "streams" | "datagrams" | "fetch";

/** One row of the table. */
export interface Pairing {
  readonly client: PeerName;
  /** moqtransport publishes the track itself. The others relay it from a second client. */
  readonly server: PeerName;
  readonly draft: DraftId;
  readonly carriage: Carriage;
}

function rows(client: PeerName, server: PeerName, drafts: Pairing["draft"][], carriages: Carriage[]): Pairing[] {
  return drafts.flatMap((draft) => carriages.map((carriage) => ({ client, server, draft, carriage })));
}

/** What moq-rs agrees on by default: with itself, and with @moq/net. */
const MOQ_RS_CHOICE = "lite-06";
const MOQ_NET_CHOICE = "lite-05";

export const PAIRINGS: readonly Pairing[] = [
  ...rows("moqtransport", "moqtransport", [11], ["streams", "datagrams", "fetch"]),
  ...rows("aiomoqt", "aiomoqt", [14, 16, 18, 20, 22], ["streams", "datagrams", "fetch"]),
  ...rows("aiomoqt", "moq-rs", [14, 16, 18, 20, 22], ["streams"]),
  ...rows("moq-rs", "aiomoqt", [14, 16, 18, 20, 22], ["streams"]),
  ...rows("moq-rs", "moq-rs", [MOQ_RS_CHOICE, 14, 15, 16, 17, 18, 19, 20, 21, 22], ["streams"]),
  ...rows("firefox", "moq-rs", ["lite-03", "lite-04", MOQ_NET_CHOICE, 14, 16, 18, 20], ["streams"]),
];

export function nameOf({ client, server, draft, carriage }: Pairing): string {
  return `${client} ${server} ${draft} ${carriage}`;
}

/** The browser only subscribes, so its track comes from a client of the server's own make. */
export function publisherOf({ client, server }: Pairing): PeerName {
  return client === "firefox" ? server : client;
}

export const SCHEMES: readonly Scheme[] = ["moqt", "https"];

export function schemesOf({ client }: Pairing): readonly Scheme[] {
  return client === "firefox" ? ["https"] : SCHEMES;
}

export const MODES: readonly Mode[] = ["direct", "proxied", "faults", "bridged"];

/** The draft that the proxy must require, because the two peers would otherwise agree on another. */
export function forcedDraft(pairing: Pairing): DraftId | undefined {
  const { server, draft } = pairing;
  const isDefault = draft === MOQ_RS_CHOICE || draft === MOQ_NET_CHOICE;
  return publisherOf(pairing) === "moq-rs" && server === "moq-rs" && !isDefault ? draft : undefined;
}

export function modesOf(pairing: Pairing): readonly Mode[] {
  // The page can offer a draft's own token alone. Draft 14 has none.
  const agrees = forcedDraft(pairing) === undefined || (pairing.client === "firefox" && pairing.draft !== 14);
  return MODES.filter((mode) => mode !== "direct" || agrees);
}
