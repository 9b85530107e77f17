// The JSON that the page is given, by the control API or inside an exported file.

import type { ActionKind, DraftId, Site, Support } from "@moqtap/capability";
import type { Judgement, LegInfo, Side } from "@moqtap/engine";
import type { Json } from "@moqtap/recording";

export interface DraftInfo {
  readonly draft: DraftId;
  readonly installed: boolean;
  readonly capabilities: readonly { site: Site; action: ActionKind; support: Json<Support> }[];
  /** Names by decimal code. */
  readonly codes: Readonly<Record<"termination" | "reset" | "status", Readonly<Record<string, string>>>>;
  /** Names by message type, then by a field's path without places in lists, then by decimal value. */
  readonly values: Readonly<Record<string, Readonly<Record<string, Readonly<Record<string, string>>>>>>;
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
  readonly hits: number;
  readonly fired: number;
  /** Why it can do nothing, as things stand. */
  readonly warnings: readonly string[];
  /** Why some of its hits did not reproduce the fault. */
  readonly notes: readonly string[];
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
  /** How the run stands if it ends now. */
  readonly verdict: Judgement | undefined;
  /** Why a part cannot be changed, for those that cannot. */
  readonly unavailable: { readonly rules?: string; readonly network?: string };
}
