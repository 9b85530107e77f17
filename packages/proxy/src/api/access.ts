// Who may ask. A page on another site can make a browser send requests here, by its address or by a name that it
// points at this machine; the first shows in Origin and the second in Host.

import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { isLoopbackAddress, listenHost, withoutBrackets } from "../options/addresses.js";
import { OptionError } from "../options/errors.js";
import type { UiOptions } from "../options/options.js";
import { HttpError } from "./http-error.js";

function isLoopback(host: string): boolean {
  return host === "localhost" || isLoopbackAddress(host);
}

/** A host without its port or brackets. */
function nameOf(host: string): string {
  return (isIP(host) ? host : withoutBrackets(host.replace(/:\d+$/, ""))).toLowerCase();
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

export class Access {
  readonly host: string;
  readonly port: number;
  readonly #token: string | undefined;
  readonly #names: readonly string[];

  /** Throws an error that names a bad option. */
  constructor({ host = "127.0.0.1", port = 0, token, allowedHosts = [] }: UiOptions) {
    this.host = listenHost(host.toLowerCase());
    this.port = port;
    this.#token = token || undefined;
    this.#names = [host, ...allowedHosts].map(nameOf);
    if (!Number.isInteger(port) || port < 0 || port > 65_535) {
      throw new OptionError(`The page's port must be from 0 to 65535, not ${port}.`);
    }
    if (token && !/^[!-~]+$/.test(token)) throw new OptionError("The API token must be ASCII, with no spaces.");
    if (!token && !isLoopback(this.host)) {
      throw new OptionError(
        `The control API on ${host} could be reached from other machines, so it needs a token. Set MOQTAP_API_TOKEN or --ui-token.`,
      );
    }
  }

  checkSite({ headers: { host = "", origin } }: IncomingMessage): void {
    this.#checkHost(host);
    if (origin !== undefined && origin !== `http://${host}`) throw new HttpError(403, "This Origin is foreign.");
  }

  /** A page under test has an origin of its own: on this machine, on an allowed host, or any if it must show a token. */
  checkReporter({ headers: { host = "", origin } }: IncomingMessage): void {
    this.#checkHost(host);
    if (origin === undefined || this.#token !== undefined) return;
    const name = URL.canParse(origin) ? nameOf(new URL(origin).host) : undefined;
    if (name !== undefined && (isLoopback(name) || this.#names.includes(name))) return;
    throw new HttpError(403, "This Origin is foreign. Name the page's host with --ui-allow-host, or use --ui-token.");
  }

  #checkHost(host: string): void {
    const name = nameOf(host);
    const ours = isLoopback(name) || this.#names.includes(name) || (isIP(name) !== 0 && !isLoopback(this.host));
    if (!ours) throw new HttpError(403, "This Host is foreign. If it is a name of this machine, add --ui-allow-host.");
  }

  checkToken({ headers: { authorization = "" } }: IncomingMessage): void {
    const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "";
    if (this.#token === undefined || timingSafeEqual(digest(given), digest(this.#token))) return;
    throw new HttpError(401, "Send this proxy's API token as Authorization: Bearer TOKEN.");
  }
}
