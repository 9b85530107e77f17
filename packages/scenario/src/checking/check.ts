// Says before any traffic which rules a draft would refuse, and which could never match.

import { type ActionKind, Capabilities, type CapCtx, type DraftId, type Site as EngineSite } from "@moqtap/capability";
import { codecFor, explainRefusal, installedDrafts, whyNotInjectable } from "@moqtap/capability/internal";
import { type Action, DEFAULT_LIMITS, Gate, type StreamAction } from "@moqtap/engine";
import type { Codec } from "@moqtap/wire";
import { actsOnSession, NotPossible, sessionAction, streamAction, unitAction } from "../actions/build-action.js";
import type { Scenario } from "../loading/load.js";
import { describeProblem, type Path, type Problem, ScenarioError } from "../loading/problems.js";
import { targetOf, triggerOf } from "../loading/references.js";
import { isAmongDrafts } from "../matching/matching.js";
import { nameOf, SESSION_ACTIONS } from "../syntax/actions.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { Selector, Site } from "../syntax/match.js";
import type { RuleSpec, ScenarioSpec } from "../syntax/scenario.js";
import { whyNotEditable } from "./edits.js";
import {
  messagesOf,
  selectsCancel,
  streamsOf,
  whyNeverMatches,
  whyNeverSelects,
  whyNeverSent,
} from "./never-matches.js";
import { shadowsOf, whyShadowed } from "./shadows.js";

export interface CheckOptions {
  /** Default: every installed draft that the scenario's `drafts` admits. */
  readonly draft?: DraftId;
  /** The engine's longest hold. */
  readonly maxHoldMs?: number;
  /** Leaves out the rules that an earlier one leaves nothing for, where the caller knows better which are on. */
  readonly ignoresOrder?: boolean;
}

/** Something in a scenario that cannot work on some drafts. */
export interface Finding {
  /** An error is in a part that works on none of the drafts that were checked. A note is in one that works. */
  readonly severity: "error" | "warning" | "note";
  readonly drafts: readonly DraftId[];
  /** The place, the part's name, and the reason. */
  readonly message: string;
}

const ENGINE_SITES: Readonly<Record<Site, EngineSite>> = {
  control: "Control",
  "stream-open": "StreamOpen",
  "stream-header": "StreamHeader",
  object: "Object",
  datagram: "Datagram",
  "stream-end": "StreamEnd",
};

const MAX_CODE = 2n ** 62n - 1n;

/** The facts of each kind of unit that a rule could take. */
function possibleUnits({ on, match = {} }: RuleSpec, codec: Codec): CapCtx[] {
  const selector = { on, ...match };
  if (on === "datagram") return [{ payloadDelimited: codec.traits.datagramPayloadDelimited ? undefined : false }];
  const onlyFetches = match.stream?.every((stream) => stream === "fetch");
  if (on !== "control" && on !== "stream-end")
    return [{ lateOpen: true, streamKind: onlyFetches ? "fetch" : undefined }];
  const streams =
    on === "control" ? streamsOf(selector, messagesOf(selector, codec), codec) : (match.stream ?? ["data"]);
  return streams.map((stream) => ({ streamRole: stream === "control" || stream === "request" ? stream : "data" }));
}

function refusalOf(rule: RuleSpec, site: Site, { variant }: Action | StreamAction, codec: Codec): string | undefined {
  if ("code" in variant && variant.code > MAX_CODE)
    return explainRefusal({ kind: "ErrorCodeOutOfRange", code: variant.code });
  const kinds = ("inner" in variant ? [variant, variant.inner] : [variant]).map(
    ({ kind }): ActionKind => (kind === "Drop" ? "DropElide" : kind),
  );
  if ("letPass" in variant) kinds.push("LetPass");
  const refusals = possibleUnits(rule, codec).map((facts) =>
    kinds
      .map((kind) => Capabilities.forDraft(codec.draft).supports(ENGINE_SITES[site], kind, facts))
      .find((each) => "refusal" in each),
  );
  const [first] = refusals;
  if (!first || refusals.includes(undefined)) return undefined;
  const name = `${nameOf(rule.do)}${"letPass" in variant ? " with letPass" : ""}`;
  return `${explainRefusal(first.refusal)} (${first.refusal.kind}: ${name} on ${site}).`;
}

