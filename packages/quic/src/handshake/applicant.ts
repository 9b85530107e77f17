import type { PacketPath } from "@moqtap/engine";
import type { Link } from "../link.js";
import type { Settings } from "../native.js";
import { cutReason } from "../session.js";
import type { UdpSocket } from "../udp-socket.js";
import { ClientHello, type Offer } from "./client-hello.js";
import { closingInitial, type Initial, readInitials } from "./initial.js";

/** QUIC's transport error code. */
export const CONNECTION_REFUSED = 0x2;
const MOST_HELD_PACKETS = 32;
/** How long a client is remembered after its last packet, and after its offer if that is not answered. */
const SILENCE_MS = 5_000;
const ANSWER_MS = 30_000;

/** What becomes of an applicant. */
export interface ApplicantListener {
  offered(offer: Offer): void;
  failed(cause: string): void;
  /** Later packets with this connection ID are no longer this applicant's. */
  forgotten(): void;
}

/** A client whose Initial packets are held, unanswered, until its protocol is chosen. */
export class Applicant {
  private state: "reading" | "offered" | "refused" | "gone" = "reading";
  private hello: ClientHello | undefined = new ClientHello();
  private packets: Uint8Array[] = [];
  private refusal: Uint8Array | undefined;
  private link: Link | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: UdpSocket,
    private readonly route: string,
    private readonly first: Initial,
    private readonly path: PacketPath | undefined,
    private readonly listener: ApplicantListener,
  ) {
    this.forgetAfter(SILENCE_MS);
  }

  receive(packet: Uint8Array): void {
    if (this.path) this.path.inbound(packet, (delivered) => this.take(delivered));
    else this.take(packet);
  }

  /** Starts the handshake. Throws with the cause if it cannot. */
  admit(settings: Settings): Link {
    const [first, ...rest] = this.packets;
    if (this.state !== "offered" || !first) throw new Error("the client has gone");
    try {
      this.link = this.socket.adopt(this.socket.native.accept(this.route, first, settings), true, settings, this.path);
      for (const packet of rest) this.socket.inject(this.link, this.route, packet);
      return this.link;
    } finally {
      this.forget();
    }
  }

  /** Closes with `reason`, and again for each packet that the client repeats. */
  refuse(reason: string): void {
    if (this.state === "refused" || this.state === "gone") return;
    this.state = "refused";
    this.packets = [];
    this.refusal = closingInitial(this.first, CONNECTION_REFUSED, cutReason(Buffer.from(reason)));
    this.socket.send(this.route, this.refusal, this.path);
    this.forgetAfter(SILENCE_MS);
  }

  forget(): void {
    if (this.state === "gone") return;
    this.state = "gone";
    this.packets = [];
    clearTimeout(this.timer);
    if (!this.link) this.path?.close?.();
    this.listener.forgotten();
  }

  private forgetAfter(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.forget(), ms);
  }

  private take(packet: Uint8Array): void {
    if (this.link) this.socket.inject(this.link, this.route, packet);
    else if (this.state === "gone") return;
    else if (this.refusal) this.socket.send(this.route, this.refusal, this.path);
    else this.hold(packet);
  }

  private hold(packet: Uint8Array): void {
    const initials = readInitials(packet);
    if (initials.some((initial) => initial.closes)) {
      this.forget();
    } else if (initials.length > 0 && this.packets.length < MOST_HELD_PACKETS) {
      this.packets.push(packet);
      if (this.hello) this.readHello(this.hello, initials);
    }
  }

  private readHello(hello: ClientHello, initials: Initial[]): void {
    for (const { offset, bytes } of initials.flatMap((initial) => initial.crypto)) hello.add(offset, bytes);
    const offer = hello.offer();
    if (offer === "incomplete") return;
    this.hello = undefined;
    if (offer === "malformed") {
      const cause = "the ClientHello is malformed or larger than 16 KiB";
      this.refuse(cause);
      this.listener.failed(cause);
      return;
    }
    this.state = "offered";
    this.forgetAfter(ANSWER_MS);
    this.listener.offered(offer);
  }
}
