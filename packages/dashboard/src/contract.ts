// The JSON that the page is given, by the control API or inside an exported file.

import type { ActionKind, DraftId, Site, Support } from "@moqtap/capability";
import type { LegInfo, ProxyEvent, Side, Track } from "@moqtap/engine";
import type { Trace } from "./trace/trace.js";

/** `bytes` has each part of the namespace and then the name, in hex. It is there where a part is not UTF-8. */
export interface TrackLine {
  readonly namespace: readonly string[];
  readonly name?: string;
  readonly bytes?: readonly string[];
}

/** A value as JSON holds it: a bigint is a decimal string, and bytes are hex. */
export type Json<T> = T extends bigint | Uint8Array
  ? string
  : T extends Track
    ? TrackLine
    : T extends object
      ? { [Key in keyof T]: Json<T[Key]> }
      : T;

/** A line of a recording or of the event stream. `byteFields` has the paths of a message's fields that are hex. */
export type EventLine = (Json<ProxyEvent> & { readonly byteFields?: readonly string[] }) | EventsLost;

/** Stands for events that a slow reader or disk did not get. */
export interface EventsLost {
  readonly type: "EventsLost";
  readonly count: number;
}

export type EventOf<Type extends EventLine["type"]> = Extract<EventLine, { type: Type }>;

export interface DraftInfo {
  readonly draft: DraftId;
  readonly installed: boolean;
  readonly capabilities: readonly { site: Site; action: ActionKind; support: Json<Support> }[];
  /** Names by decimal code. */
  readonly codes: Readonly<Record<"termination" | "reset" | "status", Readonly<Record<string, string>>>>;
}

export interface StreamInfo {
  readonly key: string;
  readonly from: Side;
  readonly streamId: string;
  readonly kind: string;
  readonly openedAt: number;
  readonly track?: string;
  readonly groupId?: string;
}

export interface SessionInfo {
  readonly id: number;
  readonly draft?: DraftId;
  readonly client?: LegInfo;
  readonly relay?: LegInfo;
  readonly remoteAddress?: string;
  readonly path?: string;
  readonly startedAt: number;
  readonly ended?: { at: number; by: Side | "proxy"; code: string; reason: string; failed: boolean };
}

export interface RuleInfo {
  readonly name: string;
  readonly enabled: boolean;
  readonly fired: number;
  /** As a scenario file states it. */
  readonly rule: Readonly<Record<string, unknown>>;
}

export interface GateInfo {
  readonly name: string;
  readonly released: boolean;
}

export interface Status {
  /** An ISO date. */
  readonly startedAt: string;
  /** Ms since then, on the clock of events. */
  readonly time: number;
  readonly url: string;
  readonly upstream: string;
  readonly rules: readonly RuleInfo[];
  readonly gates: readonly GateInfo[];
  readonly shaping: unknown;
  readonly network: unknown;
  readonly networkPresets: readonly string[];
  /** Why a part cannot be changed, for those that cannot. */
  readonly unavailable: { readonly rules?: string; readonly network?: string };
}

/** What an exported page holds. */
export interface RecordedRun {
  readonly name: string;
  readonly startedAt: string;
  readonly upstream: string;
  readonly warnings: readonly string[];
  readonly drafts: readonly DraftInfo[];
  /** Packed. */
  readonly trace: Trace;
}
