/** Reads hex with spaces, colons, commas, dashes, brackets, quotes, `0x` or `\x`, in any case. */
export function parseHex(text: string): Uint8Array {
  const bytes = Buffer.alloc(text.length >> 1);
  let length = 0;
  for (const { 0: group, index } of text.matchAll(/[^\s:,;_\-[\](){}"']+/g)) {
    length += bytes.write(digitsOf(group, index + 1), length, "hex");
  }
  return new Uint8Array(bytes.buffer, bytes.byteOffset, length);
}

function digitsOf(group: string, column: number): string {
  const digits = group.replace(/^0x|\\x/gi, "");
  const bad = /[^0-9a-f]/iu.exec(digits)?.[0];
  if (bad !== undefined) {
    throw new SyntaxError(`${JSON.stringify(bad)} in the group at column ${column} is not a hex digit`);
  }
  // In a string literal, what follows two digits is text: "\x03\x04ab" is four bytes, not three.
  if (/.\\x/i.test(group) && group.replace(/\\x[0-9a-f]{2}/gi, "") !== "") {
    throw new SyntaxError(`the group at column ${column} must have two hex digits after each \\x`);
  }
  // "0x5" is plainly one byte. Any other odd group could be short at either end.
  if (/^0x.$/i.test(group)) return `0${digits}`;
  if (digits.length % 2 === 1) {
    throw new SyntaxError(`the group at column ${column} has an odd number of hex digits (${digits.length})`);
  }
  return digits;
}
