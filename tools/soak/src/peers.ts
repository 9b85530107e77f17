// The client and the relay on either side of the proxy.

import { EventEmitter, once } from "node:events";
import type { BidiStream, CloseInfo, LegOptions, ReceiveStream, SessionRequest } from "@moqtap/engine";
import { dialAsClient, listenAsRelay, ROUTES } from "@moqtap/tests/support/loopback";
import { Peer as RecordingPeer } from "@moqtap/tests/support/peer";
import type { Kind } from "./case.js";
import { DRAFT_16, type Draft, readVarint, VARINT_SIZE, varint } from "./moqt.js";

const ROUTE_OF = { quic: ROUTES.raw, webtransport: ROUTES.h3, http2: ROUTES.h2 };

/** What both far peers share. */
export interface PeerOptions {
  readonly kind: Kind;
  readonly draft?: Draft;
  readonly leg?: LegOptions;
}

/**
 * One end of a session. It hands streams over unrecorded, since gigabytes pass.
 * Unless a case expects it, the session's end fails the case.
 */
export class Peer extends RecordingPeer {
  /** Set once SETUP has come. */
  control!: BidiStream;
  expectsClose = false;
  onControl: (control: BidiStream) => void = (): void => {};
  onUni: (stream: ReceiveStream) => void = (): void => {
    throw new Error("a stream came that nobody sent");
  };
  #onClose!: (info: CloseInfo) => void;
  readonly whenClosed = new Promise<CloseInfo>((resolve) => {
    this.#onClose = resolve;
  });

  protected override acceptUni(stream: ReceiveStream): void {
    this.onUni(stream);
  }

  protected override acceptBidi(stream: BidiStream): void {
    this.onControl(stream);
  }

  protected override acceptClose(info: CloseInfo): void {
    if (!this.expectsClose) throw new Error(`a session ended: ${describeClose(info)}`);
    super.acceptClose(info);
    this.#onClose(info);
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
  const peer = new Peer(await dialAsClient(ROUTE_OF[kind], { port }, { ...leg, protocols: [draft.protocol] })).listen();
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
  const answer = async (request: SessionRequest): Promise<void> => {
    const peer = new Peer(await request.accept(draft.protocol));
    peer.onControl = async (control): Promise<void> => {
      const setup = await peer.readSetup(control, idOffset + VARINT_SIZE);
      control.send.write(Buffer.from(draft.serverSetup, "hex"));
      arrivals.emit(String(readVarint(setup, idOffset)), peer);
    };
    peer.listen();
  };
  const { port } = await listenAsRelay(ROUTE_OF[kind], answer, leg);
  return { port, session: async (id): Promise<Peer> => (await once(arrivals, String(id)))[0] };
}
