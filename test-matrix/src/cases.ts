// Lists the cases of one draft: each site, on each shape that reaches it, with each answer.

import type { ActionKind, CapCtx, Site, StreamShape } from "@moqtap/capability";
import { ACTION_KINDS, SITES } from "@moqtap/capability/internal";
import type { ConnectionKind, Side } from "@moqtap/engine";
import { type Build, isStreamAction, isStreamSite } from "./rules.js";
import { type Carrier, type Edit, LONG_PAYLOAD, type Shape } from "./traffic.js";

export type Legs = Readonly<Record<Side, ConnectionKind>>;

/** Where a hook is asked. */
export interface Setting extends Build {
  readonly site: Site;
  readonly shape: Shape;
  readonly legs: Legs;
  readonly payloads?: false;
  readonly lateOpen?: true;
  /** At StreamEnd: how the stream ends, if not with FIN. */
  readonly ending?: "reset" | "stop";
}

/** What the hook answers. */
export interface Attempt {
  readonly kind: ActionKind;
  /** What a Delay or Hold wraps. Default Pass. */
  readonly inner?: ActionKind;
  readonly code?: bigint;
  /** Where Truncate, FinishStream or FinishAfter cuts. */
  readonly cut?: number;
  readonly twist?:
    | "other length"
    | "oversized"
    | "already closing"
    | "unknown target"
    | "for a while"
    | "no such field";
}

export interface Case extends Setting, Attempt {}

const DATA: readonly Carrier[] = ["subgroup", "fetch"];
const MESSAGES: readonly Carrier[] = ["control", "request", "reply"];
const CODED: readonly ActionKind[] = ["Truncate", "ResetStream", "StopSending", "CloseSession", "Reject"];
const EDGE_CODES = [-1n, 0n, 2n ** 32n - 1n, 2n ** 32n, 2n ** 62n - 1n, 2n ** 62n];
const OVERSIZED = Buffer.alloc(70_000);

/** Every case runs on the first of `legs`. The others are for the code ranges. */
export function casesOf(build: Build, legs: readonly [Legs, ...Legs[]]): Case[] {
  const sites: readonly Site[] = build.unreachableOnly ? ["Control", "Object"] : SITES;
  return sites.flatMap((site) => {
    const seen = new Set<Carrier>();
    return settingsOf({ ...build, site, legs: legs[0] }).flatMap((setting) => {
      const { carrier } = setting.shape;
      const ordinary = !seen.has(carrier);
      seen.add(carrier);
      // Without a codec, the proxy cannot tell one shape from another.
      if (!build.installed && !ordinary && !setting.lateOpen) return [];
      // An answer of the wrong type fails before the unit matters, so one shape of each carrier shows it.
      const kinds = ACTION_KINDS.filter((kind) => (ordinary && !build.unreachableOnly) || fitsSite(site, kind));
      const attempts = kinds.flatMap((kind) => variantsOf(setting, kind));
      if (!isStreamSite(site)) attempts.push(...compositionsOf(setting, ordinary));
      const cases = attempts.map((attempt) => ({ ...setting, ...attempt }));
      return ordinary && build.installed ? [...cases, ...executorCases(setting, legs)] : cases;
    });
  });
}

function fitsSite(site: Site, kind: ActionKind): boolean {
  return kind === "ReplaceObject" ? site === "Object" : isStreamAction(kind) === isStreamSite(site);
}

function settingsOf(base: Omit<Setting, "shape">): Setting[] {
  const { shapes, controlStreams, fetchAnsweredOn } = base.traffic;
  const on = (carriers: readonly Carrier[]): Setting[] =>
    shapes.filter(({ carrier }) => carriers.includes(carrier)).map((shape) => ({ ...base, shape }));
  // Shapes that differ only in their target are one and the same stream.
  const streams = on(DATA).filter(({ shape }) => shape.index === 1);
  const opened = streams.filter(({ shape }) => shape.carrier !== "fetch" || fetchAnsweredOn === "own-stream");
  switch (base.site) {
    case "Control":
      return on(MESSAGES);
    case "Object":
      return [...on(DATA), ...on(DATA).map((setting) => ({ ...setting, payloads: false as const }))];
    case "Datagram":
      return on(["datagram"]);
    case "StreamOpen":
      return [...opened, ...(controlStreams === "bidirectional" ? [] : on(["control"]))];
    case "StreamHeader":
      return [...opened, ...opened.map((setting) => ({ ...setting, lateOpen: true as const }))];
    case "StreamEnd": {
      const plain = [...streams.filter(({ shape }) => (shape.subgroupIdMode ?? 2) === 2), ...on(MESSAGES)];
      const cuttable = plain.filter(({ shape }) => shape.carrier === "subgroup" || shape.carrier === "reply");
      const cut = cuttable.flatMap((setting) => (["reset", "stop"] as const).map((ending) => ({ ...setting, ending })));
      return [...plain, ...cut];
    }
  }
}

