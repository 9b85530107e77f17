import type { Code, CodeSpace } from "../codes.js";

/** Error codes of HTTP/3 (RFC 9114), QPACK (RFC 9204) and WebTransport. */
export const H3Code = {
  DatagramError: 0x33n,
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
  VersionFallback: 0x110n,
  QpackDecompressionFailed: 0x200n,
  SessionGone: 0x170d7b68n,
  BufferedStreamRejected: 0x3994bd84n,
  FlowControlError: 0x045d4487n,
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

const FAILURES_OUTSIDE_RANGE: readonly bigint[] = [
  H3Code.DatagramError,
  H3Code.BufferedStreamRejected,
  H3Code.FlowControlError,
  H3Code.AlpnError,
  H3Code.RequirementsNotMet,
];
/** MoQT closes sessions with this code, which is also one that HTTP/3 reserves. */
const RESERVED_BUT_MOQT = 0x401n;

/** Every 31st code is reserved, and may be sent in place of H3_NO_ERROR (RFC 9114, 8.1). */
function isReserved(wire: bigint): boolean {
  return wire >= 0x21n && (wire - 0x21n) % 0x1fn === 0n;
}

/** The application's code inside an HTTP/3 code, if it holds one. */
export function applicationCode(wire: bigint): bigint | undefined {
  if (wire < FIRST_APPLICATION_CODE || wire > LAST_APPLICATION_CODE || isReserved(wire)) return undefined;
  const shifted = wire - FIRST_APPLICATION_CODE;
  return shifted - shifted / 0x1fn;
}

/**
 * What HTTP/3 or WebTransport itself means by a code. Undefined for an application's, mapped or bare. QPACK's codes
 * count as bare: MoQT has the same numbers, and without a dynamic table there is nothing for QPACK to fail on.
 */
export function ownMeaning(wire: bigint): "ordinary" | "failure" | undefined {
  if (wire === H3Code.NoError || wire === H3Code.SessionGone) return "ordinary";
  if (isReserved(wire) && wire !== RESERVED_BUT_MOQT) return "ordinary";
  const inRange = wire > H3Code.NoError && wire <= H3Code.VersionFallback;
  return inRange || FAILURES_OUTSIDE_RANGE.includes(wire) ? "failure" : undefined;
}

/** The application's code if `wire` holds one, and otherwise `wire` itself. */
export function mappedOrBare(wire: bigint): Code {
  const code = applicationCode(wire);
  return code === undefined ? { code: wire, bare: true } : { code };
}

/** WebTransport's 32-bit codes. */
export const webTransportCodes: CodeSpace = {
  max: 2n ** 32n - 1n,
  toWire: (code) => FIRST_APPLICATION_CODE + code + code / 0x1en,
  fromWire: (wire) => (wire === H3Code.SessionGone ? undefined : mappedOrBare(wire)),
};
