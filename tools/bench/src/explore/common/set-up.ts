// What each family of test peers gives the benchmark.

import type { WebTransportLike } from "@moqtap/peers/web";

export type Role = "player" | "relay";

export interface Surroundings {
  connect(): Promise<WebTransportLike>;
  report(report: { received: { track: string; group: number; object: number } }): void;
}

/** Options for `simulate` and `explore`, narrow enough to run over sockets too. */
export interface SetUp {
  readonly draft: number;
  readonly upstream: { start(): (session: { readonly transport: WebTransportLike }) => void };
  client(context: Surroundings): Promise<void>;
}