function whyRefused(rule: RuleSpec, codec: Codec): string | undefined {
  const materials = { codec, gate: (): Gate => new Gate(), streamKey: (): string => "" };
  const notInjectable = rule.do.inject && whyNotInjectable(codec, rule.do.inject.message);
  if (notInjectable) return `${notInjectable}.`;
  try {
    if (!rule.on || actsOnSession(rule)) return void sessionAction(rule.do, rule.name, codec);
    const build = rule.on === "stream-open" || rule.on === "stream-header" ? streamAction : unitAction;
    const edits = rule.do.edit ?? (rule.do.delay ?? rule.do.hold)?.then?.edit;
    return refusalOf(rule, rule.on, build(rule.do, materials), codec) ?? (edits && whyNotEditable(rule, edits, codec));
  } catch (error) {
    if (error instanceof NotPossible) return error.message;
    throw error;
  }
}

function takesCancel({ on, match = {} }: RuleSpec, codec: Codec): boolean {
  return on === "control" && selectsCancel(match, codec) && messagesOf(match, codec).length === 0;
}

function whyCancelRefused(rule: RuleSpec, codec: Codec): string | undefined {
  const { pass, drop, delay, hold } = rule.do;
  const then = (delay ?? hold)?.then;
  if (SESSION_ACTIONS.includes(nameOf(rule.do))) return whyRefused({ ...rule, match: {} }, codec);
  const isPossible = pass || drop || ((delay || hold) && (!then || then.pass));
  return isPossible ? undefined : "the draft cancels by ending a stream, which can only be dropped, delayed or held.";
}

/** What is wrong with a rule on any draft. */
function whyIdle(rule: RuleSpec, shadow: RuleSpec | undefined, maxHoldMs: number): string | undefined {
  const wait = Math.max(rule.do.delay?.by ?? 0, rule.do.openAfter ?? 0, triggerOf(rule)?.timeout ?? 0);
  if (wait > maxHoldMs) return `would be cut short: the longest hold is ${maxHoldMs} ms. Raise the limit maxHoldMs.`;
  if (targetOf(rule) === rule.name && triggerOf(rule) && (rule.when || triggerOf(rule)?.phase !== "arrived")) {
    return "could never fire: it waits for itself.";
  }
  if (rule.when && rule.scope !== "run" && (rule.skip || (rule.every ?? 1) > 1)) {
    return 'could never fire: its moment comes once in a session. For the nth time, put count inside "when".';
  }
  return shadow && whyShadowed(shadow);
}

function prefixed(prefix: string, why: string | undefined): string | undefined {
  return why && `${prefix}: ${why}`;
}

function never(why: string | undefined): string | undefined {
  return prefixed("could never match", why);
}

/** What is wrong with a rule on one draft, in words that follow its name. */
export function problemOfRule(rule: RuleSpec, codec: Codec): string | undefined {
  if (takesCancel(rule, codec)) return prefixed("would be refused", whyCancelRefused(rule, codec));
  return (
    never(rule.on && whyNeverMatches({ on: rule.on, ...rule.match }, codec)) ??
    prefixed("would be refused", whyRefused(rule, codec))
  );
}

function whyNeverCounts(steps: readonly Selector[], codec: Codec): string | undefined {
  return steps.map((step) => whyNeverSelects(step, codec)).find(Boolean);
}

/** What is wrong with an expectation that no installed draft could meet. */
export function unmatchableProblems({ steps }: ExpectationSpec, path: Path): Problem[] {
  const reasons = installedDrafts().map((draft) => whyNeverCounts(steps, codecFor(draft) as Codec));
  return reasons.length > 0 && reasons.every(Boolean)
    ? [{ path, message: `could never match: ${reasons.at(-1)}` }]
    : [];
}

interface Part {
  readonly path: Path;
  readonly title: string;
  /** What `problem` depends on, besides the draft. */
  readonly subject: object;
  problem(codec: Codec): string | undefined;
  /** What is wrong on every draft that has no problem of its own. */
  readonly otherwise?: string;
}

/** An edit checks the whole scenario again, between two packets. The parts that it leaves alone cost a look-up. */
const knownProblems = new WeakMap<object, { codecs: readonly Codec[]; reasons: (string | undefined)[] }>();

