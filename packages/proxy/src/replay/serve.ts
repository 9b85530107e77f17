// A recording on a port of its own, with no proxy in front.

import { loadInstalledDrafts } from "@moqtap/capability";
import { ReleaseTimer } from "@moqtap/engine";
import { openListener } from "../gateway/listener.js";
import { parseListen, type ReplaySource, urlOf } from "../options/addresses.js";
import { certificateOf } from "../options/check-options.js";
import type { ProxyOptions } from "../options/options.js";
import { loadTransport, type TransportName } from "../options/transports.js";
import { openReplay } from "./open-replay.js";

export interface ServeOptions extends ReplaySource, Pick<ProxyOptions, "cert" | "key" | "assumeDraft"> {
  readonly listen: string;
  readonly transport?: TransportName;
  onClientFailed(remoteAddress: string, cause: string): void;
}

export interface RunningReplay {
  readonly url: string;
  readonly port: number;
  readonly certificateHash: string;
  readonly transport: string;
  readonly protocol: string;
  readonly tracks: readonly string[];
  close(): Promise<void>;
}

export async function serveRecording(options: ServeOptions): Promise<RunningReplay> {
  const { assumeDraft, onClientFailed } = options;
  const address = parseListen(options.listen);
  const [transport] = await Promise.all([loadTransport(options.transport), loadInstalledDrafts()]);
  const { cert, key, hash } = await certificateOf(options, transport);
  const replay = await openReplay(options, { clock: new ReleaseTimer(undefined, transport.alarm), assumeDraft });
  const listener = await openListener(transport, { ...address, cert, key, onClientFailed }, hash, (request) => {
    void replay.accept(request);
  });
  const kind = transport.kinds.includes(replay.clientKind) ? replay.clientKind : "webtransport";
  return {
    url: urlOf(kind, { host: address.host, port: listener.port }),
    port: listener.port,
    certificateHash: hash,
    transport: transport.name,
    protocol: replay.protocol,
    tracks: replay.tracks,
    close(): Promise<void> {
      replay.close();
      return listener.close();
    },
  };
}
