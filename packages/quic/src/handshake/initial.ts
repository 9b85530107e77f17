// Initial packets of QUIC version 1 (RFC 9001, section 5). Their keys follow from the connection ID, so a client's
// offer can be read, and refused, before quinn hears of that client.
import { createCipheriv, createDecipheriv, createHmac } from "node:crypto";
import { Reader, unlessTruncated, varints } from "../bytes.js";

const SALT = Buffer.from("38762cf7f55934b34d179ae6a4c80cadccbb7f0a", "hex");
const VERSION = 1;
const LONG_INITIAL = 0xc0;
const TAG_LENGTH = 16;
const SAMPLE_LENGTH = 16;
const LONGEST_PACKET_NUMBER = 4;
const FrameType = { Padding: 0, Ping: 1, Crypto: 6, ConnectionClose: 0x1c } as const;

/** What a client's Initial packet holds. */
export interface Initial {
  readonly destinationId: Uint8Array;
  readonly sourceId: Uint8Array;
  readonly crypto: { readonly offset: number; readonly bytes: Uint8Array }[];
  /** The client has given up. */
  readonly closes: boolean;
}

interface Keys {
  readonly key: Buffer;
  readonly iv: Buffer;
  readonly headerKey: Buffer;
}

/** HKDF-Expand-Label, for outputs of one block. */
function expand(secret: Buffer, label: string, length: number): Buffer {
  const name = Buffer.from(`tls13 ${label}`);
  const info = Buffer.from([0, length, name.length, ...name, 0, 1]);
  return createHmac("sha256", secret).update(info).digest().subarray(0, length);
}

function keysOf(side: "client" | "server", destinationId: Uint8Array): Keys {
  const secret = expand(createHmac("sha256", SALT).update(destinationId).digest(), `${side} in`, 32);
  return {
    key: expand(secret, "quic key", 16),
    iv: expand(secret, "quic iv", 12),
    headerKey: expand(secret, "quic hp", 16),
  };
}

function xor(target: Uint8Array, mask: Uint8Array): void {
  target.set(target.map((byte, index) => byte ^ (mask[index] as number)));
}

function headerMask(keys: Keys, fromPacketNumber: Uint8Array): Buffer {
  const reader = new Reader(fromPacketNumber);
  reader.bytes(LONGEST_PACKET_NUMBER);
  const mask = createCipheriv("aes-128-ecb", keys.headerKey, null).update(reader.bytes(SAMPLE_LENGTH));
  mask[0] = (mask[0] as number) & 0x0f;
  return mask;
}

function decrypt(keys: Keys, header: Uint8Array, body: Uint8Array): Buffer | undefined {
  const mask = headerMask(keys, body);
  const plainHeader = Buffer.from(header);
  xor(plainHeader.subarray(0, 1), mask);
  const packetNumber = Buffer.from(body.subarray(0, (plainHeader.readUInt8(0) & 3) + 1));
  xor(packetNumber, mask.subarray(1));
  const nonce = Buffer.from(keys.iv);
  xor(nonce.subarray(-packetNumber.length), packetNumber);

  const decipher = createDecipheriv("aes-128-gcm", keys.key, nonce);
  decipher.setAAD(Buffer.concat([plainHeader, packetNumber])).setAuthTag(body.subarray(-TAG_LENGTH));
  try {
    return Buffer.concat([decipher.update(body.subarray(packetNumber.length, -TAG_LENGTH)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** A client that has heard nothing has nothing to acknowledge, so any other frame ends the search. */
function readFrames(payload: Uint8Array, crypto: Initial["crypto"]): { closes: boolean } {
  const reader = new Reader(payload);
  while (reader.left > 0) {
    const type = reader.varint();
    if (type === FrameType.Crypto) crypto.push({ offset: reader.varint(), bytes: reader.bytes(reader.varint()) });
    else if (type !== FrameType.Padding && type !== FrameType.Ping) {
      return { closes: type === FrameType.ConnectionClose };
    }
  }
  return { closes: false };
}

function readPacket(datagram: Uint8Array, reader: Reader): Initial | undefined {
  const start = reader.offset;
  // The bit after the first may be greased.
  if ((reader.uint(1) & 0xb0) !== 0x80 || reader.uint(4) !== VERSION) return undefined;
  const destinationId = reader.bytes(reader.uint(1));
  const sourceId = reader.bytes(reader.uint(1));
  reader.bytes(reader.varint()); // token
  const length = reader.varint();
  const header = datagram.subarray(start, reader.offset);
  const payload = decrypt(keysOf("client", destinationId), header, reader.bytes(length));
  const crypto: Initial["crypto"] = [];
  return payload && { destinationId, sourceId, crypto, ...readFrames(payload, crypto) };
}

/** The genuine Initial packets at the front of a client's datagram. */
export function readInitials(datagram: Uint8Array): Initial[] {
  const reader = new Reader(datagram);
  const initials: Initial[] = [];
  while (reader.left > 0) {
    const initial = unlessTruncated(() => readPacket(datagram, reader));
    if (!initial) break;
    initials.push(initial);
  }
  return initials;
}

/** The server's first and last packet: CONNECTION_CLOSE with a transport error code and a reason. */
export function closingInitial(client: Initial, code: number, reason: Uint8Array): Buffer {
  const keys = keysOf("server", client.destinationId);
  const payload = Buffer.concat([varints(FrameType.ConnectionClose, code, 0, reason.length), reason]);
  const header = Buffer.concat([
    Buffer.from([LONG_INITIAL, 0, 0, 0, VERSION, client.sourceId.length, ...client.sourceId]),
    Buffer.from([client.destinationId.length, ...client.destinationId]),
    // No token, the length, and packet number 0, for which the nonce is the IV itself.
    varints(0, 1 + payload.length + TAG_LENGTH, 0),
  ]);
  const cipher = createCipheriv("aes-128-gcm", keys.key, keys.iv).setAAD(header);
  const packet = Buffer.concat([header, cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
  const mask = headerMask(keys, packet.subarray(header.length - 1));
  xor(packet.subarray(0, 1), mask);
  xor(packet.subarray(header.length - 1, header.length), mask.subarray(1));
  return packet;
}
