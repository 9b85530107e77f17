// What every kind of fault gives the search.

import type { Side } from "@moqtap/engine";
import type { Site, Sites } from "../traffic/sites.js";

/** What a peer may lose by a fault without being at fault: nothing, the group that it hit, its track, or everything. */
export type Harm = "none" | "group" | "track" | "session";

/** Any longer, and a sound peer may take a wait for a dead session. */
export const LONGEST_HOLD_MS = 2500;

/** A part of a scenario, as it would be written. */
export interface Parts {
  readonly rules: readonly ({ readonly name: string } & Readonly<Record<string, unknown>>)[];
  readonly marks?: readonly object[];
  readonly transport?: object;
}

export interface Fault {
  /** Names its rule and its file. Faults that look alike to their receiver have the same. */
  readonly name: string;
  /** Tells apart the faults of one name that can go at one site. The plainest has none. */
  readonly variant?: string;
  /** What happens, as a clause. */
  readonly words: string;
  /** The peer that has to cope. */
  readonly target: Side;
  readonly harm: Harm;
  readonly site: Site;
  /** What it waits for. */
  readonly until?: Site;
  /** It lets its site's unit pass, and then closes this session while a peer acts on that. */
  readonly closesAfterSite?: number;
  /** Alone, it would only repeat another fault. */
  readonly isOnlyForPairs?: boolean;
  /** A "light" fault changes no state that another could meet. A "sweeping" one changes the rest of the run. */
  readonly weight?: "light" | "sweeping";
  /** A second one in the same run would be illegal, or would undo it. */
  readonly isUnique?: boolean;
  /** It is a test of the other peer as well. */
  readonly reachesBoth?: boolean;
  /** A client may answer it with a new session, and leave the old one's media behind. */
  readonly invitesRedial?: boolean;
  /** It ends its site's request for the peer that asked: with a message or a reset of its own, or one that it draws. */
  readonly endsRequest?: "itself" | "through its peer";
  /** What it tells the peer that asked is reason enough never to ask again. */
  readonly isLastWord?: boolean;
  /** When it keeps a peer waiting in a clean run's time, if it then passes by itself. */
  readonly lasts?: readonly [from: number, to: number];
  /** The name of a fault that does a part of what this one does, which may be enough. */
  readonly plainer?: string;
  /** `name` is free in the scenario, and so is any that starts with it. */
  write(name: string): Parts;
}

/** Whether a peer may give up its track or its session after it. */
export const isFinal = ({ harm }: Fault): boolean => harm === "session" || harm === "track";

export interface FaultKind {
  /** What `--faults` calls it. */
  readonly name: string;
  /** Whether a network or a peer that keeps to the draft could do it. */
  readonly isLawful: boolean;
  derive(sites: Sites): Iterable<Fault>;
}

/** The rule that does `action` to a site's unit, once. */
export function ruleAt({ unit, match, skip }: Site, name: string, action: unknown): Parts["rules"][number] {
  return { name, on: unit.site, match, scope: "run", ...(skip > 0 && { skip }), times: 1, do: action };
}

/** The mark for the rule `name` to wait on, and the moment `afterMs` after a site's unit has left. */
export function cueAt({ unit, match, skip }: Site, name: string, afterMs: number): { mark: object; moment: object } {
  const cue = `${name}-cue`;
  return {
    mark: { name: cue, on: unit.site, match },
    moment: { rule: cue, ...(skip > 0 && { count: skip + 1 }), ...(afterMs > 0 && { plus: ms(afterMs) }) },
  };
}

/** For a fault that is one rule at its site. */
export function doing(site: Site, action: unknown): Pick<Fault, "site" | "write"> {
  return { site, write: (name) => ({ rules: [ruleAt(site, name, action)] }) };
}

/** What the loss of a site's unit costs. */
export function harmOfLosing({ stream }: Site): Harm {
  return stream?.isDispensable ? "group" : "session";
}

/** A word for a site's unit in a fault's name. */
export function nounOf({ unit }: Site): string {
  if (unit.site === "stream-header") return unit.stream === "fetch" ? "fetch" : "group";
  if (unit.site === "stream-end") return unit.stream === "request" ? "request-end" : "fin";
  return unit.role ?? unit.site;
}

export const SIDES: readonly Side[] = ["client", "relay"];

export const ms = (time: number): string => `${Math.ceil(time / 10) * 10}ms`;

export const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString("hex");
