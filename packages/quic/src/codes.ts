/** How an application's error codes appear in RESET_STREAM and STOP_SENDING. */
export interface CodeSpace {
  readonly max: bigint;
  toWire(code: bigint): bigint;
  /** Undefined for a code that only says that the session is ending. */
  fromWire(code: bigint): bigint | undefined;
}

/** QUIC's own codes, unchanged. */
export const quicCodes: CodeSpace = {
  max: 2n ** 62n - 1n,
  toWire: (code) => code,
  fromWire: (code) => code,
};

/** Throws a RangeError unless `code` can be carried. */
export function checkCode(code: bigint, codes: CodeSpace): void {
  if (typeof code !== "bigint" || code < 0n || code > codes.max) {
    throw new RangeError(`error code ${code} is not a bigint from 0 to ${codes.max}`);
  }
}