function reasonsOf({ subject, problem, otherwise }: Part, codecs: readonly Codec[]): (string | undefined)[] {
  let known = knownProblems.get(subject);
  if (known?.codecs.length !== codecs.length || known.codecs.some((codec, index) => codec !== codecs[index])) {
    known = { codecs, reasons: codecs.map(problem) };
    knownProblems.set(subject, known);
  }
  return known.reasons.map((reason) => reason ?? otherwise);
}

function partsOf(spec: ScenarioSpec, { maxHoldMs = DEFAULT_LIMITS.maxHoldMs, ignoresOrder }: CheckOptions): Part[] {
  const shadows = ignoresOrder ? [] : shadowsOf(spec.rules);
  return [
    ...Object.entries(spec.sessions ?? {}).map(([name, naming]) => ({
      path: ["sessions", name],
      title: `session "${name}"`,
      subject: naming,
      problem: (codec: Codec) => never(whyNeverSent(naming.sends, codec)),
    })),
    ...spec.marks.map(({ name, selector }, index) => ({
      path: ["marks", index],
      title: `mark "${name}"`,
      subject: selector,
      problem: (codec: Codec) => never(whyNeverSelects(selector, codec)),
    })),
    ...spec.rules.map((rule, index) => ({
      path: ["rules", index],
      title: `rule "${rule.name}"`,
      subject: rule,
      problem: (codec: Codec) => problemOfRule(rule, codec),
      otherwise: whyIdle(rule, shadows[index], maxHoldMs),
    })),
    ...spec.expect.map(({ steps }, index) => ({
      path: ["expect", index],
      title: "the expectation",
      subject: steps,
      problem: (codec: Codec) => never(whyNeverCounts(steps, codec)),
    })),
    ...(spec.shaping?.classes ?? []).map(({ name, match = {} }, index) => ({
      path: ["shaping", "classes", index],
      title: `class "${name}"`,
      subject: match,
      problem: () =>
        never(match.kind === "fetch" && match.trackAlias ? "a fetch stream has no alias." : undefined) ??
        never(match.kind === "datagram" && match.subgroupId ? "a datagram has no subgroup." : undefined),
    })),
  ];
}

/** The drafts that a check covers. Throws a ScenarioError if it could cover none that was asked for. */
export function draftsToCheck({ spec, locate }: Scenario, draft?: DraftId): DraftId[] {
  const wanted = (draft === undefined ? installedDrafts() : [draft]).filter((each) => isAmongDrafts(spec.drafts, each));
  const drafts = wanted.filter((each) => codecFor(each));
  if (drafts.length > 0 || (draft === undefined && !spec.drafts)) return drafts;
  const fault = wanted.length > 0 ? `draft ${draft} is not installed.` : `leaves out draft ${draft}.`;
  const message = draft === undefined ? "none of these drafts is installed." : fault;
  throw new ScenarioError(describeProblem({ path: ["drafts"], message }, locate));
}

/** Checks a scenario against the drafts that are loaded. */
export function checkScenario(scenario: Scenario, options: CheckOptions = {}): Finding[] {
  const drafts = draftsToCheck(scenario, options.draft);
  const codecs = drafts.map((draft) => codecFor(draft) as Codec);
  return partsOf(scenario.spec, options).flatMap((part) => {
    const { path, title } = part;
    const reasons = reasonsOf(part, codecs);
    const severity = reasons.includes(undefined) ? "warning" : "error";
    return [...new Set(reasons)].flatMap((reason): Finding[] => {
      if (reason === undefined) return [];
      const affected = drafts.filter((_, index) => reasons[index] === reason);
      const isGeneral = affected.length === drafts.length && drafts.length > 1;
      const where = isGeneral ? "" : `on draft${affected.length > 1 ? "s" : ""} ${affected.join(", ")}, `;
      const message = describeProblem({ path, message: `${where}${title} ${reason}` }, scenario.locate);
      return [{ severity, drafts: affected, message }];
    });
  });
}

/** Throws a ScenarioError that lists the errors, if there are any. Returns the warnings. */
export function requireRunnable(scenario: Scenario, options: CheckOptions): Finding[] {
  const findings = checkScenario(scenario, options);
  const errors = findings.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new ScenarioError(errors.map(({ message }) => message).join("\n"));
  return findings;
}
