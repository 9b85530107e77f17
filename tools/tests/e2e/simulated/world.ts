// One run of a built-in scenario in memory, on a virtual clock, ended as `--until decided` ends it.

import { loadInstalledDrafts } from "@moqtap/capability";
import { memoryTransport, VirtualClock } from "@moqtap/engine/memory";
import { protocolsFor } from "@moqtap/peers";
import { startProxy } from "@moqtap/proxy";
import { Player, type PlayerSettings } from "./player.js";
import { LivePublisher, type PublisherSettings, Relay, type RelaySettings } from "./servers.js";

await loadInstalledDrafts({ from: import.meta.url });

const RELAY_PORT = 1;
/** The relay fills its cache before anyone dials. This is no multiple of a group's length. */
const HEAD_START_MS = 7330;
const STEP_MS = 100;
const TIMEOUT_MS = 90_000;

export type Part = "player" | "publisher" | "relay";

export interface Setting {
  vars?: Record<string, unknown>;
  media?: { groupMs?: number; frameBytes?: number };
  /** Default: one sound player. */
  players?: PlayerSettings[];
  /** A client that publishes through the proxy. Default: none. */
  publisher?: PublisherSettings;
  relay?: RelaySettings;
  /** The proxy's option. */
  legs?: object;
  /** When the relay's tracks end. Default: never. */
  endsAfterMs?: number;
  /** Who is killed at the proxy's first action. */
  killed?: Part;
  /** Who never starts. */
  absent?: Part;
}

class World {
  readonly clock = new VirtualClock();
  readonly players: Player[] = [];
  readonly events = [];
  proxy;
  #transport = memoryTransport({
    clock: this.clock,
    latencyMs: 5,
    liveness: true,
    onPair: (pair, port) => this.#paired(pair, port),
  });
  #ends = { player: [], publisher: [], relay: [] };
  #dead = new Set<Part>();
  /** Who is dialling the proxy, oldest first. */
  #dialling: Part[] = [];

  constructor(
    readonly draft,
    readonly media,
  ) {}

  async start(scenario, { vars, legs, players = [{}], publisher, relay = {}, endsAfterMs, killed, absent }: Setting) {
    const { clock } = this;
    const transport = this.#transport;
    const server = new Relay(this, relay, publisher !== undefined);
    let awaitsPublisher = publisher !== undefined && absent !== "publisher";
    const accept = async (request) => {
      if (this.#dead.has("relay")) return;
      const connection = await request.accept(request.protocols[0]);
      if (awaitsPublisher) server.acceptPublisher(connection);
      else server.acceptViewer(connection);
      awaitsPublisher = false;
    };
    if (absent !== "relay") await transport.listen({ host: "relay", port: RELAY_PORT, cert: "", key: "" }, accept);
    await clock.advance(HEAD_START_MS);

    const onEvent = (event) => {
      this.events.push(event);
      if (killed && (event.type === "ActionApplied" || event.type === "Shaped")) this.kill(killed);
    };
    this.proxy = await startProxy({
      upstream: `moqt://relay:${RELAY_PORT}`,
      clock,
      transport,
      scenario,
      vars,
      legs,
      onEvent,
    });
    if (publisher && absent !== "publisher") new LivePublisher(this, publisher);
    if (publisher) await clock.advance(STEP_MS);
    if (absent !== "player") for (const settings of players) this.players.push(new Player(this, settings));
    if (endsAfterMs !== undefined) clock.at(clock.now() + endsAfterMs, () => server.broadcast.end());
  }

  dial(part: Part) {
    this.#dialling.push(part);
    const protocols = protocolsFor(this.draft, "quic");
    const dialled = this.#transport.dial({ kind: "quic", host: "", port: this.proxy.port, protocols });
    // A client that cannot connect stays idle.
    return dialled.catch(() => new Promise(() => {}));
  }

  report(value) {
    this.proxy.report(value);
  }

  /** It stops without a word, as a process that gets SIGKILL does. */
  kill(part: Part) {
    if (this.#dead.has(part)) return;
    this.#dead.add(part);
    if (part === "player") for (const player of this.players) player.die();
    this.clock.at(this.clock.now(), () => {
      for (const kill of this.#ends[part]) kill();
    });
  }

  #paired(pair, port) {
    if (port === RELAY_PORT) this.#ends.relay.push(() => pair.kill("server"));
    else this.#ends[this.#dialling.shift()].push(() => pair.kill("client"));
  }
}

/** The verdict, how long it took, and what the players and the proxy saw. */
export async function simulate(scenario: string, draft: number | string, setting: Setting = {}) {
  const world = new World(draft, setting.media);
  const { clock, players, events } = world;
  await world.start(scenario, setting);
  const startedAt = clock.now();
  while (!world.proxy.verdict().decided && clock.now() - startedAt < TIMEOUT_MS) await clock.advance(STEP_MS);
  const result = { ...world.proxy.verdict(), tookMs: clock.now() - startedAt, players, events };
  for (const player of players) player.die();
  let closed = false;
  const closing = world.proxy.close().finally(() => {
    closed = true;
  });
  while (!closed) await clock.advance(STEP_MS);
  await closing;
  return result;
}
