// The few shapes that the syntax is made of. Each says what is wrong, and how to mend it, in the user's terms.

import { closest } from "fastest-levenshtein";
import { z } from "zod";

/** A value that cannot be read. Its message is shown to the user. */
export class BadValue extends Error {}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);
}

/** Keys that mean nothing to moqtap, and are allowed in every map. */
export function isFreeKey(key: string): boolean {
  return key === "description" || key === "$schema" || key.startsWith("x-");
}

/** A sentence that offers the known name nearest to `given`. */
export function suggest(given: string, known: readonly string[]): string {
  if (known.length === 0) return "There are none.";
  const folded = known.map((name) => name.toLowerCase());
  return `Did you mean "${known[folded.indexOf(closest(given.slice(0, 64).toLowerCase(), folded))]}"?`;
}

/** A single value, read from its text, so that quoting it changes nothing. */
export function scalar<T>(wanted: string, read: (text: string) => T, json: object = {}): z.ZodType<T, unknown> {
  return z
    .unknown()
    .transform((input, ctx): T => {
      if (input === undefined || typeof input === "object" || typeof input === "function") {
        ctx.issues.push({ code: "invalid_type", expected: wanted, input });
        return z.NEVER;
      }
      try {
        if (typeof input === "number" && Number.isInteger(input) && !Number.isSafeInteger(input)) {
          throw new BadValue("a JavaScript number this large has lost digits. Write it as a bigint or a string.");
        }
        return read(String(input));
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        ctx.issues.push({ code: "custom", message: error.message, input });
        return z.NEVER;
      }
    })
    .meta({ description: wanted, type: ["string", "number", "boolean"], ...json });
}

/** Makes `stream_open`, `Stream-Open` and `streamOpen` equal. */
export function fold(name: string): string {
  return name.replace(/[-_\s]/g, "").toLowerCase();
}

/** One of `words`, in any case. `mends` has the messages for some likely mistakes. */
export function word<const Word extends string>(
  words: readonly Word[],
  mends: Readonly<Record<string, string>> = {},
): z.ZodType<Word, unknown> {
  const read = (text: string): Word => {
    const found = words.find((candidate) => fold(candidate) === fold(text));
    if (found !== undefined) return found;
    if (Object.hasOwn(mends, text)) throw new BadValue(mends[text]);
    throw new BadValue(`"${text}" is not known here. ${suggest(text, words)} The choices are ${words.join(", ")}.`);
  };
  const spellings = words.flatMap((each) => [each, each.toLowerCase(), each.toUpperCase().replaceAll("-", "_")]);
  const anyOf = [{ enum: words }, { pattern: `^(${[...new Set(spellings)].join("|")})$|\\$\\{`, type: "string" }];
  return scalar(`one of ${words.join(", ")}`, read, { anyOf });
}

/** A map with these keys and no others. */
export function map<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>, unknown> {
  const known = Object.keys(shape);
  return z.preprocess((input, ctx) => {
    if (!isMap(input)) return input;
    const entries = Object.entries(input).filter(([key, value]) => value !== undefined && !isFreeKey(key));
    for (const [key] of entries.filter(([name]) => !known.includes(name))) {
      const message = `unknown key "${key}". ${suggest(key, known)}`;
      ctx.issues.push({ code: "custom", message, input, path: [key], params: { atKey: true } });
    }
    return Object.fromEntries(entries);
  }, z.strictObject(shape));
}

/** As `map`, with every key optional. */
export function options<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<Partial<z.output<z.ZodObject<Shape>>>, unknown> {
  return map(optional(shape)) as z.ZodType<Partial<z.output<z.ZodObject<Shape>>>, unknown>;
}

export function optional<Shape extends z.ZodRawShape>(
  shape: Shape,
): { [Key in keyof Shape]: z.ZodOptional<Shape[Key]> } {
  return z.object(shape).partial().shape as { [Key in keyof Shape]: z.ZodOptional<Shape[Key]> };
}

/** One item, or a list of at least one. */
export function oneOrMore<T>(item: z.ZodType<T, unknown>): z.ZodType<T[], unknown> {
  return z.union([z.array(item).min(1, "an empty list would never match."), item.transform((one) => [one])]);
}

/** Adds a check of the whole value, which returns what is wrong with it, if anything. */
export function checked<T>(
  schema: z.ZodType<T, unknown>,
  problem: (value: T) => string | undefined | false,
): z.ZodType<T, unknown> {
  return schema.transform((value, ctx) => {
    const message = problem(value);
    if (message) ctx.issues.push({ code: "custom", message, input: value });
    return value;
  });
}

/** What is wrong if `value` has more than one of `keys`. */
export function atMostOne(value: object, ...keys: string[]): string | undefined {
  const given = keys.filter((key) => key in value);
  return given.length > 1 ? `${given.join(" and ")} cannot go together. Keep one.` : undefined;
}

/** What is wrong unless `value` has exactly one of `keys`. */
export function exactlyOne(value: object, ...keys: string[]): string | undefined {
  return keys.some((key) => key in value) ? atMostOne(value, ...keys) : `needs one of ${keys.join(", ")}.`;
}
