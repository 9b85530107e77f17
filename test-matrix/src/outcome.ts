// What the peers must see in each case, and what the proxy must report. Worked out from the traffic alone.

import type { ActionKind, Refusal } from "@moqtap/capability";
import { hasLastingControl } from "@moqtap/capability/internal";
import type { Impairment, ProxyEvent, Side } from "@moqtap/engine";
import { codeOf, cutOf, DELAY_MS, FIRST_CLOSE_CODE, PEER_CODE, SLICE_GAP_MS, sliceBytesOf } from "./answer.js";
import { type Case, editOf, replacementOf, unitFacts } from "./cases.js";
import { isStreamSite, type Ruling, rule } from "./rules.js";
import { otherSide } from "./traffic.js";

/** The fields that an event must have. */
export interface Report {
  readonly type: ProxyEvent["type"];
  readonly refusal?: Partial<Refusal>;
  readonly [field: string]: unknown;
}

export interface Outcome {
  /** The action's events, in order. */
  readonly reports: readonly Report[];
  readonly impairments?: readonly Impairment["kind"][];
  /** The far peer's datagrams, or its stream in pieces. */
  readonly parts: readonly Uint8Array[];
  /** How the far peer's stream ends. A code is a reset; "absent" means that there is no such stream. */
  readonly end: "fin" | "open" | "absent" | bigint;
  /** The close overtakes the unit, which the peer may or may not get. */
  readonly cutAnywhere?: true;
  /** The objects to be decoded from the far peer's stream. */
  readonly survivors?: readonly string[];
  /** The code with which the source is stopped. */
  readonly stopped?: bigint;
  /** The code with which both legs close. */
  readonly closed?: bigint;
  /** Not even a later stream gets through. */
  readonly silent?: true;
  /** What holds the unit back: time, a gate, or the end of another stream. */
  readonly waits?: "time" | "gate" | "stream";
  /** The peer stream does not exist during the wait. */
  readonly opensLate?: true;
  /** This many bytes that were sent after the target arrive before it. */
  readonly overtakenBy?: number;
  /** The unit, which is `length` bytes long, arrives in pieces of this size. */
  readonly sliced?: { readonly bytes: number; readonly gap: number; readonly length: number };
}

const MAX_CODE = { quic: 2n ** 62n - 1n, webtransport: 2n ** 32n - 1n };
const CONTENT: readonly ActionKind[] = [
  "Pass",
  "Replace",
  "ReplacePayload",
  "RewritePayload",
  "DropElide",
  "Duplicate",
  "Slice",
  "Edit",
];

export function outcomeOf(testCase: Case): Outcome {
  const { site, kind, inner = "Pass", twist } = testCase;
  const verdictOn = (asked: ActionKind): Ruling => rule(site, asked, unitFacts(testCase), testCase);
  const refused = (refusal: Partial<Refusal>, asked = kind): Outcome =>
    unchanged(testCase, { type: "ActionRefused", action: eventName(testCase, asked), refusal });

  const verdict = verdictOn(kind);
  if (verdict.kind === "Unreachable") return unchanged(testCase);
  if (verdict.kind === "NotAttemptable") {
    const hookIsAsked = verdictOn("Pass").kind !== "Unreachable" && kind !== "ReplaceObject";
    return hookIsAsked ? unchanged(testCase, { type: "HookFailed" }) : unchanged(testCase);
  }
  if (kind === "LetPass" && verdictOn("Delay").kind === "No") return outcomeOf({ ...testCase, kind: "Delay" });
  if (verdict.kind === "No") return refused(verdict.refusal);

  if (kind === "LetPass") {
    const late = outcomeOf({ ...testCase, kind: "Delay" });
    const { carrier, before, target, after } = testCase.shape;
    return carrier === "control" ? { ...late, parts: [before, after, target], overtakenBy: after.length } : late;
  }
  if (kind === "Delay" || kind === "Hold") {
    if (!CONTENT.includes(inner)) return refused({ kind: "WrongComposition" });
    const innerVerdict = verdictOn(inner);
    if (innerVerdict.kind === "No") return refused(innerVerdict.refusal, inner);
    if (inner === "Edit" && !editOf(testCase).bytes) return refused({ kind: "EditNotPossible" }, inner);
    const content = contentOutcome(testCase, inner);
    const waits = kind === "Delay" ? "time" : "gate";
    const atRelease = content.reports.map((report) => ({ ...report, releasedBy: waits }));
    return { ...content, waits, reports: [applied(kind, { kind: "Queued" }), ...atRelease] };
  }

  if ((kind === "Edit" || kind === "EditHeader") && !editOf(testCase).bytes)
    return refused({ kind: "EditNotPossible" });
  const code = codeOf(testCase);
  if (sidesSentCode(testCase).some((side) => code < 0n || code > MAX_CODE[testCase.legs[side]])) {
    return refused({ kind: "ErrorCodeOutOfRange", code });
  }
  if (twist === "already closing") {
    const first = { ...applied(kind, { kind: "SessionClosing" }), site: "Session" };
    const second = refused({ kind: "SessionAlreadyClosing" });
    return { ...second, reports: [first, ...second.reports], end: "open", cutAnywhere: true, closed: FIRST_CLOSE_CODE };
  }
  if (isStreamSite(site)) return streamOutcome(testCase);
  return CONTENT.includes(kind) ? contentOutcome(testCase, kind) : endingOutcome(testCase);
}

