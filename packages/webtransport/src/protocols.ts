import { parseList, serializeList, Token } from "structured-headers";

export const OFFER_HEADER = "wt-available-protocols";
export const ANSWER_HEADER = "wt-protocol";

/** The subprotocols in a header, quoted or bare. If it is malformed or has a value of another type, it counts as absent. */
export function readProtocols(header: string | string[] | undefined): string[] {
  try {
    const values = parseList([header ?? []].flat().join(",")).map(([value]) => value);
    return values.every((value) => typeof value === "string" || value instanceof Token) ? values.map(String) : [];
  } catch {
    return [];
  }
}

/** The header that lists `protocols`, quoted, or no header for none. */
export function protocolHeader(name: string, protocols: readonly string[]): Record<string, string> {
  return protocols.length === 0 ? {} : { [name]: serializeList(protocols.map((each) => [each, new Map()])) };
}

/** A request's headers, apart from the pseudo-headers and the offer. */
export function otherHeaders(headers: Record<string, string | string[] | undefined>): Record<string, string> {
  const others = Object.entries(headers).filter(([name]) => !name.startsWith(":") && name !== OFFER_HEADER);
  return Object.fromEntries(others.map(([name, value = ""]) => [name, [value].flat().join(", ")]));
}
