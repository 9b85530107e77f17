// Bytes as programs write them: a bytes literal of Python or Rust, a list of numbers, and what Node prints.

import { parseHex } from "./hex.js";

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

/** Node prints a Buffer in hex, and a Uint8Array in decimal. Undefined for anything else. */
export function parsePrinted(text: string): { bytes: Uint8Array; skipped: string } | undefined {
  const found = /<Buffer\b|\bUint8Array\((\d+)\) \[/.exec(text);
  if (!found) return undefined;
  const [opening, length] = found;
  const rest = text.slice(found.index + opening.length).trimEnd();
  if (rest.includes("...")) throw new SyntaxError('Node has left some bytes out. Print them with toString("hex")');
  const end = rest.search(/[>\]]/);
  if (end < 0 || end < rest.length - 1) throw new SyntaxError(`paste one ${opening}, up to its closing bracket`);
  const [inside, skipped] = [rest.slice(0, end), text.slice(0, found.index).trim()];
  if (length === undefined) return { bytes: parseHex(inside), skipped };
  const items = inside.trim() === "" ? [] : inside.split(",");
  if (items.length !== Number(length) || !items.every((item) => /^\s*\d{1,3}\s*$/.test(item) && Number(item) < 256)) {
    throw new SyntaxError(`the list does not hold the ${length} bytes that it says`);
  }
  return { bytes: Uint8Array.from(items, Number), skipped };
}

/** Reads numbers between commas. Undefined for anything else, and for pairs of digits, which are always hex. */
export function parseList(given: string): Uint8Array | undefined {
  // Go leaves the commas out.
  const isGo = /^\s*\[[\d ]+\]\s*$/.test(given) && /\b\d{3}\b/.test(given);
  const text = isGo ? given.trim().replaceAll(" ", ",") : given;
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
