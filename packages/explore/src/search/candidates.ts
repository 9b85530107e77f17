// The faults that the traffic allows, and which of them count as the same thing tried.

import type { Side } from "@moqtap/engine";
import { type Fault, type FaultKind, nounOf, type Parts } from "./faults/fault.js";
import { Norm } from "./traffic/norm.js";
import { type Novelty, Sites } from "./traffic/sites.js";
import type { Trace } from "./traffic/trace.js";

/** Some runs that passed, and what can be learned from them. */
export interface Setting {
  /** The faults that those runs had: none, or one that drew new sessions or requests. */
  readonly base: readonly Candidate[];
  readonly norm: Norm;
  readonly sites: Sites;
}

export interface Candidate extends Fault {
  readonly kind: string;
  readonly isLawful: boolean;
  readonly setting: Setting;
  /** From narrow to wide. Candidates with the same `key` differ only in which of the middle groups they hit. */
  readonly labels: { readonly key: string; readonly variant: string; readonly family: string };
  readonly ruleCount: number;
  /** When it is at work in a clean run. */
  readonly span: readonly [number, number];
}

export function settingOf(
  traces: readonly [Trace, ...Trace[]],
  base: readonly Candidate[] = [],
  novelty?: Novelty,
): Setting {
  return { base, norm: new Norm(traces), sites: new Sites(traces, novelty) };
}

function candidateOf(fault: Fault, kind: FaultKind, setting: Setting): Candidate {
  const { name, variant = "", target, site, until = site, harm } = fault;
  const [base] = setting.base;
  const family = `${name} to the ${target}${base ? ` after ${base.name}` : ""}`;
  const ofVariant = `${family}, on ${nounOf(site)}${variant && `, ${variant}`}`;
  const key = `${ofVariant} ${site.phase} ${site.unit.session.id} ${site.stream?.flow.id ?? site.unit.name}`;
  const streamEnd = (site.stream?.end ?? site.stream?.objects.at(-1) ?? site).unit.time;
  // A client that has come back from this once can be held to coming back again.
  const isSurvived = base?.name === name && base.site.phase === "middle" && site.phase !== "last";
  // A fetch that only mends a loss can cost no more than that loss did.
  const isOnFetch = site.unit.role === "fetch-ok" || site.unit.stream === "fetch";
  const isFailedRepair = base?.harm === "group" && isOnFetch && (kind.name === "refuse" || kind.name === "reset");
  return {
    ...fault,
    harm: isSurvived ? "none" : isFailedRepair ? "group" : harm,
    weight: isSurvived || isFailedRepair ? "sweeping" : fault.weight,
    kind: kind.name,
    isLawful: kind.isLawful,
    setting,
    labels: { key, variant: ofVariant, family },
    ruleCount: fault.write(name).rules.length,
    span: fault.lasts ?? [site.unit.time, harm === "group" ? streamEnd : until.unit.time],
  };
}

export function candidatesIn(setting: Setting, kinds: readonly FaultKind[], peers: readonly Side[]): Candidate[] {
  return kinds.flatMap((kind) =>
    [...kind.derive(setting.sites)]
      .filter(({ target, reachesBoth }) => reachesBoth || peers.includes(target))
      .map((fault) => candidateOf(fault, kind, setting)),
  );
}

export interface Written extends Required<Pick<Parts, "rules" | "marks">>, Pick<Parts, "transport"> {
  readonly byRule: ReadonlyMap<string, Candidate>;
}

/** The faults as the parts of one scenario. */
export function written(faults: readonly Candidate[]): Written {
  const byRule = new Map<string, Candidate>();
  const parts = faults.map((fault, index) => {
    const earlier = faults
      .slice(0, index)
      .filter(({ name }) => name.startsWith(fault.name) || fault.name.startsWith(name));
    const own = fault.write(earlier.length > 0 ? `${fault.name}-${index + 1}` : fault.name);
    for (const { name } of own.rules) byRule.set(name, fault);
    return own;
  });
  return {
    transport: parts.find(({ transport }) => transport)?.transport,
    marks: parts.flatMap(({ marks = [] }) => marks),
    rules: parts.flatMap(({ rules }) => rules),
    byRule,
  };
}
