import { parseList, serializeList, Token } from "structured-headers";

/** The request's offer. */
export const OFFER_HEADER = "wt-available-protocols";
/** The response's choice. */
export const CHOICE_HEADER = "wt-protocol";

/** Reads either header, quoted or bare. One that is malformed counts as absent. */
export function readProtocols(value: string | undefined): string[] {
  try {
    const items = parseList(value ?? "").map(([item]) => item);
    return items.every((item) => typeof item === "string" || item instanceof Token) ? items.map(String) : [];
  } catch {
    return [];
  }
}

/** Writes either header, quoted. Throws for a name that is not printable ASCII. */
export function writeProtocols(protocols: readonly string[]): string {
  return serializeList(protocols.map((protocol) => [protocol, new Map()]));
}
