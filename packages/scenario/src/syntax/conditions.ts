// What holds for the whole run: shaping, the packet network, and each leg's transport settings.

import type { ClassConfig, Matcher, Shaping, Track } from "@moqtap/engine";
import { z } from "zod";
import { BadValue, checked, map, optional, options, scalar, suggest, word } from "./building-blocks.js";
import { objectKeys, side } from "./match.js";
import { namespaceMatches, trackMatches } from "./patterns.js";
import * as value from "./values.js";

/** The name of the bucket that a top-level `rate` makes, and of the class that takes what no other does. */
const DEFAULT = "default";

const bucketOptions = { burst: value.positiveSize, scope: word(["session", "shared"]) };

const classMatch = options({
  ...objectKeys,
  stream: word(["subgroup", "fetch", "datagram"]),
  every: value.wholeNumber(1),
}).transform(
  ({ from, stream, alias, group, subgroup, object, priority, size, every, namespace, track }): Matcher => ({
    from,
    kind: stream,
    trackAlias: alias,
    groupId: group,
    subgroupId: subgroup,
    objectId: object,
    priority,
    size,
    everyNth: every,
    namespace: namespace && ((candidate: Track): boolean => namespaceMatches(namespace, candidate)),
    trackName: track && ((candidate: Track): boolean => trackMatches(track, candidate)),
  }),
);

const shapingMap = options({
  rate: value.rate,
  ...bucketOptions,
  buckets: z.array(map({ name: value.text, rate: value.rate, ...optional(bucketOptions) })),
  classes: z.array(
    map({
      name: value.text,
      ...optional({
        match: classMatch,
        bucket: value.text,
        priority: value.wholeNumber(0),
        weight: value.wholeNumber(1),
      }),
    }),
  ),
  discipline: word(["fifo", "priority", "weighted"]),
  queue: options({
    maxBytes: value.positiveSize,
    maxObjects: value.wholeNumber(1),
    overflow: word(["block", "drop-tail", "reset"]),
    maxAge: value.duration,
    expiry: word(["deliver", "reset"]),
    resetCode: value.id,
  }),
});

function shapingProblem(given: z.output<typeof shapingMap>): string | undefined {
  const { rate, buckets = [], classes = [], discipline, queue } = given;
  if (rate === undefined && (given.burst || given.scope)) return "burst and scope need a rate beside them.";
  if (rate === undefined && buckets.length === 0) return "needs a rate, or buckets and classes.";
  for (const items of [buckets, classes]) {
    const names = [...items.map(({ name }) => name), ...(rate === undefined ? [] : [DEFAULT])];
    const taken = new Set<string>();
    const repeated = names.find((name) => taken.has(name) || !taken.add(name));
    if (repeated !== undefined) return `the name "${repeated}" is taken. Choose another.`;
  }
  const known = buckets.map(({ name }) => name);
  const [declared, used] = [new Set(known), new Set(classes.map(({ bucket }) => bucket))];
  const stray = classes.find(({ bucket }) => bucket !== undefined && !declared.has(bucket))?.bucket;
  if (stray !== undefined) return `no bucket is named "${stray}". ${suggest(stray, known)}`;
  const unused = known.find((name) => !used.has(name));
  if (unused !== undefined) return `the bucket "${unused}" limits nothing. Give a class "bucket: ${unused}".`;
  if (discipline !== "priority" && classes.some((each) => "priority" in each)) {
    return 'a class\'s priority counts only under "discipline: priority". Add that.';
  }
  if (discipline !== "weighted" && classes.some((each) => "weight" in each)) {
    return 'a class\'s weight counts only under "discipline: weighted". Add that.';
  }
  return queue?.expiry && queue.maxAge === undefined ? "the queue's expiry needs a maxAge." : undefined;
}

export const shaping = checked(shapingMap, shapingProblem).transform((given): Shaping => {
  const { rate, burst, scope, buckets = [], classes = [], discipline, queue: { maxAge, ...queue } = {} } = given;
  const allBuckets = rate === undefined ? buckets : [...buckets, { name: DEFAULT, rate, burst, scope }];
  const allClasses: ClassConfig[] =
    rate === undefined ? classes : [...classes, { name: DEFAULT }].map((each) => ({ bucket: DEFAULT, ...each }));
  return {
    buckets: allBuckets.map((each) => ({
      name: each.name,
      bitsPerSecond: each.rate,
      burstBytes: each.burst,
      scope: each.scope,
    })),
    classes: allClasses,
    discipline,
    queue: { ...queue, maxAgeMs: maxAge },
  };
});

const preset = word(["3g", "lte", "wifi", "satellite", "bufferbloat"]);

const meanLength = scalar("a number of packets", (text) => {
  if (!(Number(text) >= 1 && Number.isFinite(Number(text)))) throw new BadValue("must be a number of at least 1.");
  return Number(text);
});

const burstLoss = checked(map({ probability: value.share, meanLength }), (given) => {
  const most = given.meanLength / (given.meanLength + 1);
  return given.probability > most && `runs of that length can lose ${most} at most. Raise meanLength.`;
});

const blackout = checked(
  map({ for: value.duration, ...optional({ after: value.duration, every: value.duration }) }),
  (given) => given.every !== undefined && given.every <= given.for && "every must be longer than for.",
);

const linkMap = options({
  leg: side,
  direction: word(["up", "down", "both"]),
  preset,
  loss: value.share,
  burstLoss,
  dropEvery: value.wholeNumber(1),
  delay: value.duration,
  jitter: value.duration,
  rate: value.rate,
  queue: value.duration,
  reorder: value.share,
  reorderBy: value.duration,
  duplicate: value.share,
  mtu: value.positiveSize,
  blackout,
});

/** Packet impairment on one leg. Durations are in ms, and `rate` is in bits a second. */
export type Link = z.output<typeof linkMap>;

const link = z.union([preset.transform((name): Link => ({ preset: name })), linkMap]);

export const network = z.union([z.array(link), link.transform((one) => [one])]);

const leg = options({
  maxUniStreams: value.wholeNumber(0),
  maxBidiStreams: value.wholeNumber(0),
  maxDatagramSize: value.size,
  streamWindow: value.positiveSize,
  connectionWindow: value.positiveSize,
  idleTimeout: value.duration,
  keepAlive: value.duration,
}).transform(({ idleTimeout, keepAlive, ...rest }) => ({
  ...rest,
  ...(idleTimeout === undefined ? {} : { idleTimeoutMs: Math.ceil(idleTimeout) }),
  ...(keepAlive === undefined ? {} : { keepAliveMs: Math.ceil(keepAlive) }),
}));

export const transport = options({ client: leg, relay: leg, stripProtocol: value.flag, rewriteGoaway: value.flag });
