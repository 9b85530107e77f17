import type { CodeSpace } from "../codes.js";

/** Error codes of HTTP/3 (RFC 9114), QPACK (RFC 9204) and WebTransport. */
export const H3Code = {
  NoError: 0x100n,
  StreamCreationError: 0x103n,
  ClosedCriticalStream: 0x104n,
  FrameUnexpected: 0x105n,
  FrameError: 0x106n,
  ExcessiveLoad: 0x107n,
  SettingsError: 0x109n,
  MissingSettings: 0x10an,
  RequestRejected: 0x10bn,
  MessageError: 0x10en,
  QpackDecompressionFailed: 0x200n,
  SessionGone: 0x170d7b68n,
  AlpnError: 0x0817b3ddn,
  RequirementsNotMet: 0x212c0d48n,
} as const;

/** The peer broke a rule or a limit. It ends the connection with `code`. */
export class H3Error extends Error {
  constructor(
    readonly code: bigint,
    message: string,
  ) {
    super(message);
  }
}

const FIRST_APPLICATION_CODE = 0x52e4a40fa8dbn;
const LAST_APPLICATION_CODE = 0x52e5ac983162n;

/** The application's code inside an HTTP/3 code, if it holds one. Every 31st code is reserved for greasing. */
export function applicationCode(wire: bigint): bigint | undefined {
  if (wire < FIRST_APPLICATION_CODE || wire > LAST_APPLICATION_CODE || (wire - 0x21n) % 0x1fn === 0n) return undefined;
  const shifted = wire - FIRST_APPLICATION_CODE;
  return shifted - shifted / 0x1fn;
}

/** WebTransport's 32-bit codes. A reset that carries none reads as 0. */
export const webTransportCodes: CodeSpace = {
  max: 2n ** 32n - 1n,
  toWire: (code) => FIRST_APPLICATION_CODE + code + code / 0x1en,
  fromWire: (wire) => (wire === H3Code.SessionGone ? undefined : (applicationCode(wire) ?? 0n)),
};
