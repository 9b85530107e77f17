// Joins the recorder and the control API to a proxy. Loaded only when one of them is asked for.

import { basename } from "node:path";
import type { ProxyEvent } from "@moqtap/engine";
import { hideSecretsInUrl } from "@moqtap/engine/internal";
import { EventLog } from "@moqtap/recording/internal";
import type { Api } from "./api/api.js";
import type { ApiContext } from "./api/context.js";
import { isReplay, parseUpstream } from "./options/addresses.js";
import { OptionError } from "./options/errors.js";
import { isDeparture, type ProxyOptions } from "./options/options.js";
import { startRecorder } from "./recorder.js";

type Running = Pick<ApiContext, "proxy" | "clock"> & { readonly control: ApiContext["control"] | undefined };

function shownUpstream({ upstream, reveal }: ProxyOptions): string {
  // A recording is passed around, and the folders of this machine are no part of it.
  if (isReplay(upstream)) return `replay:${basename(upstream.slice(upstream.indexOf(":") + 1).trim())}`;
  const { kind, authority, path } = parseUpstream(upstream);
  return `${kind === "quic" ? "moqt" : "https"}://${authority}${hideSecretsInUrl(path, reveal)}`;
}

export class Watcher {
  readonly #options: ProxyOptions;
  readonly #api: Api | undefined;
  readonly #log = new EventLog();
  readonly #closers: (() => Promise<void>)[] = [];

  private constructor(options: ProxyOptions, api: Api | undefined) {
    this.#options = options;
    this.#api = api;
  }

  static async create(options: ProxyOptions): Promise<Watcher> {
    const { ui = false } = options;
    if (ui === false) return new Watcher(options, undefined);
    if (typeof ui === "string")
      throw new OptionError("ui must be true, a port number, or an object with port and host.");
    const { Api } = await import("./api/api.js");
    return new Watcher(options, new Api(ui === true ? {} : typeof ui === "number" ? { port: ui } : ui));
  }

  /** Engine options that show every event here first, and give the caller's observer those that it asked for. */
  tap({
    onEvent,
    departures,
  }: Pick<ProxyOptions, "onEvent" | "departures">): Pick<ProxyOptions, "onEvent" | "departures"> {
    const observe = (event: ProxyEvent): void => {
      this.#log.add(event);
      this.#api?.observe(event);
      if (departures || !isDeparture(event)) onEvent?.(event);
    };
    return { onEvent: observe, departures: true };
  }

  /** Resolves with the page's URL, if there is one. The file comes last, so that a failed start leaves none behind. */
  async start({ proxy, control, clock }: Running): Promise<string | undefined> {
    const { record } = this.#options;
    const run = {
      // A clock that was passed in has no date.
      startedAt: new Date(this.#options.clock ? 0 : Date.now() - clock.now()).toISOString(),
      upstream: shownUpstream(this.#options),
    };
    const server = control && (await this.#api?.serve({ ...run, proxy, control, clock, log: this.#log }));
    if (server) this.#closers.push(server.close);
    if (record !== undefined) {
      this.#closers.push(await startRecorder(this.#log, typeof record === "string" ? { path: record } : record, run));
    }
    return server?.url;
  }

  async close(): Promise<void> {
    await Promise.all(this.#closers.splice(0).map((close) => close()));
  }
}
