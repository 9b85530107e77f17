// Makes one run after another, of a command or of a simulated client, for as long as the budget lasts.

import { setImmediate as nextTurn } from "node:timers/promises";
import type { ProxyEvent, ProxyOptions } from "@moqtap/proxy";
import { secretHider } from "@moqtap/proxy/internal";
import { runCommand } from "@moqtap/proxy/internal/command";
import { simulate } from "../simulate/index.js";
import type { Activity, ExploreOptions } from "./options.js";
import { Trace } from "./traffic/trace.js";

const DEFAULT_RUNS = { command: 150, simulated: 2000 };

/** The search cannot go on. With no message, that is only the end of its budget. */
export class Halt extends Error {
  constructor(
    message?: string,
    /** No session could be made, as when the relay has died. */
    readonly mayBeRelay: boolean = false,
  ) {
    super(message);
  }
}

type Run = Pick<ProxyOptions, "record"> & { readonly scenario: string | object };

async function traceOf(options: ExploreOptions, run: Run, signal: AbortSignal): Promise<Trace> {
  const { runs, budgetMs, seed, out, first, faults, tests, until, timeoutMs, onProgress, signal: _, ...rest } = options;
  if ("client" in rest && rest.client !== undefined) {
    // A simulation need never leave the microtask queue, where no signal or timer could end the search.
    await nextTurn();
    const { events, reports, ...result } = await simulate({ ...rest, ...run, departures: true, signal });
    const hide = secretHider({ upstream: rest.url ?? "" });
    const shown = reports
      .map(Object)
      .map((report) => ("fail" in report ? { fail: hide(String(report.fail)) } : report));
    return new Trace(result, events, shown);
  }
  const { command, upstreamCommand, waitUpstreamMs, ...proxy } = rest as Extract<ExploreOptions, { command: unknown }>;
  const events: ProxyEvent[] = [];
  const reports: unknown[] = [];
  const onEvent = (event: ProxyEvent): void => {
    events.push(event);
    proxy.onEvent?.(event);
  };
  const result = await runCommand({
    name: "explore",
    options: { listen: "127.0.0.1:0", ...proxy, ...run, ui: proxy.ui || true, departures: true, onEvent },
    command,
    upstreamCommand,
    waitMs: waitUpstreamMs,
    until: undefined,
    timeoutMs: undefined,
    interruption: signal,
    onReport: (report) => reports.push(report),
  });
  return new Trace(result, events, reports);
}

export class Runner {
  count = 0;
  readonly #options: ExploreOptions;
  readonly #limit: number | undefined;
  readonly #signal: AbortSignal;
  readonly #startedAt = performance.now();

  constructor(options: ExploreOptions) {
    const { runs, budgetMs, signal = new AbortController().signal } = options;
    this.#options = options;
    this.#signal = signal;
    this.#limit =
      runs ?? (budgetMs === undefined ? DEFAULT_RUNS["command" in options ? "command" : "simulated"] : undefined);
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedAt;
  }

  get #leftMs(): number {
    const { budgetMs = Number.POSITIVE_INFINITY } = this.#options;
    const runsLeft = (this.#limit ?? Number.POSITIVE_INFINITY) - this.count;
    return Math.max(
      0,
      Math.min(budgetMs - this.elapsedMs, (runsLeft * (this.elapsedMs + 1)) / Math.max(1, this.count)),
    );
  }

  /** Throws a Halt in place of a run that the budget does not allow, or that tells nothing of the client. */
  async run(run: Run): Promise<Trace> {
    if (!this.#signal.aborted && this.#leftMs === 0) throw new Halt();
    const trace = this.#signal.aborted ? undefined : await traceOf(this.#options, run, this.#signal);
    if (!trace || this.#signal.aborted) throw new Halt("the search was interrupted");
    this.count++;
    const { sessions, endedBy, reasons } = trace.result;
    if (sessions === 0 || endedBy === "refused")
      throw new Halt(`run ${this.count} could not be made: ${reasons.join("; ")}`, sessions === 0);
    return trace;
  }

  /** Tells of the latest run. */
  tell(activity: Activity, faults: readonly { readonly name: string }[], symptom: string | undefined): void {
    const names = faults.map(({ name }) => name);
    this.#options.onProgress?.({
      type: "Run",
      run: this.count,
      of: this.#limit,
      activity,
      faults: names,
      symptom,
      leftMs: Math.round(this.#leftMs),
    });
  }
}