function variantsOf({ site, shape, installed }: Setting, kind: ActionKind): Attempt[] {
  const variants: Omit<Attempt, "kind">[] = [{}];
  const cuts = kind === "Truncate" || kind === "FinishStream";
  if (kind === "ReplacePayload" && site === "Object") variants.push({ twist: "other length" });
  if (kind === "Replace" && site === "Datagram") variants.push({ twist: "oversized" });
  if (kind === (isStreamSite(site) ? "EditHeader" : "Edit") && installed) variants.push({ twist: "no such field" });
  if (kind === "SerializeAfter" && isStreamSite(site)) variants.push({ twist: "unknown target" });
  if (kind === "FinishAfter" && isStreamSite(site)) variants.push({ cut: 0 }, { cut: shape.before.length + 4 });
  if (kind === "Blackhole" && shape.carrier !== "datagram") variants.push({ twist: "for a while" });
  if (cuts && installed && (site === "Object" || site === "Control")) variants.push({ cut: 0 }, { cut: 1000 });
  return variants.map((variant) => ({ kind, ...variant }));
}

/** Every nesting on an ordinary shape. On the others, those whose inner verdict depends on the unit. */
function compositionsOf({ site, installed }: Setting, ordinary: boolean): Attempt[] {
  if (!installed) return [];
  if (ordinary) {
    const inners = ACTION_KINDS.filter((kind) => kind !== "Pass" && kind !== "ReplaceObject" && fitsSite(site, kind));
    return inners.flatMap((inner) => (["Delay", "Hold"] as const).map((kind) => ({ kind, inner })));
  }
  if (site !== "Object" && site !== "Datagram") return [];
  return [
    { kind: "Delay", inner: "DropElide" },
    { kind: "Hold", inner: "ReplacePayload" },
  ];
}

/** The refusals that depend on a code, or on the session's state. */
function executorCases(setting: Setting, everyLegs: readonly Legs[]): Case[] {
  const { site, shape } = setting;
  const cases: Case[] = isStreamSite(site) ? [] : [{ ...setting, kind: "CloseSession", twist: "already closing" }];
  if (shape.carrier === "fetch" || (shape.carrier === "control" && site !== "Control")) return cases;
  for (const kind of CODED.filter((coded) => fitsSite(site, coded))) {
    for (const legs of everyLegs) cases.push(...EDGE_CODES.map((code) => ({ ...setting, legs, kind, code })));
  }
  return cases;
}

/** The bytes of a Replace or ReplacePayload. */
export function replacementOf({ site, shape, kind, inner, twist, traffic }: Case): Uint8Array {
  if (twist === "oversized") return OVERSIZED;
  if ((inner ?? kind) !== "ReplacePayload")
    return traffic.setup.client.length > 1 ? traffic.setup.client : traffic.marker;
  return site === "Object" && twist !== "other length" ? Buffer.alloc(shape.payloadLength, "#") : LONG_PAYLOAD;
}

export function editOf({ site, shape, twist }: Case): Edit {
  const edit = isStreamSite(site) ? shape.headerEdit : shape.edit;
  return edit && twist !== "no such field" ? edit : { fields: { colour: 1 }, bytes: undefined };
}

/** The name by which the table knows the case's stream. */
export function streamOf({ shape: { carrier } }: Setting): StreamShape | undefined {
  if (carrier === "datagram") return undefined;
  return carrier === "reply" ? "request" : carrier;
}

/** Names the cell of the table that a case tries. */
export function cellKeyOf(testCase: Case): string {
  return [testCase.traffic.draft, testCase.site, streamOf(testCase), testCase.lateOpen, testCase.kind].join();
}

/** What is known before the unit arrives. */
export function streamFacts(setting: Setting): CapCtx {
  const stream = streamOf(setting);
  const { lateOpen } = setting;
  return stream === "control" || stream === "request" ? { streamRole: stream } : { streamKind: stream, lateOpen };
}

/** What is known once it has. */
export function unitFacts(testCase: Case): CapCtx {
  const { shape, installed, traffic } = testCase;
  const facts = { ...streamFacts(testCase), replacementLength: replacementOf(testCase).length };
  if (shape.carrier !== "datagram") {
    const { index: indexInStream, subgroupIdMode, isStatus: isStatusObject, payloadLength } = shape;
    return { ...facts, indexInStream, subgroupIdMode, isStatusObject, payloadLength };
  }
  const headerDecoded = installed && !shape.malformed;
  const payloadDelimited = headerDecoded && !shape.isStatus && traffic.datagramPayloadDelimited;
  return { ...facts, headerDecoded, payloadDelimited, isStatusObject: headerDecoded ? shape.isStatus : undefined };
}

/** Enough words to tell a case from all others of its draft. */
export function nameOf({ site, shape, kind, inner, code, cut, twist, legs, ...setting }: Case): string {
  const details = [
    twist,
    code !== undefined && `code ${code}`,
    cut !== undefined && `after ${cut} bytes`,
    `${shape.name} from the ${shape.from}`,
    setting.payloads === false && "payloads: false",
    setting.lateOpen && "lateOpen",
    setting.ending && `ended by a ${setting.ending}`,
    legs.client !== legs.relay && `${legs.client} client and ${legs.relay} relay`,
  ];
  return `${kind}${inner ? `(${inner})` : ""} at ${site}: ${details.filter(Boolean).join("; ")}`;
}
