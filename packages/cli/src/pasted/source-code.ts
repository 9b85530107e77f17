// Bytes as programs write them: a bytes literal of Python or Rust, and a list of numbers.

/** Where a bytes literal starts. */
export const LITERAL = /(?<![\w\\"'])b(["'])/;

const ESCAPES: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  "\\": "\\",
  "'": "'",
  '"': '"',
  "\n": "",
};

function unescaped(sequence: string, code: string): string {
  const value = /^x../.test(code) ? Number.parseInt(code.slice(1), 16) : Number.parseInt(code, 8);
  const text = value <= 0xff ? String.fromCharCode(value) : ESCAPES[code];
  if (text === undefined) throw new SyntaxError(`${sequence} is no escape of a bytes literal`);
  return text;
}

/** `text` starts with a literal. Those that follow it at once are joined to it. */
export function parseLiterals(text: string): Uint8Array {
  const pieces: string[] = [];
  const opening = /\s*b(["'])/y;
  let end = 0;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    for (end = opening.lastIndex; text[end] !== found[1]; end += text[end] === "\\" ? 2 : 1) {
      if (end >= text.length) throw new SyntaxError("the bytes literal has no closing quote");
    }
    pieces.push(text.slice(opening.lastIndex, end++));
    opening.lastIndex = end;
  }
  if (!/^[\s),;]*(?:(?:#|\/\/).*\s*)?$/.test(text.slice(end)))
    throw new SyntaxError("text follows the bytes literal. Leave it out");
  const written = pieces.join("");
  if (/[\u0080-\uffff]/.test(written)) throw new SyntaxError("a bytes literal holds only ASCII and escapes");
  return new Uint8Array(Buffer.from(written.replace(/\\(x[\da-fA-F]{2}|[0-7]{1,3}|.)/gs, unescaped), "latin1"));
}

/** Spaces take their place, so that columns stay as they were. */
export function withoutComments(text: string): string {
  return text.replace(/\/\/.*|(?<!\S)#(?:\s.*|$)|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/gm, (comment) =>
    comment.startsWith("/*") && !comment.endsWith("*/") ? comment : " ".repeat(comment.length),
  );
}

/** Reads numbers between commas. Undefined for anything else, and for pairs of digits, which are always hex. */
export function parseList(text: string): Uint8Array | undefined {
  if (!text.includes(",")) return undefined;
  const values: { decimal: number[]; hex: number[] } = { decimal: [], hex: [] };
  const seen = { prefix: false, odd: false, onlyHex: false, onlyDecimal: false, either: "" };
  for (const [piece] of text.matchAll(/[^,[\](){};]+/g)) {
    const item = piece.trim();
    if (item === "") continue;
    if (!/^(?:(?:0x)?[\da-f]{1,2}|1\d\d|2[0-4]\d|25[0-5])$/i.test(item)) return undefined;
    if (/^0x/i.test(item)) seen.prefix = true;
    else if (/[a-f]|^0./i.test(item)) seen.onlyHex = true;
    else if (item.length === 2) seen.either ||= item;
    else if (item.length === 3) seen.onlyDecimal = true;
    seen.odd ||= item.length === 1;
    values.decimal.push(Number(item));
    values.hex.push(Number.parseInt(item, 16));
  }
  if (seen.onlyDecimal) return seen.onlyHex ? undefined : Uint8Array.from(values.decimal);
  if (seen.either && !seen.onlyHex && (seen.odd || seen.prefix)) {
    throw new SyntaxError(`${seen.either} could be decimal or hex. Write each byte of the list in hex, with 0x`);
  }
  return Uint8Array.from(values.hex);
}
