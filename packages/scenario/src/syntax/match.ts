// The keys that pick out a unit or an event.

import { MESSAGE_ROLES } from "@moqtap/wire/internal";
import { z } from "zod";
import { atMostOne, BadValue, checked, exactlyOne, oneOrMore, options, scalar, word } from "./building-blocks.js";
import { SELECTABLE_EVENTS } from "./event-fields.js";
import * as value from "./values.js";

/** Where a rule takes a decision. */
export const SITES = ["control", "stream-open", "stream-header", "object", "datagram", "stream-end"] as const;
export type Site = (typeof SITES)[number];

/** Exact bytes, or a glob in which `*` is any run of characters and `?` is any one. */
export type Pattern = Uint8Array | { readonly glob: string };

export const side = word(["client", "relay"]);
export const site = word(SITES);

const spelledOut = checked(options({ glob: value.text, hex: value.hex }), (given) => exactlyOne(given, "glob", "hex"));

const pattern = z.union([
  value.text.transform((text): Pattern => value.bytesOf({ text })),
  spelledOut.transform(({ glob = "", hex }): Pattern => hex ?? { glob }),
]);

const notAList = scalar<Pattern[]>(
  "a list",
  (text) => {
    const whole = text.includes("/") ? `, or [${JSON.stringify(text)}] if that is one part` : "";
    throw new BadValue(`a namespace is a list. Write ${JSON.stringify(text.split("/"))}${whole}.`);
  },
  { type: "string", pattern: "\\$\\{" },
);

const session = scalar<value.Range | string>("a session's number or name", (text) => {
  if (!/^[\d.]/.test(text)) return text;
  const range = value.readRange(text, value.readId);
  if (range.max === 0n) throw new BadValue("sessions count from 1.");
  return range;
});

/** The keys that shaping classes share with rules. */
export const objectKeys = {
  from: side,
  namespace: z.union([z.array(pattern), notAList]),
  track: oneOrMore(pattern),
  alias: value.idRanges,
  group: value.idRanges,
  subgroup: value.idRanges,
  object: value.idRanges,
  priority: value.idRanges,
  size: value.sizeRanges,
};

const matchKeys = {
  ...objectKeys,
  session: oneOrMore(session),
  stream: oneOrMore(word(["subgroup", "fetch", "request", "control"])),
  groupIndex: value.idRanges,
  liveIndex: value.idRanges,
  mainTrack: value.flag,
  message: oneOrMore(value.messageType),
  role: oneOrMore(word(MESSAGE_ROLES)),
  fields: value.fields,
  time: checked(
    value.ranges("a range of time, such as 2s..5s", value.readDuration),
    (spans) => spans.some(({ min, max }) => min === max) && "an instant would never match. Write 2s..5s or 2s.. .",
  ),
  end: oneOrMore(word(["fin", "reset", "stopped", "cancelled"])),
  code: oneOrMore(value.code),
};

export const selectorKeys = {
  ...matchKeys,
  on: site,
  to: side,
  event: oneOrMore(word(SELECTABLE_EVENTS)),
  by: oneOrMore(word(["client", "relay", "proxy"])),
  fired: value.text,
};

/** `after` names a rule or mark that must have fired, in any session. */
export const match = options({ ...matchKeys, after: value.text });
export const selector = options(selectorKeys);

export type Selector = z.output<typeof selector>;

export function selectorProblem(given: Selector): string | undefined {
  return atMostOne(given, "from", "to") ?? atMostOne(given, "fired", "on", "event") ?? atMostOne(given, "fired", "to");
}

export function repeatedKey({ match = {}, ...beside }: { readonly match?: Selector }): string | undefined {
  const key = Object.keys(match).find((each) => each in beside);
  return key && `${key} is both inside match and beside it. Keep one.`;
}
