// Bytes in the forms that people paste. What could mean two things is refused.

import { isDump, parseDump, whyMayBeDump } from "./dump.js";
import { parseHex } from "./hex.js";
import { LITERAL, parseList, parseLiterals, parsePrinted, withoutComments } from "./source-code.js";

export const MAX_INPUT_LENGTH = 16 * 1024 * 1024;
const MAX_PREFIX_LENGTH = 1024;
/** A word that no spelling of bytes has. */
const WORD = /(?<![\w\\])(?![\da-f]+\b)[a-z]\w{2}/i;
/** The end of a label such as "received: " or "hex=", or the bracket that opens a list. */
const PREFIX_END = /:\s+|=\s*|(?=[[({])/g;
const TWO_BYTES = /^\W*(?:0x)?[\da-f]{2}[\s,]+(?:0x)?[\da-f]{2}[\s,]/i;
const TIME = /^\W*(?:\d{4}-\d\d-\d\d\s)?(\d\d:\d\d:\d\d)\]?:?\s+\w/;

export interface Pasted {
  readonly bytes: Uint8Array;
  /** What stood before the bytes, such as a log's time and message. */
  readonly skipped?: string;
}

/** The length of a log's prefix or a variable's declaration: up to the first label's end after the last word. */
function prefixLength(text: string): number {
  const [head = ""] = /^\s*.*/.exec(text.slice(0, MAX_PREFIX_LENGTH)) ?? [];
  if (!WORD.test(head)) return 0;
  const ends = [...head.matchAll(PREFIX_END)].map(({ 0: found, index }) => index + found.length);
  const isBytes = (rest: string): boolean => !/[g-wyz=.]|:\s|\][^\])};,]*\w/i.test(rest);
  const end = ends.find((each) => isBytes(head.slice(each)));
  if (end === undefined || TWO_BYTES.test(head)) {
    throw new SyntaxError('there is text among the bytes. Leave it out, or put it first and end it with ": "');
  }
  const [prefix, rest] = [head.slice(0, end), head.slice(end)];
  const isLabel = /(?:len|length|size|count|id|type)\W*$/i.test(prefix);
  const [, first] =
    /^[[(](\d+)[\])][\s:]*[^\s:;]/.exec(rest) ??
    (isLabel ? /^(\d+)(?:[\s,;]|$)/.exec(rest) : prefix.endsWith("=") ? /^(\d+)[\s,]+\S/.exec(rest) : null) ??
    [];
  if (first) {
    throw new SyntaxError(`${first} could be the first byte, or belong to the text before it. Paste the bytes alone`);
  }
  return end;
}

/** Throws a SyntaxError that says what cannot be read, or why it could mean two things. */
export function parsePasted(given: string): Pasted {
  if (given.length > MAX_INPUT_LENGTH) throw new SyntaxError(`an input may have up to ${MAX_INPUT_LENGTH} characters`);
  const [first = "", second = ""] = given.trimStart().split(/[\r\n]+/, 2);
  if (isDump([first, second])) return { bytes: parseDump(given.trim().split(/[\r\n]+/)) };
  const literal = withoutComments(first).search(LITERAL);
  if (literal >= 0)
    return { bytes: parseLiterals(given.trimStart().slice(literal)), skipped: first.slice(0, literal).trim() };

  const whole = withoutComments(given);
  const printed = parsePrinted(whole);
  if (printed) return printed;
  const start = prefixLength(whole);
  const text = " ".repeat(start) + whole.slice(start);
  const [line = ""] = text.trimStart().split("\n", 1);
  const [, time] = TIME.exec(line) ?? [];
  if (time)
    throw new SyntaxError(`${time} could be a time, or bytes. Paste the bytes alone, with one kind of separator`);
  const doubt = whyMayBeDump(line);
  if (doubt) throw new SyntaxError(doubt);
  return { bytes: parseList(text) ?? parseHex(text), skipped: whole.slice(0, start).trim() };
}
