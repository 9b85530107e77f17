// The flags of every command that starts a proxy.

import type { DraftId } from "@moqtap/capability";
import type { ProxyOptions, TransportName } from "@moqtap/proxy";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDraft } from "./drafts.js";
import { loadHookFile } from "./hook-file.js";
import { addScenarioFlags, type ScenarioFlags, scenarioOptionsOf } from "./scenario-flags.js";
import { addWatchFlags, type WatchFlags, watchOptionsOf } from "./watch-flags.js";

export interface ProxyFlags extends ScenarioFlags, WatchFlags {
  readonly upstream: string;
  readonly listen: string;
  readonly hook?: string;
  readonly insecure?: boolean;
  readonly upstreamHash?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly assumeDraft?: DraftId;
  readonly requireDraft?: DraftId;
  readonly transport?: TransportName;
  readonly upstreamTransport?: TransportName;
  readonly stripProtocol?: boolean;
  readonly rewriteGoaway?: boolean;
  readonly markerPayloadLength?: boolean;
  readonly limit?: Readonly<Record<string, number>>;
  readonly showTokens?: boolean;
  readonly showPayloads?: boolean;
  readonly hidePath?: boolean;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export function transportOption(flags: string, description: string): Option {
  return new Option(flags, description).choices(["quic", "webtransport"]);
}

function collectLimit(text: string, limits: Record<string, number> = {}): Record<string, number> {
  const [, name = "", value] = /^([^=]+)=\s*([^=\s]+)\s*$/.exec(text) ?? [];
  if (Number.isNaN(Number(value))) {
    throw new InvalidArgumentError(
      "Use NAME=VALUE with a plain number (bytes or milliseconds), such as maxHoldMs=60000.",
    );
  }
  return { ...limits, [name.trim()]: Number(value) };
}

/** How the proxy reaches its peers, and what it shows of them. */
export function addConnectionFlags(command: Command, defaultListen: string): Command {
  return command
    .requiredOption(
      "--upstream <url>",
      "the relay: https://host:port/path, moqt://host:port for raw QUIC, or replay:FILE[,loop]",
    )
    .option("--listen <host:port>", "where clients connect; port 0 picks a free one", defaultListen)
    .option("--insecure", "accept any certificate from the relay")
    .option("--upstream-hash <hex>", "accept only the relay certificate with this SHA-256")
    .option("--ca <file>", "trust these PEM authorities for the relay")
    .option("--cert <file>", "the proxy's PEM certificate (default: one that browsers accept by hash)")
    .option("--key <file>", "the PEM key of --cert")
    .option("--assume-draft <n>", "the draft of a session in which nothing says which", parseDraft)
    .option("--require-draft <n>", "refuse sessions of any other draft or protocol", parseDraft)
    .addOption(transportOption("--transport <name>", "default: quic where its binary loads"))
    .addOption(transportOption("--upstream-transport <name>", "default: the same as --transport"))
    .option("--strip-protocol", "keep the relay's subprotocol answer from the client")
    .option("--rewrite-goaway", "point a GOAWAY's URI at the proxy, so that the client stays on it")
    .option("--marker-payload-length", "read a payload length after each end-of-range marker of a fetch stream")
    .option("--limit <name=value>", "change a limit, such as maxHoldMs=60000; may be repeated", collectLimit)
    .option("--show-tokens", "show authorization tokens and URL queries")
    .option("--show-payloads", "put payloads in events")
    .option("--hide-path", "hide the URL's path too");
}

export function addProxyFlags(command: Command, defaultListen: string): Command {
  addConnectionFlags(command, defaultListen)
    .option("--hook <file>", "a module that decides what happens to the traffic")
    .option("--json", "print one JSON value per line")
    .option("--quiet", "print no events");
  return addWatchFlags(addScenarioFlags(command));
}

export async function proxyOptionsOf(flags: ProxyFlags): Promise<ProxyOptions> {
  return {
    ...(await scenarioOptionsOf(flags)),
    ...watchOptionsOf(flags),
    upstream: flags.upstream,
    listen: flags.listen,
    hook: flags.hook === undefined ? undefined : await loadHookFile(flags.hook),
    insecure: flags.insecure,
    upstreamHash: flags.upstreamHash,
    ca: flags.ca,
    cert: flags.cert,
    key: flags.key,
    assumeDraft: flags.assumeDraft,
    requireDraft: flags.requireDraft,
    transport: flags.transport,
    upstreamTransport: flags.upstreamTransport,
    stripProtocol: flags.stripProtocol,
    rewriteGoaway: flags.rewriteGoaway,
    markerHasPayloadLength: flags.markerPayloadLength,
    limits: flags.limit,
    reveal: { tokens: flags.showTokens, payloads: flags.showPayloads, path: !flags.hidePath },
  };
}
