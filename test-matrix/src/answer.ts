// The value that the hook returns in each case.

import type { ActionKind } from "@moqtap/capability";
import { Action, type Gate, type HookContext, StreamAction } from "@moqtap/engine";
import { type Case, editOf, replacementOf } from "./cases.js";
import { LONG_PAYLOAD } from "./traffic.js";

export const DELAY_MS = 25;
export const SLICE_GAP_MS = 4;
export const CLOSE_REASON = "closed by the matrix";
/** The code of the close that comes first, where a case asks for two. */
export const FIRST_CLOSE_CODE = 2n;
/** The code with which a peer resets or stops a stream. */
export const PEER_CODE = 0x17n;

export function codeOf({ code }: Case): bigint {
  return code ?? 0x2an;
}

/** By default inside the unit's payload or, for a whole stream, inside its header. */
export function cutOf({ cut, kind, shape }: Case): number {
  return cut ?? (kind === "FinishAfter" ? 1 : shape.target.length - 1);
}

export function sliceBytesOf({ kind, shape }: Case): number {
  return kind === "SliceHeader" ? 1 : Math.ceil(shape.target.length / 3);
}

/** What a deferral waits for. */
export interface Awaited {
  readonly gate: Gate;
  readonly key: string;
}

export function answerOf(testCase: Case, ctx: HookContext, awaited: Awaited): Action | StreamAction | undefined {
  const { kind, site, twist } = testCase;
  // No value can ask for this, so the case shows what returning nothing does.
  if (kind === "ReplaceObject" && site !== "Object") return undefined;
  if (twist === "already closing") ctx.session.close({ code: FIRST_CLOSE_CODE, reason: CLOSE_REASON });
  switch (kind) {
    case "Open":
      return StreamAction.open();
    case "Reject":
      return StreamAction.reject(codeOf(testCase));
    case "OpenAfter":
      return StreamAction.openAfter(DELAY_MS);
    case "OpenWhen":
      return StreamAction.openWhen(awaited.gate);
    case "SerializeAfter":
      return StreamAction.serializeAfter(awaited.key);
    case "FinishAfter":
      return StreamAction.finishAfter(cutOf(testCase));
    case "EditHeader":
      return StreamAction.edit(editOf(testCase).fields);
    case "SliceHeader":
      return StreamAction.slice({ bytes: sliceBytesOf(testCase), gap: SLICE_GAP_MS });
    default:
      return actionOf(testCase, kind, testCase.inner ?? "Pass", awaited.gate);
  }
}

function actionOf(testCase: Case, kind: ActionKind, inner: ActionKind, gate: Gate): Action {
  const code = codeOf(testCase);
  switch (kind) {
    case "Pass":
      return Action.pass();
    case "Replace":
    case "ReplaceObject":
      return Action.replace(replacementOf(testCase));
    case "ReplacePayload":
      return Action.replacePayload(replacementOf(testCase));
    case "RewritePayload":
      return Action.rewritePayload(LONG_PAYLOAD);
    case "Edit":
      return Action.edit(editOf(testCase).fields);
    case "Delay":
      return actionOf(testCase, inner, "Pass", gate).delayed(DELAY_MS);
    case "Hold":
      return actionOf(testCase, inner, "Pass", gate).held(gate);
    case "LetPass":
      return Action.pass().delayed(DELAY_MS, { letPass: true });
    case "DropElide":
      return Action.drop();
    case "Duplicate":
      return Action.duplicate();
    case "Slice":
      return Action.slice({ bytes: sliceBytesOf(testCase), gap: SLICE_GAP_MS });
    case "Truncate":
      return Action.truncate({ bytes: cutOf(testCase), code });
    case "ResetStream":
      return Action.resetStream(code);
    case "FinishStream":
      return Action.finishStream({ bytes: cutOf(testCase) });
    case "StopSending":
      return Action.stopSending(code);
    case "CloseSession":
      return Action.closeSession({ code, reason: CLOSE_REASON });
    case "Blackhole":
      return Action.blackhole(testCase.twist === "for a while" ? DELAY_MS : undefined);
    default:
      throw new Error(`The matrix cannot make a ${kind}`);
  }
}
