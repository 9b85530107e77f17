// The scenarios of a suite, each with its variables, and all checked before the first one runs.

import { existsSync } from "node:fs";
import { basename, format, parse } from "node:path";
import type { DraftId } from "@moqtap/capability";
import { loadTransport, type ProxyOptions, type Side } from "@moqtap/proxy";
import { cannotWrite, messageOf, OptionError } from "@moqtap/proxy/internal";
import { loadScenario, type Scenario } from "@moqtap/scenario";
import { builtinSuite, declaredVariables, draftsToCheck, requireRunnable } from "@moqtap/scenario/internal";
import { formatFields } from "../output/text.js";
import type { ProxyFlags } from "../proxy-flags.js";

type Variables = Readonly<Record<string, unknown>>;

interface Listed {
  /** What reports call it. */
  readonly name: string;
  readonly source: string;
  readonly vars: Variables;
  /** By the user, and not by a built-in suite. */
  readonly isNamed: boolean;
}

export interface Member extends Listed {
  readonly scenario: Scenario;
  readonly recording: string | undefined;
  /** Why the command line alone rules it out. */
  readonly ruledOut: string | undefined;
}

export function isSuite(sources: readonly string[]): boolean {
  return sources.length > 1 || sources.some((source) => builtinSuite(source));
}

function listed(source: string): Listed[] {
  const members = builtinSuite(source)?.map(({ scenario, vars }) => {
    const name = Object.keys(vars).length === 0 ? scenario : `${scenario} (${formatFields(vars)})`;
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
    throw new OptionError(`--set ${stray}: none of these scenarios has that variable. ${choice}`);
  }
  return list.map((each, index) => {
    const own = Object.entries(vars).filter(([name]) => declared[index]?.includes(name));
    return { ...each, vars: { ...each.vars, ...Object.fromEntries(own) } };
  });
}

/** `run.jsonl` becomes `run.03-late-keyframe.jsonl`. */
function recordingOf({ record, overwrite }: ProxyFlags, source: string, index: number): string | undefined {
  if (record === undefined) return undefined;
  const { dir, name, ext } = parse(record);
  const title = basename(source.replace(/^builtin:/, "")).replace(/\.(ya?ml|json)$/i, "");
  const path = format({ dir, ext, name: `${name}.${String(index + 1).padStart(2, "0")}-${title}` });
  if (!overwrite && existsSync(path)) throw cannotWrite(path, { code: "EEXIST" });
  return path;
}

/** Throws if the scenario cannot run with the draft and the transports that the flags ask for. */
async function requireFit(scenario: Scenario, flags: ProxyFlags): Promise<void> {
  const { requireDraft: draft, limit, transport, upstreamTransport = transport } = flags;
  if (draft !== undefined) requireRunnable(scenario, { draft, maxHoldMs: limit?.maxHoldMs });
  const links = flags.network === undefined ? (scenario.spec.network ?? []) : [];
  for (const side of new Set<Side>(links.map(({ leg = "client" }) => leg))) {
    const { name, hasPackets } = await loadTransport(side === "client" ? transport : upstreamTransport);
    if (!hasPackets)
      throw new OptionError(`only the quic transport can impair packets, and the ${side}'s leg uses ${name}`);
  }
}

export async function membersOf(
  sources: readonly string[],
  flags: ProxyFlags,
  options: ProxyOptions,
): Promise<Member[]> {
  const members: Member[] = [];
  const { maxScenarioBytes: maxBytes, maxHoldMs } = options.limits ?? {};
  for (const [index, each] of (await withValues(sources.flatMap(listed), options)).entries()) {
    const scenario = await loadScenario(each.source, { vars: each.vars, maxBytes });
    if (each.isNamed || flags.requireDraft === undefined) requireRunnable(scenario, { maxHoldMs });
    const ruledOut = await requireFit(scenario, flags).then(() => undefined, messageOf);
    if (ruledOut !== undefined && each.isNamed) throw new OptionError(`Cannot run ${each.name}: ${ruledOut}`);
    members.push({ ...each, scenario, ruledOut, recording: recordingOf(flags, each.source, index) });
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
