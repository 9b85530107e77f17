// Numbers, units, ranges and bytes. A value that could mean two things is refused.

import type { DraftId } from "@moqtap/capability";
import { DRAFT_FORMS, draftNamed } from "@moqtap/capability/internal";
import { z } from "zod";
import { BadValue, checked, exactlyOne, oneOrMore, options, scalar, word } from "./building-blocks.js";

/** Both ends are included, and either may be open. */
export interface Range {
  readonly min?: bigint | number;
  readonly max?: bigint | number;
}

/** A number, or a name that the session's draft resolves. */
export type Code = bigint | string;

const MAX_ID = 2n ** 64n - 1n;
const INTEGER = /^(\d+|0x[\da-f]+)$/i;
const QUANTITY = /^((?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)(\D*)$/i;

const MS_PER: Readonly<Record<string, number>> = {
  us: 0.001,
  µs: 0.001,
  ms: 1,
  s: 1000,
  sec: 1000,
  min: 60_000,
  h: 3_600_000,
};
const PREFIXES: Readonly<Record<string, number>> = {
  "": 1,
  k: 1e3,
  m: 1e6,
  g: 1e9,
  ki: 2 ** 10,
  mi: 2 ** 20,
  gi: 2 ** 30,
};

function quantity(text: string): { digits: string; amount: number; unit: string } | undefined {
  const [, digits, unit = ""] = QUANTITY.exec(text.trim()) ?? [];
  return digits !== undefined && Number.isFinite(Number(digits))
    ? { digits, amount: Number(digits), unit: unit.trim() }
    : undefined;
}

/** Without the binary rounding that would make 0.07s differ from 70ms. */
function times(amount: number, factor: number): number {
  return Number((amount * factor).toPrecision(15));
}

export function readId(given: string): bigint {
  const text = given.trim().replace(/\.0+$/, "");
  if (!INTEGER.test(text)) throw new BadValue(`"${text}" is not a whole number. Write it as 42 or 0x2a.`);
  const value = BigInt(text);
  if (value > MAX_ID) throw new BadValue(`${text} is more than 2^64-1, the most that any draft carries.`);
  return value;
}

export function readDuration(text: string): number {
  const { digits = "80", amount, unit } = quantity(text) ?? {};
  if (amount === 0 && unit === "") return 0;
  const name = unit?.toLowerCase() ?? "";
  if (amount !== undefined && Object.hasOwn(MS_PER, name)) return times(amount, MS_PER[name] as number);
  const fault = unit === "" ? "has no unit" : "is not a duration";
  throw new BadValue(`"${text}" ${fault}. Write ${digits}ms or ${digits}s; the units are us, ms, s, min and h.`);
}

function readRate(text: string): number {
  const { digits = "2", amount = 0, unit } = quantity(text) ?? {};
  const [, prefix = "", rest = ""] = /^([kmg]i?)?(.*)$/i.exec(unit ?? "") ?? [];
  const isBits = /^bits?(\/s)?$/i.test(rest) || rest === "bps" || rest === "b/s";
  const isBytes = /^bytes?\/s$/i.test(rest) || rest === "B/s";
  if (!isBits && !isBytes) {
    const fault = unit === "" ? "has no unit" : "is not a clear rate";
    throw new BadValue(`"${text}" ${fault}. Write ${digits}Mbit or ${digits}kbit for bits, ${digits}MB/s for bytes.`);
  }
  const bitsPerSecond = times(amount, (PREFIXES[prefix.toLowerCase()] as number) * (isBytes ? 8 : 1));
  if (bitsPerSecond < 1) throw new BadValue("a rate must be at least 1bit. To stop traffic, use blackhole.");
  return bitsPerSecond;
}

function readSize(text: string): number {
  const { amount = Number.NaN, unit = "" } = quantity(text) ?? {};
  const [found, prefix = ""] = /^([kKMG]i?)?(?:B|bytes?)$/.exec(unit) ?? [];
  const scaled = found ? times(amount, PREFIXES[prefix.toLowerCase()] as number) : Number.NaN;
  const size = INTEGER.test(text.trim()) ? Number(text) : scaled;
  if (Number.isSafeInteger(size)) return size;
  throw new BadValue(`"${text}" is not a whole number of bytes. Write 1200, 500kB or 64KiB.`);
}

function readProbability(text: string): number {
  const { digits, amount = Number.NaN, unit } = quantity(text) ?? {};
  const share = unit === "%" ? times(amount, 0.01) : unit === "" ? amount : Number.NaN;
  if (share <= 1) return share;
  const percent = amount <= 100 ? digits : 50;
  throw new BadValue(
    `"${text}" is not a probability. Write a number from 0 to 1, or a percentage such as ${percent}%.`,
  );
}

export function readRange(text: string, readEnd: (text: string) => bigint | number): Range {
  const ends = text.split("..").map((end) => end.trim());
  if (/^\d+\s*-\s*\d+$/.test(text) || text.includes("...") || ends.length > 2 || ends.join("") === "") {
    throw new BadValue(`"${text}" is not a value or a range. Write a range as 3..5, 8.. or ..5.`);
  }
  const [min, max] = [ends[0], ends.at(-1)].map((end) => (end ? readEnd(end) : undefined));
  if (min !== undefined && max !== undefined && min > max) {
    throw new BadValue(`the range ${text} is empty. Write ${ends[1]}..${ends[0]}.`);
  }
  return { min, max };
}

export function readHex(text: string): Uint8Array {
  const digits = text.replace(/\b0x|[\s:]/gi, "");
  if (!/^[\da-f]*$/i.test(digits) || digits.length % 2 === 1) {
    throw new BadValue("must be pairs of hex digits, such as 00ff.");
  }
  return new Uint8Array(Buffer.from(digits, "hex"));
}

/** A message type or code name as the drafts spell it. */
function constantName(text: string): string {
  return text
    .trim()
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[-\s]/g, "_")
    .toUpperCase();
}

