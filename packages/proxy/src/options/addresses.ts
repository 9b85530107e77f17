import { lookup } from "node:dns/promises";
import { isIPv4, isIPv6, SocketAddress } from "node:net";
import { homedir } from "node:os";
import type { ConnectionKind } from "@moqtap/engine";
import { hideSecretsInUrl } from "@moqtap/engine/internal";
import { OptionError } from "./errors.js";

export interface Address {
  /** Without brackets. */
  readonly host: string;
  readonly port: number;
}

export interface Upstream extends Address {
  readonly kind: ConnectionKind;
  /** Path and query. Empty if the URL has neither. */
  readonly path: string;
  /** Host and port as the URL has them. */
  readonly authority: string;
}

/** A recording that stands in for the relay. */
export interface ReplaySource {
  readonly path: string;
  readonly loop?: boolean;
  readonly session?: number;
}

const REPLAY_SCHEME = /^\s*replay:/i;
const REPLAY_FORM = "Use replay:FILE, and after it ,loop or ,session=N if you need them.";
const KIND_OF_SCHEME: Readonly<Record<string, ConnectionKind>> = { "https:": "webtransport", "moqt:": "quic" };
/** The loopback addresses that a name or a wildcard covers. */
const HOSTS_HERE = new Map([
  ["localhost", ["127.0.0.1", "::1"]],
  ["0.0.0.0", ["127.0.0.1"]],
  ["::", ["127.0.0.1", "::1"]],
]);
const DEFAULT_PORT = 443;
const UPSTREAM_FORMS =
  "Use https://host:port/path for WebTransport, moqt://host:port for raw QUIC, or replay:FILE for a recording.";

/** Whether a path and query say anything. */
export function hasPath(path: string): boolean {
  return path !== "" && path !== "/";
}

export function formatAddress({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

/** Leaves out the query, the fragment, any password and any token in the path, of a URL that may not parse. */
export function withoutSecrets(url: string): string {
  const [, scheme = "", rest = ""] = /^(\s*[a-z][a-z0-9+.-]*:\/\/)?(.*)$/is.exec(url) ?? [];
  // With an "@" after a "?", either side of it could be the secret.
  const end = rest.search(/[?#]|$/);
  return hideSecretsInUrl(scheme + rest.slice(rest.lastIndexOf("@") + 1, end));
}

export function isReplay(upstream: string): boolean {
  return REPLAY_SCHEME.test(upstream);
}

/** Reads `replay:FILE,loop,session=N`, with or without its scheme. Any other comma belongs to the file's name. */
export function parseReplaySource(text: string): ReplaySource {
  const parts = text.replace(REPLAY_SCHEME, "").split(",");
  let settings: Omit<ReplaySource, "path"> = {};
  while (parts.length > 1 && /^\s*(loop|session)\s*(=|$)/.test(parts.at(-1) as string)) {
    const setting = (parts.pop() as string).trim();
    const session = /^session=([1-9]\d{0,14})$/.exec(setting)?.[1];
    if (setting !== "loop" && !session)
      throw new OptionError(`${JSON.stringify(setting)} is not valid. ${REPLAY_FORM}`);
    settings = { ...(session ? { session: Number(session) } : { loop: true }), ...settings };
  }
  // A shell expands no tilde after the colon.
  const path = parts
    .join(",")
    .trim()
    .replace(/^~(?=\/)/, homedir);
  if (path === "") throw new OptionError(`No recording is named. ${REPLAY_FORM}`);
  return { ...settings, path };
}

export function parseUpstream(text: string): Upstream {
  if (typeof text !== "string" || text.trim() === "") throw new OptionError(`No upstream URL. ${UPSTREAM_FORMS}`);
  const shown = JSON.stringify(withoutSecrets(text));
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const kind = url && KIND_OF_SCHEME[url.protocol];
  if (!url || !kind || !url.hostname || url.port === "0") {
    throw new OptionError(`The upstream URL ${shown} is not valid. ${UPSTREAM_FORMS}`);
  }
  if (url.username || url.password) {
    throw new OptionError(`The upstream URL ${shown} has a user name or password, which MoQT cannot send.`);
  }
  const path = (url.pathname || "/") + url.search;
  return {
    kind,
    host: withoutBrackets(url.hostname),
    port: url.port ? Number(url.port) : DEFAULT_PORT,
    path: hasPath(path) ? path : "",
    authority: url.host,
  };
}

/** Whether an IP address, in its usual form, is one that only this machine can reach. */
export function isLoopbackAddress(address: string): boolean {
  const plain = address.replace(/^::ffff:/, "");
  return address === "::1" || (isIPv4(plain) && plain.startsWith("127."));
}

/** A host to listen on, in its usual form. The system would read a slip such as "0" as an address: every interface. */
export function listenHost(host: string): string {
  if (isIPv6(host)) return host.includes("%") ? host : new SocketAddress({ address: host, family: "ipv6" }).address;
  // No host name ends in a number.
  if (isIPv4(host) || !/^$|[:\s]|(^|\.)(\d+|0x[\da-f]*)\.?$/i.test(host.normalize("NFKC"))) return host;
  throw new OptionError(
    `Cannot listen on ${JSON.stringify(host)}: it is neither a host name nor a whole IP address. ` +
      "Use 127.0.0.1 for this machine alone, or 0.0.0.0 for every interface.",
  );
}

/** Where a listener is, if other machines can connect to it. */
export async function exposedAddress(address: Address): Promise<string | undefined> {
  const found = await lookup(address.host, { all: true }).catch(() => undefined);
  return found?.every((each) => isLoopbackAddress(each.address)) ? undefined : formatAddress(address);
}

export function parseListen(text: string): Address {
  const [, host, port] = /^(\[[^\]]+\]|[^:\s/]+):(\d{1,5})$/.exec(String(text).trim()) ?? [];
  if (!host || Number(port) > 65_535) {
    throw new OptionError(
      `Cannot listen on ${JSON.stringify(text)}. Use HOST:PORT, such as 127.0.0.1:4443 or [::1]:4443; port 0 picks a free one.`,
    );
  }
  return { host: listenHost(withoutBrackets(host)), port: Number(port) };
}

/** Refuses to listen where the relay is said to be: the proxy would take its port, and then dial itself. */
export function requireApart(listen: Address, upstream: Address): void {
  const [own, relay] = [listen, upstream].map(({ host }) => HOSTS_HERE.get(host.toLowerCase()) ?? [host.toLowerCase()]);
  if (listen.port !== upstream.port || !own?.some((host) => relay?.includes(host))) return;
  throw new OptionError(
    `The proxy cannot listen on ${formatAddress(listen)}, because that is the upstream's address. ` +
      `Give it another, such as --listen ${formatAddress({ ...listen, port: listen.port === 4444 ? 4445 : 4444 })}.`,
  );
}

/** The URL by which a client on this machine reaches a listener. */
export function urlOf(kind: ConnectionKind, { host, port }: Address): string {
  const reachable = { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host;
  return `${kind === "quic" ? "moqt" : "https"}://${formatAddress({ host: reachable, port })}`;
}
