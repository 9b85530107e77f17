// What every clean run shows. A peer is held to this, and to no more.

import type { Side } from "@moqtap/engine";
import { groupBy, highest, sortBy } from "./lists.js";
import { type Match, patternOf } from "./sites.js";
import type { Trace } from "./trace.js";
import { type Media, roleOf } from "./unit.js";

/** What was delivered of a track, in one session or in all. */
export interface Lane {
  readonly session: number | undefined;
  readonly count: number;
  readonly lastAt: number;
  readonly longestGapMs: number;
}

/** Which delivered objects the client reports. */
export interface Reporting {
  /** A player may skip what a relay had in store, and may report one object for each group. */
  readonly liveOnly: boolean;
  readonly part: "any" | undefined;
  /** How long before it leaves it stops reporting. Undefined if it reports to the very end. */
  readonly tailMs: number | undefined;
}

export interface TrackNorm {
  readonly from: Side;
  /** Undefined stands for all tracks whose names differ from run to run. */
  readonly name: string | undefined;
  readonly match: Match;
  readonly ends: boolean;
  /** The relay starts with groups from its store. Their number and order vary, so only live groups are counted. */
  readonly hasBacklog: boolean;
  /** What names the same group in every run, if anything does. */
  readonly groupKey: "group" | "groupIndex" | undefined;
  /** Where the track ends and has a `groupKey`: the last object of each group, and how many sessions got it. */
  readonly groupEnds: readonly { readonly last: Media; readonly copies: number }[];
  readonly lanes: readonly Lane[];
  readonly pooled: Lane;
  readonly reporting: Reporting | undefined;
  has(unit: Pick<Media, "from"> & { readonly name: string | undefined }): boolean;
}

/** A client may take this long to report an object, beyond what its clean runs show. */
const REPORT_MS = 300;
const LONGEST_TAIL_MS = 5000;

export const delivered = (trace: Trace, track: Pick<TrackNorm, "has">): Media[] =>
  trace.media.filter((unit) => unit.leftAt !== undefined && track.has(unit));

/** What was delivered, less any backlog. */
export const played = (trace: Trace, track: Pick<TrackNorm, "has" | "hasBacklog">): Media[] =>
  delivered(trace, track).filter(({ liveIndex }) => !track.hasBacklog || liveIndex !== undefined);

/** The keys that select what `played` gives. */
export const playedMatch = ({ match, hasBacklog }: TrackNorm): Match => ({
  ...match,
  ...(hasBacklog && { liveIndex: "0.." }),
});

function isBacklogged(media: readonly Media[]): boolean {
  const stored = media.filter(({ liveIndex, stream }) => liveIndex === undefined && stream !== "fetch");
  return [...groupBy(stored, ({ session }) => session.id).values()].some((own) =>
    own.some(({ group }) => group !== own[0].group),
  );
}

export function laneOf(media: readonly Media[], session?: number): Lane {
  const times = sortBy(
    media.map(({ leftAt = 0 }) => leftAt),
    (time) => time,
  );
  const longestGapMs = highest(times.slice(1).map((time, index) => time - (times[index] ?? 0)));
  return { session, count: times.length, lastAt: times.at(-1) ?? 0, longestGapMs };
}

/** In the order of their first objects, since sessions that start together get their numbers by chance. */
export function lanesOf(media: readonly Media[]): Lane[] {
  return [...groupBy(media, ({ session }) => session.id)].map(([session, own]) => laneOf(own, session));
}

function leastOf(lanes: readonly Lane[]): Lane {
  const least = (key: "count" | "lastAt"): number => Math.min(...lanes.map((lane) => lane[key]));
  const longestGapMs = highest(lanes.map((lane) => lane.longestGapMs));
  return { session: lanes[0]?.session, count: least("count"), lastAt: least("lastAt"), longestGapMs };
}

/** For how long before it left the client reported nothing. Undefined if it skipped something earlier. */
function tailOf(trace: Trace, media: readonly Media[], part: Reporting["part"]): number | undefined {
  const lastReported = media.findLastIndex((unit) => trace.wasReported(unit, part));
  const missed = media.findIndex((unit) => !trace.wasReported(unit, part));
  const first = media[missed];
  if (lastReported < 0) return undefined;
  if (!first) return 0;
  const tailMs = trace.leftAt(first.session.id, first.from, first.name) - (first.leftAt ?? 0);
  return (missed > lastReported || tailMs < REPORT_MS) && tailMs < LONGEST_TAIL_MS ? Math.max(1, tailMs) : undefined;
}

