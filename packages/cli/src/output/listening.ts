// Says where a proxy that has just started listens, and who can connect.

import type { RunningProxy } from "@moqtap/proxy";
import { exposedAddress, parseListen, toJson } from "@moqtap/proxy/internal";
import type { WatchFlags } from "../watch-flags.js";

interface Flags extends WatchFlags {
  readonly listen?: string;
  readonly json?: boolean;
}

/** The addresses at which other machines can connect. */
interface Exposure {
  readonly listen: string | undefined;
  readonly ui: string | undefined;
}

/** Undefined if everything listens on loopback. */
export async function exposureOf({ port, uiUrl }: RunningProxy, flags: Flags): Promise<Exposure | undefined> {
  const uiHost = typeof flags.ui === "object" ? flags.ui.host : undefined;
  const listen = flags.listen && (await exposedAddress({ ...parseListen(flags.listen), port }));
  const ui = uiHost && uiUrl && (await exposedAddress({ host: uiHost, port: Number(uiUrl.split(":").at(-1)) }));
  return listen || ui ? { listen, ui } : undefined;
}

export function warnOfExposure(exposed: Exposure | undefined): void {
  if (exposed?.listen) {
    console.error(`moqtap: other machines can connect to the proxy on ${exposed.listen}, and through it to the relay.`);
  }
  if (exposed?.ui) {
    console.error(
      `moqtap: other machines can connect to the page and the control API on ${exposed.ui}, with the token.`,
    );
  }
}

/** A wildcard is no address to connect to, so its URL is the one for this machine. */
export function placeOf(url: string, address: string | undefined): string {
  return address === undefined || url.endsWith(`//${address}`) ? url : `${address}, from this machine ${url}`;
}

/** `details` ends the first line of text. */
export async function announce(proxy: RunningProxy, flags: Flags, details = ""): Promise<void> {
  const { port, url, certificateHash } = proxy;
  const uiUrl = flags.ui && proxy.uiUrl;
  const exposed = await exposureOf(proxy, flags);
  if (flags.json) {
    console.log(toJson({ type: "Listening", port, url, certificateHash, uiUrl, exposed }));
  } else {
    console.log(`Listening on ${placeOf(url, exposed?.listen)}${details}`);
    if (uiUrl) console.log(`The live page and the control API are at ${placeOf(uiUrl, exposed?.ui)}`);
  }
  warnOfExposure(exposed);
}
