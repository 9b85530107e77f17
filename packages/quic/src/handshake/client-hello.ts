import { Reader, unlessTruncated } from "../bytes.js";

/** quinn's limit on buffered handshake data. */
const LARGEST_HELLO = 16 * 1024;
const HANDSHAKE_HEADER = 4;
const CLIENT_HELLO = 1;
const ALPN_EXTENSION = 16;
const TRANSPORT_PARAMETERS_EXTENSION = 57;
const MAX_IDLE_TIMEOUT = 1;

/** What a client says before it is answered. */
export interface Offer {
  /** In the client's order. */
  readonly protocols: string[];
  readonly idleTimeoutMs: number | undefined;
}

/** Zero means that there is none (RFC 9000, 18.2). */
function readIdleTimeout(parameters: Reader): number | undefined {
  while (parameters.left > 0) {
    const id = parameters.varint();
    const value = parameters.bytes(parameters.varint());
    if (id === MAX_IDLE_TIMEOUT) return new Reader(value).varint() || undefined;
  }
  return undefined;
}

function readOffer(hello: Uint8Array): Offer | undefined {
  const reader = new Reader(hello);
  if (reader.uint(1) !== CLIENT_HELLO) return undefined;
  reader.bytes(3 + 2 + 32); // length, version, random
  for (const lengthSize of [1, 2, 1]) reader.bytes(reader.uint(lengthSize)); // session ID, ciphers, compression
  const extensions = new Reader(reader.bytes(reader.uint(2)));
  const protocols: string[] = [];
  let idleTimeoutMs: number | undefined;
  while (extensions.left > 0) {
    const type = extensions.uint(2);
    const body = new Reader(extensions.bytes(extensions.uint(2)));
    if (type === TRANSPORT_PARAMETERS_EXTENSION) idleTimeoutMs = readIdleTimeout(body);
    if (type !== ALPN_EXTENSION) continue;
    const list = new Reader(body.bytes(body.uint(2)));
    while (list.left > 0) protocols.push(Buffer.from(list.bytes(list.uint(1))).toString("latin1"));
  }
  return protocols.includes("") ? undefined : { protocols, idleTimeoutMs };
}

/** Puts a TLS ClientHello together from CRYPTO frames in any order, and finds its offer. */
export class ClientHello {
  private readonly bytes = Buffer.alloc(LARGEST_HELLO);
  /** One for each byte that has come. The last stays zero. */
  private readonly present = new Uint8Array(LARGEST_HELLO + 1);

  add(offset: number, bytes: Uint8Array): void {
    if (offset + bytes.length > LARGEST_HELLO) return;
    this.bytes.set(bytes, offset);
    this.present.fill(1, offset, offset + bytes.length);
  }

  /** The offer, once all of the hello is here. */
  offer(): Offer | "incomplete" | "malformed" {
    const contiguous = this.present.indexOf(0);
    if (contiguous < HANDSHAKE_HEADER) return "incomplete";
    const length = HANDSHAKE_HEADER + this.bytes.readUIntBE(1, 3);
    if (length > LARGEST_HELLO) return "malformed";
    if (contiguous < length) return "incomplete";
    return unlessTruncated(() => readOffer(this.bytes.subarray(0, length))) ?? "malformed";
  }
}
