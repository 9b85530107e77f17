/** A plain Uint8Array, since a Buffer's `slice` and `toJSON` would surprise a hook. */
export function joinBytes(chunks: readonly Uint8Array[]): Uint8Array {
  const { buffer, byteOffset, length } = Buffer.concat(chunks);
  return new Uint8Array(buffer, byteOffset, length);
}