function reportingOf(runs: readonly (readonly [Trace, Media[]])[], ends: boolean): Reporting | undefined {
  for (const part of [undefined, "any"] as const) {
    for (const liveOnly of [false, true]) {
      const owed = (media: Media[]): Media[] => media.filter(({ liveIndex }) => !liveOnly || liveIndex !== undefined);
      const tails = runs.map(([trace, media]) => tailOf(trace, owed(media), part));
      if (!tails.every((tail) => tail !== undefined)) continue;
      return { liveOnly, part, tailMs: ends && highest(tails) === 0 ? undefined : 1.5 * highest(tails) + REPORT_MS };
    }
  }
  return undefined;
}

function trackNorm(traces: readonly Trace[], sample: Media, steady: ReadonlySet<unknown>): TrackNorm {
  const { from } = sample;
  const name = steady.has(sample.name) ? sample.name : undefined;
  const has: TrackNorm["has"] = (unit) =>
    unit.from === from && (name === undefined ? !steady.has(unit.name) : unit.name === name);
  const runs = traces.map((trace) => [trace, delivered(trace, { has })] as const);
  const ends = traces.every(({ units }) =>
    units.some((unit) => has(unit) && roleOf(unit) === "publish-done" && unit.leftAt !== undefined),
  );
  const goesLive = runs.every(([, media]) => media.some(({ liveIndex }) => liveIndex !== undefined));
  const hasBacklog = !ends && goesLive && runs.some(([, media]) => isBacklogged(media));
  const all = traces.map((trace) => played(trace, { has, hasBacklog }));
  const isSteady = (key: "group" | "groupIndex", edge: 0 | -1): boolean =>
    !hasBacklog && new Set(all.map((media) => sortBy(media, (unit) => Number(unit[key])).at(edge)?.[key])).size === 1;
  const edge = ends ? -1 : 0;
  const groupKey = isSteady("group", edge) ? "group" : ends && isSteady("groupIndex", edge) ? "groupIndex" : undefined;
  const groups = ends && groupKey ? [...groupBy(all[0] ?? [], (unit) => unit[groupKey]).values()] : [];
  const groupEnds = groups.slice(-8).map((own) => {
    const last = own.at(-1) as Media;
    const isSame = (unit: Media): boolean =>
      unit[groupKey ?? "group"] === last[groupKey ?? "group"] && unit.object === last.object;
    return { last, copies: Math.min(...all.map((media) => media.filter(isSame).length)) };
  });
  const lanes = all.map(lanesOf);
  const ranks = Array.from({ length: Math.min(...lanes.map(({ length }) => length)) }, (_, rank) => rank);
  return {
    from,
    name,
    match: name === undefined ? {} : { track: patternOf(name, sample.track?.nameBytes) },
    has,
    ends,
    hasBacklog,
    groupKey,
    groupEnds: groupEnds.filter(({ copies }) => copies > 0),
    lanes: ranks.map((rank) => leastOf(lanes.map((each) => each[rank] as Lane))),
    pooled: leastOf(all.map((media) => laneOf(media))),
    reporting: from === "relay" ? reportingOf(runs, ends) : undefined,
  };
}

export class Norm {
  /** What the client publishes comes first, since what it watches may depend on that. */
  readonly tracks: readonly TrackNorm[];
  readonly sessions: number;

  constructor(readonly traces: readonly [Trace, ...Trace[]]) {
    const names = traces.map(({ media }) => new Set(media.map(({ name }) => name)));
    const steady = new Set([...(names[0] ?? [])].filter((name) => names.every((each) => each.has(name))));
    const byTrack = groupBy(traces[0].media, ({ from, name }) => `${from} ${steady.has(name) ? `"${name}"` : ""}`);
    const tracks = [...byTrack.values()].map(([sample]) => trackNorm(traces, sample, steady));
    const carried = tracks.filter(({ pooled }) => pooled.count > 0);
    this.tracks = sortBy(
      sortBy(carried, ({ pooled }) => -pooled.count),
      ({ from }) => Number(from === "relay"),
    );
    this.sessions = highest(traces.map(({ sessions }) => sessions.size));
  }
}
