/** What `printable` spells out and JSON does not. */
const TERMINAL_CONTROLS = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
}

/** A copy that JSON can hold. It costs much less than a replacer, which V8 must call for every field. */
function plain(value: unknown): unknown {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return toHex(value);
  if (Array.isArray(value)) return value.map(plain);
  return "toJSON" in value && typeof value.toJSON === "function" ? plain(value.toJSON()) : plainFields(value);
}

export function plainFields(value: object): Record<string, unknown> {
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) {
    const field = copy[key];
    if (typeof field === "bigint" || typeof field === "object") copy[key] = plain(field);
  }
  return copy;
}

/** One line of JSON that is safe on a terminal. A bigint is a decimal string, and bytes are hex. */
export function toJson(value: unknown): string {
  return plainToJson(plain(value));
}

/** As `toJson`, for a value that has no bigint or bytes left. */
export function plainToJson(value: unknown): string {
  return JSON.stringify(value).replace(
    TERMINAL_CONTROLS,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
