// What a rule does, and the moments that it can wait for.

import { z } from "zod";
import { atMostOne, checked, exactlyOne, map, optional, options, word } from "./building-blocks.js";
import { side } from "./match.js";
import * as value from "./values.js";

export const phase = word(["arrived", "fired", "forwarded"]);

/** A unit has reached the proxy, has had its rule's effect, or has left the socket. */
export type Phase = z.output<typeof phase>;

const triggerMap = options({
  rule: value.text,
  gate: value.text,
  time: value.duration,
  phase,
  count: value.wholeNumber(1),
  plus: value.duration,
  timeout: value.duration,
});

/** A moment. With no rule, gate or time, it is the start of the session. */
export type Trigger = z.output<typeof triggerMap>;

export const trigger = z.union([
  value.text.transform((rule): Trigger => ({ rule })),
  checked(triggerMap, (given) => {
    if (given.rule === undefined && (given.phase || given.count)) return "phase and count need a rule or mark.";
    return given.plus === undefined
      ? exactlyOne(given, "rule", "gate", "time")
      : atMostOne(given, "rule", "gate", "time");
  }),
]);

const contentKeys = {
  replace: value.bytes,
  replacePayload: value.bytes,
  rewritePayload: value.bytes,
  edit: checked(value.fields, (given) => Object.keys(given).length === 0 && "name a field, such as { groupId: 7 }."),
  slice: map({ bytes: value.positiveSize, gap: value.duration.optional() }),
};

type Bare = { pass?: true; drop?: true; duplicate?: true };
const BARE = ["pass", "drop", "duplicate"] as const;

function oneAction<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<Bare & Partial<z.output<z.ZodObject<Shape>>>, unknown> {
  const names = Object.keys(shape);
  const mends = Object.fromEntries(
    names.map((name) => [name, `${name} has settings. Write it as { ${name}: { ... } }.`]),
  );
  const bare = word(BARE, mends).transform((name): Bare => ({ [name]: true }));
  const single = checked(options(shape), (given) => exactlyOne(given, ...names));
  return z.union([bare, single]) as z.ZodType<Bare & Partial<z.output<z.ZodObject<Shape>>>, unknown>;
}

const then = oneAction(contentKeys).optional();
const letPass = value.flag.optional();
const withCode = options({ code: value.code });

const inject = checked(
  map({ to: side, ...optional({ message: value.messageType, fields: value.fields, hex: value.hex }) }),
  (given) => exactlyOne(given, "message", "hex") ?? atMostOne(given, "fields", "hex"),
);

const openStream = checked(
  map({
    to: side,
    ...optional({ kind: word(["uni", "bidi"]), end: word(["fin", "reset", "open"]), code: value.code }),
    ...optional(value.byteSources),
  }),
  (given) => atMostOne(given, "hex", "text") ?? ("code" in given && given.end !== "reset" && "code needs end: reset."),
);

const delayMap = map({ by: value.duration, then, letPass });

export const action = oneAction({
  ...contentKeys,
  delay: z.union([value.duration.transform((by): z.output<typeof delayMap> => ({ by })), delayMap]),
  hold: map({ until: trigger, then, letPass }),
  reset: withCode,
  reject: withCode,
  stopSending: withCode,
  truncate: map({ bytes: value.size, code: value.code.optional() }),
  finish: map({ bytes: value.size }),
  close: options({ code: value.code, reason: value.text }),
  blackhole: options({ for: value.duration }),
  openAfter: value.duration,
  openWhen: trigger,
  serializeAfter: value.text,
  inject,
  openStream,
  stallStreams: map({ from: side, for: value.duration.optional() }),
  throttle: map({ rate: value.rate, ...optional({ from: side, for: value.duration }) }),
});

/** Has exactly one key, which names the action. */
export type ActionSpec = z.output<typeof action>;
export type ActionName = keyof ActionSpec;

export function nameOf(spec: ActionSpec): ActionName {
  return Object.keys(spec)[0] as ActionName;
}

/** The actions that need no unit. */
export const SESSION_ACTIONS: readonly ActionName[] = [
  "inject",
  "openStream",
  "stallStreams",
  "throttle",
  "close",
  "blackhole",
];
