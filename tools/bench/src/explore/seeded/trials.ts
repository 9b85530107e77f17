// The trials on the seeded bugs. All run in simulation, except the reruns of what was found.

import { join } from "node:path";
import { explore, simulate } from "@moqtap/explore";
import { exploreAtRandom } from "@moqtap/explore/internal";
import { type Rerun, rerun } from "../common/moqtap.js";
import { Trial } from "../common/results.js";
import { type Finding, MORE_RUNS, RUNS, type Searched, SOUND_RUNS } from "../common/searched.js";
import { witnessOf } from "../common/witness.js";
import { seededPeer } from "./over-sockets.js";
import { mended, nameOf, type Subject, setUp } from "./subjects.js";

const STRATEGIES = { search: explore, random: exploreAtRandom };
const SIDES = { player: "client", relay: "relay" } as const;

export type Strategy = keyof typeof STRATEGIES;

export type Bug = Required<Subject>;

async function outcomeOf(scenario: string | object, subject: Subject): Promise<string> {
  return (await simulate({ ...setUp(subject), scenario })).outcome;
}

/** Throws unless the bug shows under its own scenario, and neither without it nor under one rule of two. */
export function witnessTrial(bug: Bug): Trial<{ faults: number }> {
  return new Trial(`witness/${nameOf(bug)}`, async () => {
    const { scenario } = witnessOf(bug.family, bug.bug);
    const { rules, tests } = scenario;
    const clean = { tests, expect: [{ received: { from: "relay" } }] };
    if ((await outcomeOf(scenario, bug)) !== "fail") throw new Error("its scenario does not provoke it");
    if ((await outcomeOf(scenario, mended(bug))) !== "pass")
      throw new Error("the sound peer does not pass its scenario");
    if ((await outcomeOf(clean, bug)) !== "pass") throw new Error("it shows with no fault");
    for (const rule of rules.length > 1 ? rules : []) {
      const alone = await outcomeOf({ ...scenario, rules: [rule] }, bug);
      if (alone === "fail") throw new Error("one of its faults is enough");
    }
    return { faults: rules.length };
  });
}

export interface Hunt extends Searched {
  /** The first finding that fails the buggy peer and not the sound one. */
  readonly hit?: Finding;
}

export function huntTrial(strategy: Strategy, bug: Bug, runs = RUNS): Trial<Hunt> {
  return new Trial(`${strategy}-${runs}/${nameOf(bug)}`, async (directory) => {
    const hunt = async (first: boolean): Promise<Hunt> => {
      const options = { tests: SIDES[bug.role], runs, seed: 1, first, out: join(directory, first ? "first" : "all") };
      const searched = await STRATEGIES[strategy]({ ...setUp(bug), ...options });
      for (const hit of searched.findings) {
        const failsBuggy = (await outcomeOf(hit.scenario, bug)) === "fail";
        if (failsBuggy && (await outcomeOf(hit.scenario, mended(bug))) !== "fail") return { ...searched, hit };
      }
      return searched;
    };
    const short = await hunt(true);
    // Stopping at the first finding only saves time, so an alarm about something else must not cost the bug.
    return short.hit || short.findings.length === 0 ? short : hunt(false);
  });
}

export function hitOf(strategy: Strategy, bug: Bug): Finding | undefined {
  return huntTrial(strategy, bug).result?.hit ?? huntTrial(strategy, bug, MORE_RUNS).result?.hit;
}

async function failedMembers(subject: Subject): Promise<string[]> {
  // The relay's suite is written for one subscriber.
  const { scenarios } = await simulate({ ...setUp(subject, 1), scenario: `builtin:${subject.role}` });
  return scenarios.filter(({ outcome }) => outcome === "fail").map(({ scenario }) => scenario);
}

const failedWhenSound: Record<string, Promise<string[]>> = {};

/** The members of the built-in suite that fail the buggy peer and not the sound one. */
export function suiteTrial(bug: Bug): Trial<string[]> {
  return new Trial(`suite/${nameOf(bug)}`, async () => {
    const sound = nameOf(mended(bug));
    failedWhenSound[sound] ??= failedMembers(mended(bug));
    const anyway = await failedWhenSound[sound];
    return (await failedMembers(bug)).filter((member) => !anyway.includes(member));
  });
}

export function soundTrial(subject: Subject): Trial<Searched> {
  return new Trial(`sound/${nameOf(subject)}`, (out) => explore({ ...setUp(subject), runs: SOUND_RUNS, seed: 1, out }));
}

export function rerunTrial(bug: Bug, { scenario }: Finding): Trial<Rerun> {
  const peers = { buggy: seededPeer(bug), fixed: seededPeer(mended(bug)) };
  return new Trial(`rerun/${nameOf(bug)}`, () => rerun(scenario, peers));
}
