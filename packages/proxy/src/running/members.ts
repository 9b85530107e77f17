// The scenarios of a suite, each with its variables, and all checked before the first one runs.

import { existsSync } from "node:fs";
import { basename, format, parse } from "node:path";
import type { DraftId } from "@moqtap/capability";
import type { Side } from "@moqtap/engine";
import { loadScenario, type Scenario } from "@moqtap/scenario";
import { builtinSuite, declaredVariables, draftsToCheck, requireRunnable } from "@moqtap/scenario/internal";
import { cannotWrite } from "../new-file.js";
import { isReplay } from "../options/addresses.js";
import { messageOf, OptionError } from "../options/errors.js";
import type { ProxyOptions, RecordOptions } from "../options/options.js";
import { resolveTransport } from "../options/transports.js";

/** A path, `builtin:NAME` or an object. */
export type Source = NonNullable<ProxyOptions["scenario"]>;

type Variables = Readonly<Record<string, unknown>>;

interface Listed {
  /** What reports call it. */
  readonly name: string;
  readonly source: Source;
  readonly vars: Variables;
  /** By the user, and not by a built-in suite. */
  readonly isNamed: boolean;
}

export interface Member extends Listed {
  readonly scenario: Scenario;
  readonly record: RecordOptions | undefined;
  /** Why the options alone rule it out. */
  readonly ruledOut: string | undefined;
}

export function isSuite(sources: readonly Source[]): boolean {
  return sources.length > 1 || sources.some((source) => typeof source === "string" && builtinSuite(source));
}

function listed(source: Source, index: number): Listed[] {
  if (typeof source !== "string") return [{ name: `scenario-${index + 1}`, source, vars: {}, isNamed: true }];
  const members = builtinSuite(source)?.map(({ scenario, vars }) => {
    const values = Object.entries(vars).map(([name, value]) => `${name}=${value}`);
    const name = values.length === 0 ? scenario : `${scenario} (${values.join(" ")})`;
    return { name, source: scenario, vars, isNamed: false };
  });
  return members ?? [{ name: source, source, vars: {}, isNamed: true }];
}

/** Gives each value to the scenarios that declare its variable. */
async function withValues(list: readonly Listed[], { vars = {}, limits }: ProxyOptions): Promise<Listed[]> {
  const declared = await Promise.all(list.map(({ source }) => declaredVariables(source, limits?.maxScenarioBytes)));
  const known = [...new Set(declared.flat())].sort();
  const stray = Object.keys(vars).find((name) => !known.includes(name));
  if (stray !== undefined) {
    const choice = known.length === 0 ? "They have none." : `They have: ${known.join(", ")}.`;
    throw new OptionError(`${stray} (--set, vars): none of these scenarios has that variable. ${choice}`);
  }
  return list.map((each, index) => {
    const own = Object.entries(vars).filter(([name]) => declared[index]?.includes(name));
    return { ...each, vars: { ...each.vars, ...Object.fromEntries(own) } };
  });
}

/** `run.jsonl` becomes `run.03-late-keyframe.jsonl`. */
function recordOf({ record }: ProxyOptions, { name: label, source }: Listed, index: number): RecordOptions | undefined {
  if (record === undefined) return undefined;
  const given = typeof record === "string" ? { path: record } : record;
  const { dir, name, ext } = parse(given.path);
  const title = basename(typeof source === "string" ? source.replace(/^builtin:/, "") : label).replace(
    /\.(ya?ml|json)$/i,
    "",
  );
  const path = format({ dir, ext, name: `${name}.${String(index + 1).padStart(2, "0")}-${title}` });
  if (!given.overwrite && existsSync(path)) throw cannotWrite(path, { code: "EEXIST" });
  return { ...given, path };
}

/** Throws if the scenario cannot run with the draft and the transports that the options ask for. */
async function requireFit(scenario: Scenario, options: ProxyOptions): Promise<void> {
  const { requireDraft: draft, limits, transport, upstreamTransport = transport } = options;
  if (draft !== undefined) requireRunnable(scenario, { draft, maxHoldMs: limits?.maxHoldMs });
  const links = options.network === undefined ? (scenario.spec.network ?? []) : [];
  for (const side of new Set<Side>(links.map(({ leg = "client" }) => leg))) {
    if (side === "relay" && isReplay(options.upstream)) throw new OptionError("a replay has no packets to impair");
    const { name, hasPackets } = await resolveTransport(side === "client" ? transport : upstreamTransport);
    if (!hasPackets)
      throw new OptionError(`only the quic transport can impair packets, and the ${side}'s leg uses ${name}`);
  }
}

export async function membersOf(sources: readonly Source[], options: ProxyOptions): Promise<Member[]> {
  const members: Member[] = [];
  const { maxScenarioBytes: maxBytes, maxHoldMs } = options.limits ?? {};
  for (const [index, each] of (await withValues(sources.flatMap(listed), options)).entries()) {
    const scenario = await loadScenario(each.source, { vars: each.vars, maxBytes });
    if (each.isNamed || options.requireDraft === undefined) requireRunnable(scenario, { maxHoldMs });
    const ruledOut = await requireFit(scenario, options).then(() => undefined, messageOf);
    if (ruledOut !== undefined && each.isNamed) throw new OptionError(`Cannot run ${each.name}: ${ruledOut}`);
    members.push({ ...each, scenario, ruledOut, record: recordOf(options, each, index) });
  }
  return members;
}

function admits(scenario: Scenario, draft: DraftId | undefined): boolean {
  try {
    return draft !== undefined && draftsToCheck(scenario, draft).length > 0;
  } catch {
    return false;
  }
}

/** Why a built-in suite's member need not run, given the drafts that earlier runs agreed on. */
export function whySkipped(
  { isNamed, ruledOut, scenario }: Member,
  agreed: ReadonlySet<DraftId | undefined>,
): string | undefined {
  const drafts = [...agreed];
  if (isNamed || !scenario.spec.drafts || drafts.length === 0 || drafts.some((draft) => admits(scenario, draft))) {
    return ruledOut;
  }
  const spoken = drafts.map((draft) => (draft === undefined ? "another protocol" : `draft ${draft}`));
  return `it does not apply to ${spoken.join(" or ")}`;
}
