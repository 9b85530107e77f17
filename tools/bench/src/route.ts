// A publisher, a side and a subscriber. Both peers run in this process, so they share a clock.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { codec } from "@moqtap/draft-14";
import type { BidiStream, Connection, ConnectionListener } from "@moqtap/engine";
import { dialAsClient, type Listener, listenAsRelay, ROUTES, relayCertificate } from "@moqtap/tests/support/loopback";
import type { MessageIntent } from "@moqtap/wire";
import { type Arrivals, Ledger } from "./ledger.js";
import type { Load } from "./load.js";
import { ProxyProcess, type ProxyReport } from "./proxy-process.js";
import { Publisher, STREAM_HEADER_LENGTH, TRACK_ALIAS } from "./publisher.js";
import { scratch } from "./scratch.js";
import type { Side } from "./sides.js";

const PATIENCE_MS = 5000;
const { protocol } = codec.traits;

const { cert, key } = relayCertificate;
const [certPath, keyPath] = [join(scratch, "cert.pem"), join(scratch, "key.pem")];
writeFileSync(certPath, cert);
writeFileSync(keyPath, key);

function encode(intent: MessageIntent): Uint8Array {
  const message = codec.compose(intent);
  if (!message) throw new Error(`draft 14 has no ${intent.role} message`);
  return codec.encodeMessage(message);
}

const track = { requestId: 0n, trackAlias: TRACK_ALIAS };
const REQUESTS = [
  encode({ role: "setup", from: "client" }),
  encode({ role: "subscribe", ...track, namespace: [Buffer.from("bench")], trackName: Buffer.from("track") }),
];
const REPLIES = [
  encode({ role: "setup", from: "server", maxRequestId: 2n }),
  encode({ role: "subscribe-ok", ...track }),
];

const ignore = (): void => {};
const DEAF: ConnectionListener = {
  uniStream: ignore,
  bidiStream: ignore,
  datagram: ignore,
  streamsBlocked: ignore,
  closed: ignore,
};

/** Answers each control message that arrives with the next of `answers`, and calls `done` once they are used up. */
function converse({ send, receive }: BidiStream, answers: readonly Uint8Array[], done: () => void): void {
  const framer = codec.createControlFramer();
  const left = [...answers];
  const data = (bytes: Uint8Array): void => {
    framer.push(bytes);
    while (framer.next()?.kind === "message") {
      const answer = left.shift();
      if (answer) send.write(answer);
      else done();
    }
  };
  receive.listen({ data, end: ignore, reset: ignore });
  receive.resume();
}

/** One spell of a load, all of which arrived intact. */
export interface Trial extends Arrivals {
  readonly objects: number;
  readonly wallMs: number;
  readonly proxyCpuMs: number;
  /** Of the publisher and subscriber together. */
  readonly peersCpuMs: number;
  /** How far the publisher had fallen behind its schedule at the end. */
  readonly lagMs: number;
  /** Undefined where the side has no hook or observer. */
  readonly report: ProxyReport | undefined;
}

export class Route {
  private readonly publishing: Connection[] = [];
  private readonly subscribing: Connection[] = [];
  private ledger = new Ledger(STREAM_HEADER_LENGTH);
  private publisher: Publisher | undefined;
  private server!: Listener;
  private port = 0;
  private objects = 0;
  private proxy: ProxyProcess | undefined;

  private constructor(readonly side: Side) {}

  static async open(side: Side): Promise<Route> {
    const route = new Route(side);
    route.server = await listenAsRelay(ROUTES.raw, async (request) => {
      const connection = await request.accept(protocol);
      route.publishing.push(connection);
      connection.listen({ ...DEAF, bidiStream: (control) => converse(control, REPLIES, ignore) });
    });
    route.proxy = side.proxy && new ProxyProcess(side, route.server.port, certPath, keyPath);
    route.port = (await route.proxy?.port) ?? route.server.port;
    return route;
  }

  /** Replaces the sessions with those that `load` needs. */
  async prepare(load: Load): Promise<void> {
    this.hangUp();
    this.ledger = new Ledger(STREAM_HEADER_LENGTH);
    for (let count = 0; count < load.sessions; count++) await this.subscribe(this.ledger);
    this.publisher = new Publisher(this.publishing, load, this.ledger);
  }

  /** Measures from the first write to the last arrival, or until `also` resolves if that is later. */
  async run(seconds: number, also?: Promise<void>): Promise<Trial> {
    const [start, peersCpu, proxyCpuMs] = [performance.now(), process.cpuUsage(), this.proxy?.cpuMs() ?? 0];
    const lagMs = (await this.publisher?.send(seconds)) ?? 0;
    const arrivals = await this.ledger.settle(PATIENCE_MS + (this.side.delayMs ?? 0));
    await also;
    const { user, system } = process.cpuUsage(peersCpu);
    const trial = {
      ...arrivals,
      objects: arrivals.lastByteMs.length,
      wallMs: performance.now() - start,
      proxyCpuMs: (this.proxy?.cpuMs() ?? 0) - proxyCpuMs,
      peersCpuMs: (user + system) / 1000,
      lagMs,
    };
    return { ...trial, report: await this.reportOn(trial.objects) };
  }

  async close(): Promise<void> {
    this.hangUp();
    await this.proxy?.stop();
    await this.server.close();
  }

  /** Checks that the proxy saw all of `objects`. One that gave up parsing would look cheap. */
  private async reportOn(objects: number): Promise<ProxyReport | undefined> {
    if (!this.proxy || this.side.mode === "plain") return undefined;
    const report = await this.proxy.report();
    this.objects += objects;
    if (report.objects !== this.objects) throw new Error(`it saw ${report.objects} of ${this.objects} objects`);
    return report;
  }

  private hangUp(): void {
    for (const connection of [...this.subscribing.splice(0), ...this.publishing.splice(0)]) {
      connection.close(0n, new Uint8Array(0), 0);
    }
  }

  private async subscribe(ledger: Ledger): Promise<void> {
    const connection = await dialAsClient(ROUTES.raw, { port: this.port }, { protocols: [protocol] });
    this.subscribing.push(connection);
    await new Promise<void>((resolve, reject) => {
      connection.listen({
        ...DEAF,
        uniStream(stream): void {
          stream.listen(ledger.streamChecker());
          stream.resume();
        },
        datagram: (bytes) => ledger.receiveDatagram(bytes),
        closed({ reason }): void {
          const cause = `a session closed: ${Buffer.from(reason)}`;
          ledger.fail(cause);
          reject(new Error(cause));
        },
      });
      setTimeout(() => reject(new Error("a subscription got no answer")), PATIENCE_MS).unref();
      const control = connection.openBidi();
      control.send.write(REQUESTS[0] as Uint8Array);
      converse(control, REQUESTS.slice(1), resolve);
    });
  }
}
