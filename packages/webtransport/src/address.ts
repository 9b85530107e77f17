import { isIPv6 } from "node:net";

/** `host:port`, as in a URL. */
export function authorityOf(host: string | undefined, port: number | undefined): string {
  return host !== undefined && isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}
