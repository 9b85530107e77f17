// The client and the relay on either side of the proxy.

import { EventEmitter, once } from "node:events";
import type { BidiStream, CloseInfo, Connection, LegOptions, ReceiveStream } from "@moqtap/engine";
import { createCertificate, loadTransport } from "@moqtap/proxy";
import { type Kind, transportOf } from "./case.js";
import { DRAFT_16, type Draft, readVarint, VARINT_SIZE, varint } from "./moqt.js";

const HOST = "127.0.0.1";
const DIAL_TIMEOUT_MS = 30_000;

/** What both far peers share. */
export interface PeerOptions {
  readonly kind: Kind;
  readonly draft?: Draft;
  readonly leg?: LegOptions;
}

/** One end of a session. Unless a case expects it, the session's end fails the case. */
export class Peer {
  readonly closed: Promise<CloseInfo>;
  /** Set once SETUP has come. */
  control!: BidiStream;
  expectsClose = false;
  onStream: (stream: ReceiveStream) => void = (): void => {
    throw new Error("a stream came that nobody sent");
  };

  constructor(
    readonly connection: Connection,
    onControl: (control: BidiStream) => void = (): void => {},
  ) {
    this.closed = new Promise((resolve) => {
      connection.listen({
        uniStream: (stream): void => this.onStream(stream),
        bidiStream: onControl,
        datagram(): void {},
        streamsBlocked(): void {},
        closed: (info): void => {
          if (!this.expectsClose) throw new Error(`a session ended: ${describeClose(info)}`);
          resolve(info);
        },
      });
    });
  }

  /** Reads the other end's SETUP, which is `length` bytes long. */
  readSetup(control: BidiStream, length: number): Promise<Buffer> {
    this.control = control;
    control.send.listen({ drain(): void {}, stopped(): void {}, finished(): void {} });
    let setup = Buffer.alloc(0);
    return new Promise((resolve) => {
      const data = (bytes: Uint8Array): void => {
        setup = Buffer.concat([setup, bytes]);
        if (setup.length >= length) resolve(setup);
      };
      control.receive.listen({ data, end(): void {}, reset(): void {} });
      control.receive.resume();
    });
  }
}

/** Who closed, and why. */
export function describeClose({ by, code, reason }: CloseInfo): string {
  return `${by}, code ${code}, "${Buffer.from(reason)}"`;
}

/** Dials and exchanges SETUP. `id` travels as MAX_REQUEST_ID, so that the relay can tell its clients apart. */
export async function dial({ kind, draft = DRAFT_16, leg }: PeerOptions, port: number, id: number): Promise<Peer> {
  const transport = await loadTransport(transportOf(kind));
  const target = { host: HOST, port, protocols: [draft.protocol], timeoutMs: DIAL_TIMEOUT_MS };
  const session = { kind: kind === "quic" ? kind : "webtransport", trust: { kind: "insecure" } } as const;
  const peer = new Peer(await transport.dial({ ...leg, ...target, ...session }));
  const control = peer.connection.openBidi();
  control.send.write(Buffer.concat([Buffer.from(draft.clientSetup, "hex"), varint(id)]));
  await peer.readSetup(control, draft.serverSetup.length / 2);
  return peer;
}

/** A listening relay. */
export interface Relay {
  readonly port: number;
  /** Its end of the session that is about to be dialled with `id`. */
  session(id: number): Promise<Peer>;
}

/** Starts a relay that answers every SETUP. */
export async function startRelay({ kind, draft = DRAFT_16, leg }: PeerOptions): Promise<Relay> {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const idOffset = draft.clientSetup.length / 2;
  const { cert, key } = await createCertificate();
  const transport = await loadTransport(transportOf(kind));
  const { port } = await transport.listen({ ...leg, host: HOST, port: 0, cert, key }, async (request) => {
    const peer: Peer = new Peer(await request.accept(draft.protocol), async (control) => {
      const setup = await peer.readSetup(control, idOffset + VARINT_SIZE);
      control.send.write(Buffer.from(draft.serverSetup, "hex"));
      arrivals.emit(String(readVarint(setup, idOffset)), peer);
    });
  });
  return { port, session: async (id): Promise<Peer> => (await once(arrivals, String(id)))[0] };
}