/** How much of the stream the far peer has before the hook is asked. */
export function leadOf({ site, shape }: Case): Uint8Array[] {
  if (isStreamSite(site) || shape.carrier === "datagram") return [];
  return site === "StreamEnd" ? [shape.before, shape.target, shape.after] : [shape.before];
}

/** Whether a case leaves its session unfit for another. */
export function endsSession({ site, shape, traffic }: Case, { closed, silent }: Outcome): boolean {
  return (
    closed !== undefined ||
    silent ||
    (shape.carrier === "control" && (site === "StreamEnd" || !hasLastingControl(traffic)))
  );
}

/** The least time from sending to arrival under `waits: "time"`. */
export function leastWaitOf({ waits }: Outcome): number {
  return waits === "time" ? DELAY_MS : 0;
}

function eventName({ site }: Case, kind: ActionKind): ActionKind {
  return site === "Object" && kind === "Replace" ? "ReplaceObject" : kind;
}

function applied(action: ActionKind, effect: object): Report {
  return { type: "ActionApplied", action, effect };
}

function unchanged({ site, shape, ending }: Case, ...reports: Report[]): Outcome {
  const parts = [shape.before, shape.target, shape.after];
  if (ending === "reset") return { reports, parts, end: PEER_CODE };
  if (ending === "stop") return { reports, parts, end: "open", stopped: PEER_CODE };
  return { reports, parts, end: shape.carrier === "control" && site !== "StreamEnd" ? "open" : "fin" };
}

function sidesSentCode({ kind, site, shape: { from } }: Case): Side[] {
  if (kind === "Truncate" || kind === "ResetStream") return [otherSide(from)];
  if (kind === "StopSending" || (kind === "Reject" && site === "StreamOpen")) return [from];
  return kind === "Reject" || kind === "CloseSession" ? ["client", "relay"] : [];
}

function contentOutcome(testCase: Case, kind: ActionKind): Outcome {
  const { site, shape, twist } = testCase;
  const { before, target, after, rewritten, afterDrop, survivors } = shape;
  const becomes = (effect: object, ...parts: (Uint8Array | undefined)[]): Outcome => ({
    ...unchanged(testCase, applied(kind, effect)),
    parts: [before, ...parts.filter((part) => part !== undefined)],
  });
  switch (kind) {
    case "Replace":
      if (twist !== "oversized") return becomes({ kind: "Replaced" }, replacementOf(testCase), after);
      return { ...becomes({}, after), reports: [{ type: "ActionFailed" }], impairments: ["DatagramNotSent"] };
    case "ReplacePayload": {
      if (site === "Datagram") return becomes({ kind: "Replaced" }, rewritten, after);
      const framing = target.subarray(0, target.length - shape.payloadLength);
      return becomes({ kind: "Replaced" }, framing, replacementOf(testCase), after);
    }
    case "RewritePayload":
      return becomes({ kind: "Replaced" }, rewritten, after);
    case "Edit":
      return becomes({ kind: "Edited" }, editOf(testCase).bytes, site === "Datagram" ? after : undefined);
    case "DropElide": {
      if (!afterDrop) return becomes({ kind: "Dropped" }, after);
      // The effect is reported before any successor has arrived, so with none it may say either.
      const renumbered = after.length > 0 && { renumberedSuccessor: Buffer.compare(afterDrop, after) !== 0 };
      return { ...becomes({ kind: "Elided", ...renumbered }, afterDrop), survivors };
    }
    case "Duplicate":
      return becomes({ kind: "Duplicated" }, target, target, after);
    case "Slice": {
      const sliced = { bytes: sliceBytesOf(testCase), gap: SLICE_GAP_MS, length: target.length };
      return { ...becomes({ kind: "Sliced" }, target, after), sliced };
    }
    default:
      return becomes({ kind: "ForwardedVerbatim" }, target, after);
  }
}