export function wholeNumber(least: number): z.ZodType<number, unknown> {
  return scalar(`a whole number of at least ${least}`, (text) => {
    const value = Number(readId(text));
    if (value < least || !Number.isSafeInteger(value)) throw new BadValue(`must be from ${least} to 2^53-1.`);
    return value;
  });
}

/** Drafts that have names belong to a `family`, and are compared by the numbers in their names. */
export interface DraftRange extends Range {
  readonly family?: string;
}

/** Splits "name-05" into its family and number. A plain number has no family. */
export function splitDraft(draft: DraftId): { family: string | undefined; number: number } {
  const [, family, digits] = /^(?:(.*)-)?(\d+)$/.exec(String(draft)) ?? [];
  return { family, number: Number(digits) };
}

function readDraftRange(text: string): DraftRange {
  const families = new Set<string | undefined>();
  const range = readRange(text, (end) => {
    const draft = draftNamed(end);
    if (draft === undefined && /^(?!draft-)[a-z]/i.test(end))
      throw new BadValue(`"${end}" is not a draft. Write ${DRAFT_FORMS}.`);
    const { family, number } = splitDraft(draft ?? String(readId(end.replace(/^draft-/i, ""))));
    if (families.add(family).size > 1)
      throw new BadValue(`the range ${text} joins two protocols. Write a list of two ranges.`);
    return BigInt(number);
  });
  const [family] = families;
  return family === undefined ? range : { ...range, family };
}

export function ranges(wanted: string, readEnd: (text: string) => bigint | number): z.ZodType<Range[], unknown> {
  return oneOrMore(scalar(wanted, (text) => readRange(text, readEnd)));
}

const NEEDS_UNIT = { anyOf: [{ type: "string", pattern: "[a-zA-Z]" }, { enum: [0, "0"] }] };

export const text = scalar("text", (given) => given);
export const name = checked(text, (given) => given.trim() === "" && "a name cannot be empty.");
export const scope = word(["session", "run"]);
export const number = scalar("a number", (given) => {
  if (given.trim() === "" || !Number.isFinite(Number(given))) throw new BadValue(`"${given}" is not a number.`);
  return Number(given);
});
export const id = scalar("a whole number", readId);
export const duration = scalar("a duration, such as 80ms or 2s", readDuration, NEEDS_UNIT);
export const rate = scalar("a rate, such as 2Mbit or 250kB/s", readRate, NEEDS_UNIT);
export const size = scalar("a number of bytes, such as 1200 or 64KiB", readSize);
export const positiveSize = checked(size, (value) => value < 1 && "must be at least 1 byte.");
export const probability = scalar("a probability, such as 0.5 or 50%", readProbability);
export const draftRanges = oneOrMore(scalar("a draft, or a range such as 14..20", readDraftRange));
export const idRanges = ranges("a number, or a range such as 3..5", readId);
export const sizeRanges = ranges("a number of bytes, or a range such as 100kB..", readSize);
export const messageType = scalar("a message type, such as SUBSCRIBE_OK", constantName);

/** A share of packets, where people write 1 for one in a hundred as readily as for all. */
export const share = scalar("a share, such as 0.01 or 1%", (given) => {
  if (Number(given) === 1) throw new BadValue(`"${given}" could mean two things. Write 1% or 100%.`);
  return readProbability(given);
});

export const flag = scalar("true or false", (given) => {
  if (!/^(true|false)$/i.test(given)) throw new BadValue(`"${given}" must be true or false.`);
  return given.toLowerCase() === "true";
});

export const code = scalar<Code>("a code, as a number or a name", (given) =>
  /^\s*[a-z]/i.test(given) ? constantName(given) : readId(given),
);

export const hex = scalar("hex digits", readHex);

/** The loader has already put each file's content in its place. */
const file = scalar<Uint8Array>("a path, relative to the scenario", () => {
  throw new BadValue("a file cannot be read here. Use hex or text.");
});

export const byteSources = { hex, text, file };

export function bytesOf(source: { hex?: Uint8Array; text?: string }): Uint8Array {
  return source.hex ?? new TextEncoder().encode(source.text);
}

export const bytes = checked(options(byteSources), (given) => exactlyOne(given, "hex", "text", "file")).transform(
  bytesOf,
);

/** Fields of a message, which only the session's draft can judge. */
export const fields = z.record(z.string(), z.unknown());
