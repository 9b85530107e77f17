// The parts of a URI that may be secret: its user, query and fragment, and a JSON Web Token anywhere in it.

import type { Redaction } from "../contract/codec.js";

export interface UriParts {
  /** Each part keeps its punctuation, so that joined in this order they are the URI. */
  readonly scheme: string;
  readonly user: string;
  readonly host: string;
  readonly path: string;
  readonly query: string;
  readonly fragment: string;
}

const URI = /^(?:([a-z][a-z0-9+.-]*:\/\/)([^/?#]*@)?([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is;
/** `{"` in base64, and what follows it. */
const ENCODED_JSON = /eyJ[\w.-]{16,}/g;

/** Takes a whole URI, or a path with what follows it. */
export function splitUri(uri: string): UriParts {
  const [, scheme = "", user = "", host = "", path = "", query = "", fragment = ""] = URI.exec(uri) ?? [];
  return { scheme, user, host, path, query, fragment };
}

export function splitAuthority(authority: string): UriParts {
  const hostStart = authority.lastIndexOf("@") + 1;
  const { scheme, host, ...rest } = splitUri(`moqt://${authority.slice(hostStart)}`);
  return { ...rest, scheme: "", user: authority.slice(0, hostStart), host };
}

export function findJwts(text: string): string[] {
  return (text.match(ENCODED_JSON) ?? []).filter((found) => found.includes("."));
}

export function hideJwts(text: string, marker: string): string {
  return text.replace(ENCODED_JSON, (found) => (found.includes(".") ? marker : found));
}

/** The URI with `marker` in place of each part that is to be hidden. */
export function hideInUri(parts: UriParts, { tokens = true, paths = false }: Redaction, marker: string): string {
  const { scheme, user, host, query, fragment } = parts;
  const path = paths && parts.path.length > 1 ? `/${marker}` : parts.path;
  if (!tokens) return scheme + user + host + path + query + fragment;
  return [
    scheme,
    user && `${marker}@`,
    host,
    hideJwts(path, marker),
    query && `?${marker}`,
    fragment && `#${marker}`,
  ].join("");
}
