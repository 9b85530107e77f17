// A session through the proxy, past SETUP. Cases that leave it unharmed take turns on it.

import type { Site } from "@moqtap/capability";
import type { Hook, HookContext, ProxyEvent, Side } from "@moqtap/engine";
import { Peer, type Received, type Sent } from "@moqtap/tests/support/peer";
import type { Setting } from "./cases.js";
import type { Lane } from "./rig.js";
import { NOTHING, otherSide } from "./traffic.js";

/** Stands behind the hook's one method. `unit` is its first argument. */
export type Responder = (unit: unknown, ctx: HookContext) => unknown;

/** One direction of one stream, at both peers. */
export interface Route {
  readonly source: Sent;
  readonly sink: Received;
  /** The other direction, if the stream has one. */
  readonly back?: Route;
}

const METHODS: Record<Site, keyof Hook> = {
  Control: "onControlMessage",
  Object: "onObject",
  Datagram: "onDatagram",
  StreamOpen: "onStreamOpen",
  StreamHeader: "onStreamHeader",
  StreamEnd: "onStreamEnd",
};

/** Cases with the same key can share a stage. */
export function stageKeyOf({ traffic, site, legs, payloads, lateOpen }: Setting): string {
  return [traffic.draft, site, legs.client, legs.relay, payloads, lateOpen].join();
}

export class Stage {
  readonly events: ProxyEvent[] = [];
  readonly key: string;
  respond: Responder | undefined;
  peers!: Record<Side, Peer>;
  /** By the side that writes it. */
  control!: Record<Side, Route>;

  constructor(
    readonly lane: Lane,
    private readonly setting: Setting,
  ) {
    this.key = stageKeyOf(setting);
  }

  async open(): Promise<void> {
    const { lane } = this;
    const { traffic, legs, site, payloads, lateOpen } = this.setting;
    const method = (...args: unknown[]): unknown => {
      const answer = this.respond?.(args[0], args.at(-1) as HookContext);
      lane.changed();
      return answer;
    };
    const onEvent = (event: ProxyEvent): void => {
      this.events.push(event);
      lane.changed();
    };
    const ends = await lane.connect({ traffic, legs, hook: { payloads, lateOpen, [METHODS[site]]: method }, onEvent });
    this.peers = { client: new Peer(ends.client, lane).listen(), relay: new Peer(ends.relay, lane).listen() };

    if (traffic.controlStreams === "none") return;
    const direction = traffic.controlStreams === "bidirectional" ? "bidirectional" : "unidirectional";
    const client = await this.send("client", traffic.setup.client, direction);
    const relay =
      direction === "unidirectional"
        ? await this.send("relay", traffic.setup.relay, "unidirectional")
        : await this.sendOn(replyTo(client), traffic.setup.relay);
    this.control = { client, relay };
  }

  /** Throws if `probe` never holds. */
  async require<T>(what: string, probe: () => T): Promise<NonNullable<T>> {
    const value = await this.lane.until(probe);
    if (!value) throw new Error(`waited in vain for ${what}`);
    return value;
  }

  /** Sends `bytes` on a new stream, and waits until the other peer has them. */
  async send(from: Side, bytes: Uint8Array, kind: "unidirectional" | "bidirectional"): Promise<Route> {
    const duplex = kind === "bidirectional" ? this.peers[from].openBidi() : undefined;
    const source = (duplex?.sent ?? this.peers[from].openUni()).write(bytes);
    const far = this.peers[otherSide(from)];
    const sink = await this.require(`a stream from the ${from} that no action touches`, () => far.take(bytes));
    sink.chunks = [];
    const reply = far.bidi.findLast(({ received }) => received === sink)?.sent;
    return { source, sink, back: duplex && reply && { source: reply, sink: duplex.received } };
  }

  /** As `send`, on a stream that is open. */
  async sendOn(route: Route, bytes: Uint8Array): Promise<Route> {
    const { source, sink } = route;
    sink.chunks = [];
    source.write(bytes);
    await this.require("a message that no action touches", () => sink.buffer.equals(bytes));
    sink.chunks = [];
    return route;
  }

  /** Starts a marker stream. The result ends it, and waits for that to arrive. */
  async startMarker(from: Side): Promise<() => Promise<void>> {
    const { source, sink } = await this.send(from, this.setting.traffic.marker, "unidirectional");
    return async () => {
      source.stream.finish();
      await this.require("a marker's FIN", () => sink.ending === "fin");
    };
  }

  /** Sends a marker stream to its end. What was sent before it has then had its chance to arrive. */
  async barrier(from: Side): Promise<void> {
    const { marker } = this.setting.traffic;
    const source = this.peers[from].openUni();
    source.write(marker);
    source.stream.finish();
    const sink = await this.require("a marker stream", () => this.peers[otherSide(from)].take(marker));
    await this.require("a marker's FIN", () => sink.ending === "fin");
  }

  close(): void {
    for (const { connection } of Object.values(this.peers ?? {})) connection.close(0n, NOTHING, 0);
  }
}

/** The other direction of a bidirectional stream. */
export function replyTo({ back }: Route): Route {
  if (!back) throw new Error("a bidirectional stream arrived as a unidirectional one");
  return back;
}
