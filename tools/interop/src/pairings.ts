import type { PeerName } from "./install.js";

export type Scheme = "moqt" | "https";
export type Mode = "direct" | "proxied" | "faults" | "bridged";
export type Carriage = "streams" | "datagrams" | "fetch";

/** One row of the table. */
export interface Pairing {
  readonly client: PeerName;
  /** moqtransport publishes the track itself. The others relay it from a second client. */
  readonly server: PeerName;
  /** "moq-lite" is what moq-rs speaks with itself. */
  readonly draft: number | "moq-lite";
  readonly carriage: Carriage;
}

function rows(client: PeerName, server: PeerName, drafts: Pairing["draft"][], carriages: Carriage[]): Pairing[] {
  return drafts.flatMap((draft) => carriages.map((carriage) => ({ client, server, draft, carriage })));
}

export const PAIRINGS: readonly Pairing[] = [
  ...rows("moqtransport", "moqtransport", [11], ["streams", "datagrams", "fetch"]),
  ...rows("aiomoqt", "aiomoqt", [14, 16, 18, 20, 22], ["streams", "datagrams", "fetch"]),
  ...rows("aiomoqt", "moq-rs", [14, 16, 18, 20, 22], ["streams"]),
  ...rows("moq-rs", "aiomoqt", [14, 16, 18, 20, 22], ["streams"]),
  ...rows("moq-rs", "moq-rs", ["moq-lite", 14, 15, 16, 17, 18, 19, 20, 21, 22], ["streams"]),
  ...rows("firefox", "moq-rs", [14, 16, 18, 20], ["streams"]),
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

/** The draft that the proxy must require, because the two peers would otherwise agree on moq-lite. */
export function forcedDraft(pairing: Pairing): number | undefined {
  const { server, draft } = pairing;
  return publisherOf(pairing) === "moq-rs" && server === "moq-rs" && draft !== "moq-lite" ? draft : undefined;
}

export function modesOf(pairing: Pairing): readonly Mode[] {
  if (pairing.draft === "moq-lite") return ["direct", "proxied"];
  // The page can offer a draft's own token alone. Draft 14 has none.
  const agrees = forcedDraft(pairing) === undefined || (pairing.client === "firefox" && pairing.draft !== 14);
  return MODES.filter((mode) => mode !== "direct" || agrees);
}
