// Text and bytes from the wire, made fit to show.

import type { TrackLine } from "@moqtap/recording";

const HIDDEN = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Spells out control characters and the marks that reorder text. */
export function printable(text: string): string {
  return String(text).replace(HIDDEN, (hidden) => `\\u{${hidden.charCodeAt(0).toString(16)}}`);
}

export function hexPairs(hex: string): string[] {
  return hex.match(/../g) ?? [];
}

/** Bytes as UTF-8 or, if they are not that, as ASCII with `\xff` for the rest. */
export function textOfHex(hex: string): string {
  const bytes = Uint8Array.from(hexPairs(hex), (pair) => Number.parseInt(pair, 16));
  try {
    return printable(utf8.decode(bytes));
  } catch {
    const spell = (byte: number): string => (byte < 0x80 ? String.fromCharCode(byte) : `\\x${byte.toString(16)}`);
    return printable(Array.from(bytes, spell).join(""));
  }
}

/** A track's namespace and name, joined by slashes. */
export function trackLabel({ namespace, name, bytes }: TrackLine): string {
  return bytes?.map(textOfHex).join("/") ?? printable([...namespace, ...(name === undefined ? [] : [name])].join("/"));
}
