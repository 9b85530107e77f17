// The user's client function, in the place of the command that `moqtap run` starts.

import { inspect } from "node:util";
import { type DraftId, defaultDraft } from "@moqtap/capability";
import type { Connection, ConnectionKind } from "@moqtap/engine";
import { protocolsFor } from "@moqtap/peers";
import { toWebTransport, WebTransportError, type WebTransportLike } from "@moqtap/peers/web";
import type { Exit, Supervised } from "@moqtap/proxy/internal/running";
import type { Leg } from "./leg.js";
import type { ClientContext, DialSettings } from "./options.js";
import { Program } from "./program.js";
import { realNow } from "./real-work.js";
import type { Stage } from "./stage.js";

/** As long as a command has after SIGTERM. */
const GRACE_MS = 2000;
/** In real time. A test runner loads modules in ways that cannot be seen from here. */
const LOADING_MS = 2000;

export interface ClientSetting {
  readonly stage: Stage;
  readonly leg: Leg;
  readonly url: string;
  readonly draft: DraftId | undefined;
  report(report: unknown): void;
}

/** An error as Node would print it. */
export function describeError(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : inspect(error, { breakLength: Infinity });
}

export class Client implements Supervised {
  readonly program: Program;
  readonly exited: Promise<Exit>;
  readonly #setting: ClientSetting;
  readonly #stopping = new AbortController();
  readonly #gone = new AbortController();
  #heedsSignal = false;

  constructor(setting: ClientSetting) {
    this.#setting = setting;
    const program = new Program("the client", setting.stage, { WebTransport: this.#webTransport(), WebTransportError });
    this.program = program;
    this.exited = new Promise((resolve) => program.onEnd(() => resolve({ code: program.crash ? 1 : 0, signal: null })));
    program.onEnd(() => this.#gone.abort());
  }

  /** Whether what it threw, if anything, only says that it was stopped. */
  get endedAsAsked(): boolean {
    const { crash } = this.program;
    return !crash || (this.#stopping.signal.aborted && Object(crash.error).name === "AbortError");
  }

  start(main: (context: ClientContext) => unknown): void {
    const { program } = this;
    const { stage } = this.#setting;
    // A moment later, since Node reports an unhandled rejection only when all else is done.
    const exit = (): void => void program.clock.at(stage.now() + 1, () => program.end());
    program.start(() => main(this.#context()), exit);
    const deadline = realNow() + LOADING_MS;
    const isLoading = (): boolean => program.alive && !program.hasBegun && realNow() < deadline;
    stage.waitFor({ program, what: "its start", state: () => (isLoading() ? "pending" : "done") });
  }

  /** One that never took the signal ends at once, as a process with no handler for SIGTERM does. */
  async stop(): Promise<Exit> {
    const { program } = this;
    program.call(() => this.#stopping.abort());
    if (this.#heedsSignal) await this.#setting.stage.advanceUntil(() => !program.alive, GRACE_MS);
    program.end();
    return this.exited;
  }

  #context(): ClientContext {
    const { url, draft = defaultDraft(), report } = this.#setting;
    const WebTransport = this.program.globals.WebTransport as ClientContext["WebTransport"];
    const ownKind = url.startsWith("moqt:") ? "quic" : "webtransport";
    const offer = (kind: ConnectionKind, settings: DialSettings | undefined): readonly string[] =>
      settings?.protocols ?? protocolsFor(draft, kind);
    const takeSignal = (): AbortSignal => {
      this.#heedsSignal = true;
      return this.#stopping.signal;
    };
    return {
      url,
      WebTransport,
      connect: async (settings): Promise<WebTransportLike> => {
        const transport = toWebTransport(this.#dial("webtransport", url, offer("webtransport", settings)));
        await transport.ready;
        return transport;
      },
      dial: async (settings) => this.#dial(ownKind, url, offer(ownKind, settings)),
      report: (given) => void (this.program.alive && report(given)),
      get signal(): AbortSignal {
        return takeSignal();
      },
      clock: this.program.clock,
    };
  }

  #webTransport(): ClientContext["WebTransport"] {
    const dial = (url: string | URL, protocols: readonly string[]): Promise<Connection> => {
      if (!/^https:/i.test(String(url)) || !URL.canParse(String(url))) {
        throw new DOMException("WebTransport needs an https URL", "SyntaxError");
      }
      return this.#dial("webtransport", url, protocols);
    };
    return class WebTransport {
      constructor(url: string | URL, { protocols = [] }: DialSettings = {}) {
        Object.defineProperties(this, Object.getOwnPropertyDescriptors(toWebTransport(dial(url, protocols))));
      }
    } as ClientContext["WebTransport"];
  }

  #dial(kind: ConnectionKind, url: string | URL, protocols: readonly string[]): Promise<Connection> {
    const { program } = this;
    const { leg } = this.#setting;
    const { pathname, search } = new URL(url);
    const { hostname: host, port } = new URL(this.#setting.url);
    const path = (pathname || "/") + search;
    program.hasBegun = true;
    return new Promise((resolve, reject) => {
      const dialled = leg.transport.dial({
        kind,
        host,
        port: Number(port),
        path,
        protocols,
        signal: this.#gone.signal,
      });
      dialled.then(
        (connection) => leg.give(connection, program) && program.alive && resolve(connection),
        (error) => program.alive && reject(error),
      );
    });
  }
}
