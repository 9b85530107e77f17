import { Reader, unlessTruncated } from "./bytes.js";

/** quinn's limit on buffered handshake data. */
const LARGEST_HELLO = 16 * 1024;
const HANDSHAKE_HEADER = 4;
const CLIENT_HELLO = 1;
const ALPN_EXTENSION = 16;

function readOffer(hello: Uint8Array): string[] | undefined {
  const reader = new Reader(hello);
  if (reader.uint(1) !== CLIENT_HELLO) return undefined;
  reader.bytes(3 + 2 + 32); // length, version, random
  for (const lengthSize of [1, 2, 1]) reader.bytes(reader.uint(lengthSize)); // session ID, ciphers, compression
  const extensions = new Reader(reader.bytes(reader.uint(2)));
  const protocols: string[] = [];
  while (extensions.left > 0) {
    const type = extensions.uint(2);
    const body = new Reader(extensions.bytes(extensions.uint(2)));
    if (type !== ALPN_EXTENSION) continue;
    const list = new Reader(body.bytes(body.uint(2)));
    while (list.left > 0) protocols.push(Buffer.from(list.bytes(list.uint(1))).toString("latin1"));
  }
  return protocols.includes("") ? undefined : protocols;
}

/** Puts a TLS ClientHello together from CRYPTO frames in any order, and finds its ALPN offer. */
export class ClientHello {
  private readonly bytes = Buffer.alloc(LARGEST_HELLO);
  /** One for each byte that has come. The last stays zero. */
  private readonly present = new Uint8Array(LARGEST_HELLO + 1);

  add(offset: number, bytes: Uint8Array): void {
    if (offset + bytes.length > LARGEST_HELLO) return;
    this.bytes.set(bytes, offset);
    this.present.fill(1, offset, offset + bytes.length);
  }

  /** The protocols in the client's order, once all of the hello is here. */
  offer(): string[] | "incomplete" | "malformed" {
    const contiguous = this.present.indexOf(0);
    if (contiguous < HANDSHAKE_HEADER) return "incomplete";
    const length = HANDSHAKE_HEADER + this.bytes.readUIntBE(1, 3);
    if (length > LARGEST_HELLO) return "malformed";
    if (contiguous < length) return "incomplete";
    return unlessTruncated(() => readOffer(this.bytes.subarray(0, length))) ?? "malformed";
  }
}
