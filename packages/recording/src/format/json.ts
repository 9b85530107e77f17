/** What `printable` spells out and JSON does not. */
const TERMINAL_CONTROLS = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
}

// Reads the holder's own value, since a Buffer has been through its `toJSON` by now.
function plain(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const own = this[key];
  if (typeof own === "bigint") return own.toString();
  return own instanceof Uint8Array ? toHex(own) : value;
}

/** One line of JSON that is safe on a terminal. A bigint is a decimal string, and bytes are hex. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, plain).replace(
    TERMINAL_CONTROLS,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
