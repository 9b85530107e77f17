// The little MoQT that the far peers speak, written from the drafts so that it shares nothing with the proxy's codecs.

/** The ALPN or subprotocol, and each SETUP in hex. The client's ends with the value of its MAX_REQUEST_ID. */
export interface Draft {
  readonly protocol: string;
  readonly clientSetup: string;
  readonly serverSetup: string;
}

export const DRAFT_16: Draft = { protocol: "moqt-16", clientSetup: "2000060102", serverSetup: "21000100" };

/** Its control messages, unlike those of later drafts, can be longer than 64 KiB. */
export const DRAFT_08: Draft = {
  protocol: "moq-00",
  clientSetup: "40401001c0000000ff000008010204",
  serverSetup: "404109c0000000ff00000800",
};

export const VARINT_SIZE = 4;
export const SUBGROUP_HEADER_SIZE = 3 + VARINT_SIZE;

export function varint(value: number): Buffer {
  const bytes = Buffer.alloc(VARINT_SIZE);
  bytes.writeUInt32BE(0x8000_0000 + value);
  return bytes;
}

export function readVarint(bytes: Buffer, offset: number): number {
  return bytes.readUInt32BE(offset) - 0x8000_0000;
}

/** Draft 16's header for subgroup 0 of track 1. */
export function subgroupHeader(group: number, withExtensions = false): Buffer {
  return Buffer.concat([Buffer.of(withExtensions ? 0x11 : 0x10, 1), varint(group), Buffer.of(128)]);
}

export function groupOf(header: Buffer): number {
  return readVarint(header, 2);
}

/** The header of the next object, with no extensions. */
export function objectHeader(payloadLength: number): Buffer {
  return Buffer.concat([Buffer.of(0), varint(payloadLength)]);
}
