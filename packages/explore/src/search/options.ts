// What `explore` takes and gives.

import type { Side } from "@moqtap/engine";
import type { ProxyOptions } from "@moqtap/proxy";
import { OptionError } from "@moqtap/proxy/internal";
import type { SimulateOptions } from "../simulate/options.js";

/** The search makes its own scenarios and recordings. */
const OWN = ["scenario", "vars", "hook", "record"] as const;
type Own = (typeof OWN)[number] | "seed";

interface SearchOptions {
  /** The most runs to make, of every kind. Default 150, with a simulated client 2,000, and no limit with `budgetMs`. */
  readonly runs?: number;
  /** No run starts after this long, in real time. */
  readonly budgetMs?: number;
  /** Decides the order of faults that rank alike. Default 0. */
  readonly seed?: number | bigint;
  /** Where findings are written, and where earlier ones are looked for. Default `moqtap-findings`. */
  readonly out?: string;
  /** Stops at the first confirmed finding. */
  readonly first?: boolean;
  /** Kinds of fault, or the sets `lawful`, `illegal` and `all`. Default `["lawful"]`. */
  readonly faults?: readonly string[];
  /** Searches that peer alone. Default: both. */
  readonly tests?: Side;
  /** Whether the client exits by itself, or must be stopped. Default: what its first run shows. */
  readonly until?: "exit" | "decided";
  /** How long a client may take to exit, or for how long one that plays on is watched. Default: from its first runs. */
  readonly timeoutMs?: number;
  /** Ends the search, and keeps what was found. */
  readonly signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

export interface CommandExploreOptions extends SearchOptions, Omit<ProxyOptions, Own> {
  /** The program and its arguments. It is started for each run, as by `moqtap run`. */
  readonly command: readonly string[];
  /** A line for the shell, which starts a fresh relay for each run. */
  readonly upstreamCommand?: string;
  /** How long to wait for the relay to answer before each run. */
  readonly waitUpstreamMs?: number;
}

export type SimulatedExploreOptions = SearchOptions & Omit<SimulateOptions, Own | keyof SearchOptions>;
export type ExploreOptions = CommandExploreOptions | SimulatedExploreOptions;

export interface Tally {
  readonly failed: number;
  readonly runs: number;
}

export interface Finding {
  /** The paths of its files. */
  readonly scenario: string;
  readonly recording: string;
  /** What is done, and what the peer then does wrong, as one sentence. */
  readonly symptom: string;
  readonly peer: Side;
  /** Whether the peer breaks a MUST of the draft, or only fails where it need not have. */
  readonly standing: "forbidden" | "fragile";
  readonly rules: number;
  readonly withFault: Tally;
  readonly without: Tally;
  /** Other faults that led to the same failure. */
  readonly alsoAfter: readonly string[];
  readonly foundAtRun: number;
  readonly confirmedAtRun: number;
}

/** A failure that is no finding: it did not repeat, it came without the fault too, or the search ended first. */
export interface Doubt {
  readonly symptom: string;
  readonly withFault: Tally;
  readonly without: Tally;
  /** Set where the search ended first. It is tried first next time. */
  readonly scenario?: string;
}

export interface Count {
  /** Took effect in a run that could be judged. */
  readonly fired: number;
  readonly notFired: number;
  /** Left out, since they would only show a finding again. */
  readonly setAside: number;
  readonly notTried: number;
}

export interface Coverage extends Count {
  readonly kinds: Readonly<Record<string, Count>>;
  readonly pairs: Count;
  /** What could not be seen or was not searched, as sentences. */
  readonly notes: readonly string[];
}

export interface Explored {
  readonly type: "Explored";
  readonly outcome: "found" | "nothing" | "inconclusive";
  /** Why the search could not be made, or ended early. */
  readonly reasons: readonly string[];
  readonly runs: number;
  readonly durationMs: number;
  readonly findings: readonly Finding[];
  readonly flaky: readonly Doubt[];
  readonly unconfirmed: readonly Doubt[];
  /** The saved findings that pass now. */
  readonly fixed: readonly string[];
  readonly coverage: Coverage;
}

export type Activity = "clean" | "saved" | "singles" | "pairs" | "random" | "shrinking" | "confirming";

export type Progress =
  | {
      readonly type: "Run";
      readonly run: number;
      /** Undefined if only time limits the search. */
      readonly of: number | undefined;
      readonly activity: Activity;
      /** The names of its faults. */
      readonly faults: readonly string[];
      /** What went wrong, if anything did. */
      readonly symptom: string | undefined;
      readonly leftMs: number;
    }
  | { readonly type: "Learned"; readonly traffic: string; readonly faults: number; readonly pairs: number }
  | ({ readonly type: "Finding" } & Finding);

export function checkOptions(options: ExploreOptions): void {
  const given: Readonly<Record<string, unknown>> = Object(options);
  const require = (name: string, isRight: boolean, what: string): void => {
    if (given[name] !== undefined && !isRight) {
      throw new OptionError(`${name} must be ${what}, not ${JSON.stringify(String(given[name]))}.`);
    }
  };
  if ((given.command === undefined) === (given.client === undefined)) {
    throw new OptionError("Give either command, a program and its arguments, or client, a function to simulate.");
  }
  const own = OWN.find((name) => given[name] !== undefined);
  if (own) throw new OptionError(`The search makes its own scenarios and recordings, so it takes no ${own}.`);
  const { command, runs, seed, out, faults, tests, until } = given;
  const isWords = (list: unknown): boolean => Array.isArray(list) && list.every((word) => typeof word === "string");
  require("command", isWords(command), 'a list of words, such as ["node", "player.js"]');
  require("faults", isWords(faults), 'a list of kinds, such as ["order", "reset"]');
  require("runs", Number.isSafeInteger(runs) && Number(runs) > 0, "a whole number from 1 up");
  require("seed", (typeof seed === "bigint" || Number.isSafeInteger(seed)) &&
    Number(seed) >= 0, "a whole number from 0 up");
  require("out", typeof out === "string" && out !== "", "the path of a directory");
  require("tests", tests === "client" || tests === "relay", '"client" or "relay"');
  require("until", until === "exit" || until === "decided", '"exit" or "decided"');
  for (const name of ["budgetMs", "timeoutMs", "waitUpstreamMs"]) {
    require(name, Number.isFinite(given[name]) && Number(given[name]) > 0, "a number of milliseconds above 0");
  }
}