/** The actions that end the stream, or concern the whole session. */
function endingOutcome(testCase: Case): Outcome {
  const { site, kind, shape, traffic, legs, twist, ending } = testCase;
  const code = codeOf(testCase);
  const codeDefined = traffic.resetCodesDefined;
  const lead = leadOf(testCase);
  const prefix = shape.target.subarray(0, cutOf(testCase));
  const forwarded = prefix.length;
  const ends = (effect: object, end: Outcome["end"], ...last: Uint8Array[]): Outcome => ({
    reports: [applied(kind, effect)],
    parts: [...lead, ...last],
    end,
  });
  // The receiver is reset and the source is stopped. The leg that was not asked for gets as much as it can carry.
  const cutsBothWays = (effect: object, ...last: Uint8Array[]): Outcome => {
    const fit = (side: Side): bigint => (code > MAX_CODE[legs[side]] ? MAX_CODE[legs[side]] : code);
    const [reset, stopped] = [fit(otherSide(shape.from)), fit(shape.from)];
    return { ...ends(effect, reset, ...last), stopped, impairments: reset === stopped ? [] : ["CodeClamped"] };
  };
  switch (kind) {
    case "Truncate":
      return cutsBothWays({ kind: "Truncated", forwarded, code, codeDefined }, prefix);
    case "ResetStream": {
      // QUIC has answered the stop with a reset of its own by then.
      if (ending === "stop") return unchanged(testCase, { type: "ActionFailed", action: kind });
      const effect = { kind: "StreamReset", code, codeDefined };
      return site === "StreamEnd" ? ends(effect, code) : cutsBothWays(effect);
    }
    case "FinishStream":
      return ends({ kind: "StreamFinished", forwarded }, "fin", prefix);
    case "StopSending":
      return cutsBothWays({ kind: "SourceStopped", code }, shape.target);
    case "CloseSession":
      return { ...ends({ kind: "SessionClosing", code }, "open"), closed: code };
    case "Blackhole":
      if (twist !== "for a while") return { ...ends({ kind: "Blackholed" }, "open"), silent: true };
      return { ...unchanged(testCase, applied(kind, { kind: "Blackholed" })), waits: "time" };
    default:
      throw new Error(`The matrix expects nothing of ${kind}`);
  }
}

function streamOutcome(testCase: Case): Outcome {
  const { site, kind, shape, twist } = testCase;
  const passes = (effect: object): Outcome => unchanged(testCase, applied(kind, effect));
  // A control stream is exempt from every decision.
  if (kind === "Open" || shape.carrier === "control") return passes({ kind: "ForwardedVerbatim" });
  switch (kind) {
    case "Reject": {
      const code = codeOf(testCase);
      const end = site === "StreamOpen" ? "absent" : code;
      return { ...passes({ kind: "StreamRejected" }), parts: [], end, stopped: code };
    }
    case "OpenAfter":
    case "OpenWhen":
      return { ...passes({ kind: "Queued" }), waits: kind === "OpenAfter" ? "time" : "gate", opensLate: true };
    case "SerializeAfter":
      if (twist !== "unknown target") return { ...passes({ kind: "Queued" }), waits: "stream" };
      return { ...passes({ kind: "ForwardedVerbatim" }), impairments: ["SerializeTargetUnknown"] };
    case "EditHeader": {
      const rest = [shape.before.subarray(shape.headerLength), shape.target, shape.after];
      return { ...passes({ kind: "Edited" }), parts: [editOf(testCase).bytes as Uint8Array, ...rest] };
    }
    case "SliceHeader":
      return {
        ...passes({ kind: "Sliced" }),
        sliced: { bytes: sliceBytesOf(testCase), gap: SLICE_GAP_MS, length: shape.headerLength ?? 0 },
      };
    case "FinishAfter": {
      const forwarded = cutOf(testCase);
      const whole = Buffer.concat([shape.before, shape.target, shape.after]);
      return { ...passes({ kind: "StreamFinished", forwarded }), parts: [whole.subarray(0, forwarded)] };
    }
    default:
      throw new Error(`The matrix expects nothing of ${kind}`);
  }
}
