// The control API and its page.

import { isNamedDraft } from "@moqtap/capability/internal";
import type { Status } from "@moqtap/dashboard";
import { page } from "@moqtap/dashboard/page";
import type { ProxyEvent } from "@moqtap/engine";
import { networkPresets } from "@moqtap/quic/network";
import { z } from "zod";
import type { UiOptions } from "../options/options.js";
import { draftInfo } from "../page/draft-info.js";
import { Access } from "./access.js";
import { Bodies } from "./bodies.js";
import type { ApiContext } from "./context.js";
import { Directory } from "./directory.js";
import { EventStreams } from "./event-streams.js";
import { ReportRoute } from "./report-route.js";
import { parse, type Routes, routerOf } from "./router.js";
import { NO_RULES, scenarioRoutes } from "./scenario-routes.js";
import { type PageServer, startServer } from "./server.js";
import { sessionRoutes } from "./session-routes.js";

const NO_NETWORK = "Packet impairment needs the quic transport.";

function statusOf(context: ApiContext): Status & Record<string, unknown> {
  const { proxy, control, clock, log, startedAt, upstream } = context;
  return {
    startedAt,
    time: clock.now(),
    seq: log.newest,
    url: proxy.url,
    certificateHash: proxy.certificateHash,
    upstream,
    rules: control.rules?.list() ?? [],
    gates: control.rules?.gates() ?? [],
    shaping: control.shaping ?? null,
    network: control.network ?? null,
    networkPresets: Object.keys(networkPresets),
    unavailable: {
      rules: control.rules ? undefined : NO_RULES,
      network: control.packetNetwork.canImpair("client") ? undefined : NO_NETWORK,
    },
    verdict: control.standing(),
    counters: proxy.counters(),
  };
}

/** Made before the proxy listens, so that it sees every event and a bad option stops the start. */
export class Api {
  readonly #access: Access;
  readonly #directory = new Directory();

  constructor(options: UiOptions) {
    this.#access = new Access(options);
  }

  observe(event: ProxyEvent): void {
    this.#directory.add(event);
  }

  async serve(given: Omit<ApiContext, "directory">): Promise<PageServer> {
    const context = { ...given, directory: this.#directory };
    const streams = new EventStreams(context.log);
    const bodies = new Bodies();
    const routes: Routes = {
      "GET /api/status": () => statusOf(context),
      "GET /api/events?after&types&follow": (call) => streams.open(call),
      "GET /api/drafts/*": ({ name }) =>
        draftInfo(isNamedDraft(name) ? name : parse(z.coerce.number().int().nonnegative(), name)),
      // Its library would be an eighth of the files that `run` loads before its command can start.
      "GET /metrics": async (call) => (await import("./metrics.js")).sendMetrics(context, call),
      ...sessionRoutes(context),
      ...scenarioRoutes(context),
    };
    const reports = new ReportRoute(this.#access, bodies, context.control.reports).answer;
    const server = await startServer(this.#access, page, { routes: routerOf(routes, bodies), reports });
    return {
      url: server.url,
      close(): Promise<void> {
        streams.finish();
        return server.close();
      },
    };
  }
}
