/** A code as the application sees it. One that is `bare` was on the wire as it stands. */
export interface Code {
  readonly code: bigint;
  readonly bare?: true;
}

/** How an application's error codes appear in RESET_STREAM and STOP_SENDING. */
export interface CodeSpace {
  readonly max: bigint;
  toWire(code: bigint): bigint;
  /** Undefined for a code that only says that the session is ending. */
  fromWire(code: bigint): Code | undefined;
}

/** QUIC's own codes, unchanged. */
export const quicCodes: CodeSpace = {
  max: 2n ** 62n - 1n,
  toWire: (code) => code,
  fromWire: (code) => ({ code }),
};

/** What goes on the wire for `code`. Throws a RangeError unless it can be carried. */
export function wireCode(code: bigint, codes: CodeSpace, bare: boolean | undefined): bigint {
  const { max, toWire } = bare ? quicCodes : codes;
  if (typeof code === "bigint" && code >= 0n && code <= max) return toWire(code);
  throw new RangeError(`error code ${code} is not a bigint from 0 to ${max}`);
}
