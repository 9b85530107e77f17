// Whether a scenario file fails because of its fault: by turns with it and without, as `moqtap run` would judge each.

import { rename, rm } from "node:fs/promises";
import { recordingOf } from "./handover.js";
import type { Activity, Tally } from "./options.js";
import type { Runner } from "./runner.js";
import type { Trace } from "./traffic/trace.js";

/** Five failures against none would be chance once in 250 times. */
const RUNS = 5;

export class Confirmation {
  withFault: Tally = { failed: 0, runs: 0 };
  without: Tally = { failed: 0, runs: 0 };
  /** The run that was recorded. */
  failing: Trace | undefined;

  constructor(
    private readonly runner: Runner,
    readonly path: string,
    private readonly control: object,
  ) {}

  /** One run of the file. The first that fails is kept as its recording. */
  async runWithFault(activity: Activity = "confirming"): Promise<Trace> {
    const draft = `${recordingOf(this.path)}.part`;
    const record = this.failing ? undefined : { path: draft, overwrite: true };
    try {
      const trace = await this.runner.run({ scenario: this.path, record });
      this.withFault = this.#count(this.withFault, trace, activity, [{ name: this.path }]);
      if (record && trace.result.outcome === "fail") {
        this.failing = trace;
        await rename(draft, recordingOf(this.path));
      }
      return trace;
    } finally {
      await rm(draft, { force: true });
    }
  }

  /** Stops as soon as the answer is no. If it may pass once and does, it must fail five more times. */
  async holds(mayPassOnce: boolean): Promise<boolean> {
    const passes = (): number => this.withFault.runs - this.withFault.failed;
    const isRefuted = (): boolean => this.without.failed > 0 || passes() > Number(mayPassOnce);
    while (!isRefuted() && (this.without.runs < RUNS || this.withFault.runs < RUNS * (1 + passes()))) {
      if (this.withFault.runs <= this.without.runs || this.without.runs === RUNS) await this.runWithFault();
      else
        this.without = this.#count(this.without, await this.runner.run({ scenario: this.control }), "confirming", []);
    }
    return !isRefuted();
  }

  #count({ failed, runs }: Tally, { result }: Trace, activity: Activity, faults: readonly { name: string }[]): Tally {
    const hasFailed = result.outcome === "fail";
    this.runner.tell(activity, faults, hasFailed ? result.reasons[0] : undefined);
    return { failed: failed + Number(hasFailed), runs: runs + 1 };
  }
}
