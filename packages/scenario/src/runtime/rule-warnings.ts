// Why a rule of a running scenario does nothing, where the traffic so far can tell.

import type { Track } from "@moqtap/engine";
import type { Codec } from "@moqtap/wire";
import { problemOfRule } from "../checking/check.js";
import { atTime, shortened } from "../matching/describe.js";
import { namesMatch } from "../matching/matching.js";
import type { RuleSpec } from "../syntax/scenario.js";
import type { Rule } from "./rule.js";

const MAX_TRACKS_NAMED = 5;

/** How the run stands. */
export interface Situation {
  /** In ms since the first session started. */
  readonly elapsed: number;
  /** Of the open sessions, or else of the latest one. */
  readonly codecs: readonly Codec[];
  readonly tracks: readonly Track[];
  isReleased(gate: string): boolean;
}

const knownProblems = new WeakMap<RuleSpec, Map<Codec, string | undefined>>();

function onDraft(spec: RuleSpec, codec: Codec): string | undefined {
  const known = knownProblems.get(spec) ?? new Map<Codec, string | undefined>();
  knownProblems.set(spec, known);
  if (!known.has(codec)) known.set(codec, problemOfRule(spec, codec));
  const problem = known.get(codec);
  return problem && `On draft ${codec.draft} it ${problem}`;
}

function aboutTrack({ spec: { match = {} }, tally }: Rule, tracks: readonly Track[]): string | undefined {
  if (tally.hits > 0 || tracks.length === 0 || tracks.some((track) => namesMatch(match, track))) return undefined;
  const written = ({ namespace, name }: Track): string =>
    shortened(`{ namespace: ${JSON.stringify(namespace)}, track: ${JSON.stringify(name ?? "")} }`);
  const named = [...new Set(tracks.map(written))].slice(0, MAX_TRACKS_NAMED);
  return `No track so far has that name. To match one, write ${named.join(" or ")}.`;
}

function aboutTime({ spec, trigger, tally, due, latches }: Rule, elapsed: number): string | undefined {
  const passed = (ms: number): string =>
    `Its time has passed: that was ${atTime(ms)}, counted from the first session's start.`;
  const ends = spec.match?.time?.map(({ max = Number.POSITIVE_INFINITY }) => Number(max));
  if (ends && Math.max(...ends) < elapsed) return passed(Math.max(...ends));
  if (tally.hits > 0 && spec.when) return undefined;
  const moment = trigger?.time === undefined ? undefined : trigger.time + (trigger.plus ?? 0);
  if (moment !== undefined && moment < elapsed) return passed(moment);
  const isSpent = due === "disabled" && [...latches.values()].every(({ gate }) => gate.released);
  return isSpent ? "Its moment came while it was switched off." : undefined;
}

function aboutGate({ spec, trigger }: Rule, situation: Situation): string | undefined {
  if (trigger?.gate === undefined || !situation.isReleased(trigger.gate)) return undefined;
  return `Its gate "${trigger.gate}" is released, so it ${spec.when ? "does nothing more" : "holds nothing"} until the gate is closed.`;
}

export function warningsOn(rule: Rule, situation: Situation): string[] {
  return [
    ...situation.codecs.map((codec) => onDraft(rule.spec, codec)),
    aboutTrack(rule, situation.tracks),
    aboutTime(rule, situation.elapsed),
    aboutGate(rule, situation),
  ].filter((warning) => warning !== undefined);
}
