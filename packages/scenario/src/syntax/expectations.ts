// What a scenario expects: how often something happens, or one of the few checks that have a word of their own.

import type { Side } from "@moqtap/engine";
import { z } from "zod";
import { type Phase, phase } from "./actions.js";
import { atMostOne, checked, map, options, word } from "./building-blocks.js";
import { repeatedKey, type Selector, selector, selectorKeys, selectorProblem } from "./match.js";
import * as value from "./values.js";

const DEFAULT_PLAYING_WITHIN_MS = 5000;
const DEFAULT_RECEIVED_WITHIN_MS = 2000;

/** A rule or mark reaching a phase. */
export interface Moment {
  readonly rule: string;
  readonly phase?: Phase;
}

export const DELIVERY_FIGURES = ["firstObject", "longestGap", "recovery"] as const;
export type DeliveryFigure = (typeof DELIVERY_FIGURES)[number];

export type Check =
  | { readonly kind: "count" }
  | { readonly kind: "playing"; readonly side: Side | "receiver"; readonly graceMs: number; readonly withinMs: number }
  | { readonly kind: "metric"; readonly metric: string; readonly optional: boolean }
  | {
      readonly kind: "received";
      readonly withinMs: number;
      /** The scenario gave that time, so a later report does not count. */
      readonly isDeadline: boolean;
      readonly optional: boolean;
      readonly strict: boolean;
    }
  | { readonly kind: "delivery"; readonly figure: DeliveryFigure; readonly maxMs: number };

export interface ExpectationSpec<Kind extends Check["kind"] = Check["kind"]> {
  readonly name: string | undefined;
  readonly check: Extract<Check, { kind: Kind }>;
  /** What it is about: one selector, or several whose first matches must come in this order. */
  readonly steps: readonly Selector[];
  /** Of a count, or of a metric's values. */
  readonly min: number;
  readonly max: number;
  readonly anchor: Moment | undefined;
  readonly repeats: boolean;
  readonly windowMs: number | undefined;
  readonly scope: "session" | "run";
}

const moment = z.union([
  value.text.transform((rule): Moment => ({ rule })),
  map({ rule: value.text, phase: phase.optional() }),
]);
const namedOrSelected = z.union([
  value.text.transform((fired): Selector => ({ fired })),
  checked(selector, selectorProblem),
]);

const expectationMap = options({
  ...selectorKeys,
  name: value.name,
  match: selector,
  never: namedOrSelected,
  order: z.array(namedOrSelected).min(2, "needs two or more."),
  keepsPlaying: word(["client", "relay", "receiver"]),
  metric: value.name,
  received: namedOrSelected,
  firstObject: value.duration,
  longestGap: value.duration,
  recovery: value.duration,
  optional: value.flag,
  strict: value.flag,
  atLeast: value.number,
  atMost: value.number,
  exactly: value.number,
  after: moment,
  afterEach: moment,
  within: value.duration,
  for: value.duration,
  scope: value.scope,
});

type Given = z.output<typeof expectationMap>;

const OF_TRACK = ["match", "session", "namespace", "track", "mainTrack"];

/** The keys that go with each word, besides `name`. */
const KEYS_OF_WORD: Readonly<Record<string, readonly string[]>> = {
  keepsPlaying: [...OF_TRACK, "after", "for", "within"],
  metric: ["atLeast", "atMost", "optional", "after", "for"],
  received: ["optional", "strict", "after", "for", "within"],
  firstObject: [...OF_TRACK, "from", "to"],
  longestGap: [...OF_TRACK, "from", "to", "for"],
  recovery: [...OF_TRACK, "from", "to", "after"],
};

function wordProblem(given: Given, word: string, own: Selector): string | undefined {
  const allowed = [word, "name", ...(KEYS_OF_WORD[word] ?? [])];
  const stray = Object.keys({ ...given, ...own }).find((key) => !allowed.includes(key));
  if (stray) return `${stray} does not go with ${word}, which takes ${allowed.slice(1).join(", ")}.`;
  if (word === "metric" && given.atLeast === undefined && given.atMost === undefined)
    return "a metric needs atLeast or atMost.";
  if (given.optional && given.strict) return "it cannot be both optional and strict.";
  if (word === "recovery" && !given.after) return 'recovery needs "after", with the rule to recover from.';
  const { from, to, event, message, role, by, end } = given.received ?? {};
  const isMedia = from !== "client" && to !== "relay" && !(event ?? message ?? role ?? by ?? end);
  return isMedia ? undefined : "received is about objects that go to the client.";
}

function countProblem(given: Given, own: Selector): string | undefined {
  const { never, order } = given;
  const [ownKey] = Object.keys(own);
  const fraction = (["atLeast", "atMost", "exactly"] as const).find(
    (key) => !Number.isSafeInteger(given[key] ?? 0) || (given[key] ?? 0) < 0,
  );
  return (
    (fraction && `${fraction} is a count here, so it must be a whole number.`) ??
    ("strict" in given ? "strict goes with received." : undefined) ??
    ("optional" in given ? "optional goes with metric and received." : undefined) ??
    atMostOne(given, "never", "order", "exactly", "atLeast") ??
    atMostOne(given, "never", "order", "exactly", "atMost") ??
    atMostOne(given, "after", "afterEach") ??
    atMostOne(given, "order", "afterEach") ??
    atMostOne(given, "within", "for") ??
    (never || order ? ownKey && `move ${ownKey} inside "${never ? "never" : "order"}".` : undefined) ??
    (!never && !order && !ownKey ? "says nothing to look for. Add fired, event or a match key." : undefined)
  );
}

function checkOf(given: Given): Check {
  const { keepsPlaying, metric, received, within, optional = false, strict = false } = given;
  const figure = DELIVERY_FIGURES.find((each) => each in given);
  if (keepsPlaying) {
    return {
      kind: "playing",
      side: keepsPlaying,
      graceMs: given.for ?? 0,
      withinMs: within ?? DEFAULT_PLAYING_WITHIN_MS,
    };
  }
  if (metric !== undefined) return { kind: "metric", metric, optional };
  if (received)
    return {
      kind: "received",
      withinMs: within ?? DEFAULT_RECEIVED_WITHIN_MS,
      isDeadline: within !== undefined,
      optional,
      strict,
    };
  return figure ? { kind: "delivery", figure, maxMs: given[figure] as number } : { kind: "count" };
}

export const expectation = expectationMap.transform((given, ctx): ExpectationSpec => {
  const { name, match, never, order, received, atLeast, atMost, exactly, after, afterEach, within, scope } = given;
  const inline = Object.entries(given).filter(([key]) => key in selectorKeys);
  const own: Selector = { ...Object.fromEntries(inline), ...match };
  const check = checkOf(given);
  const kind = Object.keys(KEYS_OF_WORD).find((each) => each in given);
  const max = never ? 0 : (exactly ?? atMost ?? Number.POSITIVE_INFINITY);
  const least = check.kind === "metric" ? Number.NEGATIVE_INFINITY : Number.isFinite(max) ? 0 : 1;
  const min = exactly ?? atLeast ?? least;
  const message =
    repeatedKey(given) ??
    selectorProblem(own) ??
    (kind ? wordProblem(given, kind, own) : countProblem(given, own)) ??
    (min > max ? "atLeast is more than atMost." : undefined);
  if (message) ctx.issues.push({ code: "custom", message, input: given });
  return {
    name,
    check,
    steps: order ?? [never ?? received ?? own],
    min,
    max,
    anchor: after ?? afterEach,
    repeats: afterEach !== undefined,
    windowMs: kind ? given.for : (within ?? given.for),
    scope: scope ?? "run",
  };
});
