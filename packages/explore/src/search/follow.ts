// A fault that a peer answers with a new session or a new request opens new places for faults.

import { type Candidate, type Setting, settingOf } from "./candidates.js";
import type { Request } from "./traffic/requests.js";
import type { Trace } from "./traffic/trace.js";
import type { Trial, Trials } from "./trials.js";

/** A request that comes this soon after a loss may be meant to mend it. */
const REPAIR_MS = 500;

const sortOf = ({ asked: { session, from, role, name } }: Request): string => `${session.id} ${from} ${role} ${name}`;

/** The requests of which `trace` has more than any clean run of the setting, in sessions that those have too. */
function extraRequests(trace: Trace, { norm }: Setting): Request[] {
  const usual = norm.traces.map((clean) => clean.requests.map(sortOf));
  const countIn = (sorts: readonly string[], sort: string): number => sorts.filter((each) => each === sort).length;
  const seen: string[] = [];
  return trace.requests.filter((request) => {
    const sort = sortOf(request);
    seen.push(sort);
    const isAboutTrack = request.asked.role === "subscribe" || request.asked.role === "fetch";
    return (
      isAboutTrack &&
      request.asked.session.id <= norm.sessions &&
      usual.every((sorts) => countIn(seen, sort) > countIn(sorts, sort))
    );
  });
}

export class Follower {
  /** The reactions that have been learned. */
  readonly #followed = new Set<string>();

  constructor(private readonly trials: Trials) {}

  /** Learns the traffic after a fault of a run that showed nothing wrong, if the peers did something new in it. */
  async follow(trial: Trial): Promise<Setting | undefined> {
    if (trial.setting.base.length > 0) return undefined;
    return trial.faults.some(({ invitesRedial }) => invitesRedial) ? this.#redial(trial) : this.#repair(trial);
  }

  async #redial({ faults: [fault, more], fired, setting, evidence }: Trial): Promise<Setting | undefined> {
    const { sessions } = setting.norm;
    const playsAgain = ({ media, result }: Trace): boolean =>
      result.outcome === "pass" && media.some(({ session, leftAt }) => session.id > sessions && leftAt !== undefined);
    if (!fault || more || !fired.has(fault) || fault.site.phase !== "middle" || !playsAgain(evidence.trace))
      return undefined;
    const again = this.#isNew(`${fault.kind} ${fault.site.unit.session.id}`) && (await this.#cleanRun(setting, fault));
    if (!again || !playsAgain(again)) return undefined;
    return settingOf(
      [evidence.trace, again],
      [fault],
      () =>
        ({ session }) =>
          session.id > sessions,
    );
  }

  async #repair({ setting, faults, evidence: { trace, strikes } }: Trial): Promise<Setting | undefined> {
    for (const { asked } of extraRequests(trace, setting)) {
      const cause = strikes.findLast(
        ({ fault, time, unit }) =>
          fault.harm === "group" && unit?.name === asked.name && time <= asked.time && asked.time - time < REPAIR_MS,
      );
      const fault = faults.find((each) => each === cause?.fault);
      if (!fault || !this.#isNew(`${asked.from} ${asked.role}`)) continue;
      const first = await this.#cleanRun(setting, fault);
      const second = first && extraRequests(first, setting).length > 0 && (await this.#cleanRun(setting, fault));
      if (!first || !second) return undefined;
      return settingOf([first, second], [fault], (sample) => {
        const units = new Set(extraRequests(sample, setting).flatMap((request) => request.units));
        return (unit) => units.has(unit);
      });
    }
    return undefined;
  }

  #isNew(reaction: string): boolean {
    const isNew = !this.#followed.has(reaction);
    this.#followed.add(reaction);
    return isNew;
  }

  /** Undefined unless the peers come through. */
  async #cleanRun(setting: Setting, fault: Candidate): Promise<Trace | undefined> {
    const { symptom, evidence } = await this.trials.attempt("clean", setting, [fault]);
    return symptom ? undefined : evidence.trace;
  }
}
