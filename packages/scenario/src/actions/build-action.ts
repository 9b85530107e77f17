// A rule's `do`, in the engine's terms.

import { Action, type Gate, type SessionControl, type Side, StreamAction } from "@moqtap/engine";
import type { Codec, ControlMessage } from "@moqtap/wire";
import { type ActionSpec, nameOf, SESSION_ACTIONS } from "../syntax/actions.js";
import { suggest } from "../syntax/building-blocks.js";
import type { RuleSpec } from "../syntax/scenario.js";
import { bytesOf, type Code } from "../syntax/values.js";

/** The action cannot be made. The message says why, as a clause. */
export class NotPossible extends Error {}

/** What an action may need from its surroundings. */
export interface Materials {
  readonly codec: Codec | undefined;
  /** The gate of a hold. */
  gate(): Gate;
  /** The stream to go after. */
  streamKey(): string;
}

function resolveCode(code: Code = 0n, table: "reset" | "termination", codec: Codec | undefined): bigint {
  if (typeof code === "bigint") return code;
  const known = [...(codec?.codes[table] ?? [])];
  const found = known.find(([, name]) => name === code);
  if (found) return found[0];
  const names = known.map(([, name]) => name);
  const mend = names.length > 0 ? suggest(code, names) : "Write it as a number.";
  throw new NotPossible(`the draft has no ${table} code ${code}. ${mend}`);
}

/** For a control message, an object, a datagram or a stream's end. */
export function unitAction(spec: ActionSpec, materials: Materials): Action {
  const code = (given: { code?: Code }): bigint => resolveCode(given.code, "reset", materials.codec);
  if (spec.pass) return Action.pass();
  if (spec.drop) return Action.drop();
  if (spec.duplicate) return Action.duplicate();
  if (spec.replace) return Action.replace(spec.replace);
  if (spec.replacePayload) return Action.replacePayload(spec.replacePayload);
  if (spec.rewritePayload) return Action.rewritePayload(spec.rewritePayload);
  if (spec.edit) return Action.edit(spec.edit);
  if (spec.slice) return Action.slice(spec.slice);
  if (spec.delay) return unitAction(spec.delay.then ?? { pass: true }, materials).delayed(spec.delay.by, spec.delay);
  if (spec.hold) return unitAction(spec.hold.then ?? { pass: true }, materials).held(materials.gate(), spec.hold);
  if (spec.reset) return Action.resetStream(code(spec.reset));
  if (spec.stopSending) return Action.stopSending(code(spec.stopSending));
  if (spec.truncate) return Action.truncate({ bytes: spec.truncate.bytes, code: code(spec.truncate) });
  if (spec.finish) return Action.finishStream(spec.finish);
  if (spec.blackhole) return Action.blackhole(spec.blackhole.for);
  if (spec.close) {
    return Action.closeSession({ ...spec.close, code: resolveCode(spec.close.code, "termination", materials.codec) });
  }
  throw new NotPossible(`${nameOf(spec)} acts on a whole stream. Use it on stream-open or stream-header.`);
}

/** For a stream's opening or its header. */
export function streamAction(spec: ActionSpec, materials: Materials): StreamAction {
  if (spec.pass) return StreamAction.open();
  if (spec.reject) return StreamAction.reject(resolveCode(spec.reject.code, "reset", materials.codec));
  if (spec.finish) return StreamAction.finishAfter(spec.finish.bytes);
  if (spec.edit) return StreamAction.edit(spec.edit);
  if (spec.slice) return StreamAction.slice(spec.slice);
  if (spec.openAfter !== undefined) return StreamAction.openAfter(spec.openAfter);
  if (spec.openWhen) return StreamAction.openWhen(materials.gate());
  if (spec.serializeAfter !== undefined) return StreamAction.serializeAfter(materials.streamKey());
  throw new NotPossible(
    `${nameOf(spec)} does not act on a whole stream. Use reject, finish, edit, slice, openAfter, openWhen or serializeAfter.`,
  );
}

function buildMessage(
  type: string,
  fields: Record<string, unknown> | undefined,
  codec: Codec | undefined,
  to: Side,
): ControlMessage {
  if (!codec) throw new NotPossible("the session's draft is not known, so no message can be built.");
  if (!codec.messages.has(type)) {
    throw new NotPossible(`the draft has no message ${type}. ${suggest(type, [...codec.messages.keys()])}`);
  }
  try {
    // A GOAWAY has fields that the table marks as optional, and that the control stream requires.
    const goaway = codec.compose({ role: "goaway", from: to === "client" ? "server" : "client" });
    const { type: _, ...usual } = goaway?.type === type ? goaway : { type };
    codec.editor.forge(type, { ...usual, ...fields });
    // What is left out stays so, for the engine to choose a request's IDs.
    return { ...usual, ...fields, type };
  } catch (cause) {
    throw new NotPossible(`${type} cannot be built: ${(cause as Error).message}`, { cause });
  }
}

/** For an action that needs no unit. The result carries it out. `awaitsSetup`: only SETUP can tell the draft. */
export function sessionAction(
  spec: ActionSpec,
  rule: string,
  codec: Codec | undefined,
  awaitsSetup = false,
): (session: SessionControl) => void {
  const { inject, openStream, stallStreams, throttle, close, blackhole } = spec;
  if (inject) {
    const { hex, message: type = "", fields } = inject;
    // The engine writes it after SETUP, and can build it then.
    const message = hex ?? (awaitsSetup ? { ...fields, type } : buildMessage(type, fields, codec, inject.to));
    return (session) => session.inject({ rule, to: inject.to, message });
  }
  if (openStream) {
    const { to, kind, code } = openStream;
    const end = openStream.end === "reset" ? { reset: resolveCode(code, "reset", codec) } : openStream.end;
    return (session) => session.openStream({ rule, to, kind, end, bytes: bytesOf(openStream) });
  }
  if (stallStreams) return (session) => session.stallStreams({ rule, from: stallStreams.from, ms: stallStreams.for });
  if (throttle) {
    const { from = "relay", rate: bitsPerSecond } = throttle;
    return (session) => session.throttle({ rule, from, bitsPerSecond, ms: throttle.for });
  }
  if (blackhole) return (session) => session.blackhole({ rule, ms: blackhole.for });
  const code = resolveCode(close?.code, "termination", codec);
  return (session) => session.close({ rule, code, reason: close?.reason });
}

/** Whether a rule acts through the session. Where there is a unit to act in place of, close and blackhole do that. */
export function actsOnSession({ on, do: action }: RuleSpec): boolean {
  const hasUnit = on !== undefined && on !== "stream-open" && on !== "stream-header";
  return SESSION_ACTIONS.includes(nameOf(action)) && !(hasUnit && (action.close || action.blackhole));
}
