// The hook that a scenario gives a session. It asks for no more than the rules need, since each ask has a cost.

import type { Action, ControlContext, Hook, HookContext, StreamAction } from "@moqtap/engine";
import type { ControlMessage } from "@moqtap/wire";
import { targetOf } from "../loading/references.js";
import { eventsOf } from "../matching/matching.js";
import { asCancelMessage, type Observation } from "../matching/observation.js";
import { type Selector, SITES, type Site } from "../syntax/match.js";
import type { MarkSpec, RuleSpec } from "../syntax/scenario.js";
import type { SessionRules } from "./session-rules.js";

/** What some rules need of the engine. */
export interface Needs {
  readonly sites: ReadonlySet<Site>;
  readonly lateOpen: boolean;
  readonly awaitTrackNames: boolean;
}

export const EVERY_SITE: ReadonlySet<Site> = new Set(SITES);

/** Whether data must have its track's name to be judged the same way however it races with the control stream. */
function needsName(keys: Selector, draws: boolean): boolean {
  const isData = keys.on
    ? keys.on !== "control" && keys.on !== "stream-open"
    : !eventsOf(keys).includes("ControlMessage");
  return isData && Boolean(draws || keys.track || keys.namespace || keys.groupIndex || keys.liveIndex);
}

export function needsOf(rules: readonly RuleSpec[], marks: readonly MarkSpec[]): Needs {
  const sites = new Set(rules.flatMap(({ on }) => on ?? []));
  // A throttle reaches only streams that are read before they are forwarded.
  if (rules.some((rule) => rule.do.throttle)) sites.add("stream-header");
  const targets = new Set(rules.map(targetOf));
  const awaited = marks.filter(({ name }) => targets.has(name));
  const selectors = [
    ...rules.flatMap(({ on, match, probability }) =>
      on ? { keys: { on, ...match }, draws: probability !== undefined } : [],
    ),
    ...awaited.map(({ selector }) => ({ keys: selector, draws: false })),
  ];
  const named = selectors.filter(({ keys, draws }) => needsName(keys, draws));
  // Only data that the hook is asked about can wait for its name.
  for (const { keys } of named) {
    if (keys.on !== "datagram") sites.add("stream-header");
    if (keys.on === "datagram" || !keys.on) sites.add("datagram");
  }
  const lateOpen = rules.some(
    ({ on, do: action }) => on === "stream-header" && (action.openWhen || "openAfter" in action),
  );
  return { sites, lateOpen, awaitTrackNames: named.length > 0 };
}

/** `needs` is asked afresh for each stream, so that a rule that is switched off changes nothing. */
export function hookFor(
  rules: SessionRules,
  unitOf: (seq: number) => Observation | undefined,
  sites: ReadonlySet<Site>,
  needs: () => Needs,
): Hook {
  const at = <Method>(site: Site, method: Method): Method | undefined => (sites.has(site) ? method : undefined);
  // An event's copy is redacted, and a rule may match on a token, or on a name that holds one.
  const unredacted = ({ seq, track }: HookContext): Observation | undefined => {
    const unit = unitOf(seq);
    return !unit || unit.track === track ? unit : { ...unit, track };
  };
  const onUnit = (_: unknown, ctx: HookContext): Action | undefined => rules.decideUnit(unredacted(ctx));
  const onStream = (ctx: HookContext): StreamAction | undefined => rules.decideStream(unredacted(ctx));
  const onControl = (message: ControlMessage, ctx: ControlContext): Action | undefined => {
    const unit = unredacted(ctx);
    return rules.decideUnit(unit && { ...unit, message });
  };
  return {
    payloads: false,
    get skipControlStream(): boolean {
      return needs().sites.has("stream-open");
    },
    get lateOpen(): boolean {
      return needs().lateOpen;
    },
    get awaitTrackNames(): boolean {
      return needs().awaitTrackNames;
    },
    get skipObjects(): boolean {
      return !rules.awaits("object");
    },
    onControlMessage: at("control", onControl),
    onStreamOpen: at("stream-open", onStream),
    onStreamHeader: at("stream-header", (_: unknown, ctx: HookContext) => onStream(ctx)),
    onObject: at("object", onUnit),
    get onDatagram(): Hook["onDatagram"] {
      return needs().sites.has("datagram") ? at("datagram", onUnit) : undefined;
    },
    onCancel: at("control", (_: unknown, ctx: HookContext) => {
      const unit = unredacted(ctx);
      return rules.decideUnit(unit && asCancelMessage(unit));
    }),
    onStreamEnd: at("stream-end", onUnit),
  };
}
