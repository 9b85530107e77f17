// The clean runs: whether the client works at all, whether it ends by itself, and how long a run must be.

import { ms } from "./faults/fault.js";
import type { ExploreOptions } from "./options.js";
import { fewSessions, lasting } from "./oracles/session.js";
import { Halt, type Runner } from "./runner.js";
import { groupBy, highest, sortBy } from "./traffic/lists.js";
import type { Trace } from "./traffic/trace.js";

const CLEAN_RUNS = 3;
/** A client that is still playing after this long is taken to play for ever. */
const FIRST_RUN_MS = 20_000;
const WATCHED_GROUPS = 10;
const WATCH_MS = { least: 3000, most: 12_000, unknown: 8000 };
/** On top of twice a clean run: time for holds, and for a client's own timeouts. */
const GRACE_MS = 10_000;

/** How each run ends. */
export interface Pace {
  /** Set for a client that plays on until it is stopped: for how long it is watched. */
  readonly watchMs: number | undefined;
  /** The keys of a scenario that say so. */
  readonly limits: { readonly until?: "decided"; readonly timeout: string };
  /** What keeps a run open for `watchMs`. */
  readonly expect: readonly object[];
}

const seconds = (time: number): string => `${Math.ceil(time / 1000)}s`;

function watching(watchMs: number, sessions: number): Pace {
  const limits = { until: "decided", timeout: seconds(2 * watchMs + 2 * GRACE_MS) } as const;
  return {
    watchMs,
    limits,
    expect: [{ ...fewSessions(sessions), ...lasting({ watchMs }) }],
  };
}

function exiting(timeoutMs: number): Pace {
  return {
    watchMs: undefined,
    limits: { timeout: timeoutMs % 1000 === 0 ? seconds(timeoutMs) : ms(timeoutMs) },
    expect: [],
  };
}

/** Long enough for faults in several groups of the largest track, and as many groups after them. */
function watchTimeOf({ media }: Trace): number {
  const tracks = groupBy(media, ({ session, from, name }) => `${session.id} ${from} ${name}`).values();
  const [largest = []] = sortBy(tracks, (own) => -own.reduce((bytes, { size = 0 }) => bytes + size, 0));
  const enough = largest.find(({ liveIndex = 0 }) => liveIndex >= WATCHED_GROUPS) ?? largest.at(-1);
  return Math.ceil(Math.min(WATCH_MS.most, Math.max(WATCH_MS.least, (enough?.time ?? 0) + 500)) / 500) * 500;
}

/** Throws a Halt unless every clean run passes. */
export async function learn(
  runner: Runner,
  { until, timeoutMs }: ExploreOptions,
): Promise<{ pace: Pace; traces: [Trace, ...Trace[]] }> {
  let pace = until === "decided" ? watching(timeoutMs ?? WATCH_MS.unknown, 64) : exiting(timeoutMs ?? FIRST_RUN_MS);
  const traces: Trace[] = [];
  while (traces.length < CLEAN_RUNS) {
    const trace = await runner.run({ scenario: { ...pace.limits, expect: pace.expect } });
    const { outcome, reasons, endedBy } = trace.result;
    const playsOn = runner.count === 1 && until === undefined && endedBy === "timeout" && trace.media.length > 0;
    runner.tell("clean", [], outcome === "pass" || playsOn ? undefined : reasons[0]);
    if (playsOn) pace = watching(timeoutMs ?? watchTimeOf(trace), trace.sessions.size);
    else if (outcome === "pass") traces.push(trace);
    else {
      const what =
        traces.length > 0
          ? `the client is flaky: with no fault, it passed ${traces.length === 1 ? "once" : "twice"} and then did not`
          : "the client does not pass with no fault";
      throw new Halt(`${what}: ${reasons.join("; ")}`);
    }
  }
  if (pace.watchMs === undefined && timeoutMs === undefined) {
    pace = exiting(Math.ceil((2 * highest(traces.map(({ result }) => result.durationMs)) + GRACE_MS) / 1000) * 1000);
  }
  return { pace, traces: traces as [Trace, ...Trace[]] };
}
