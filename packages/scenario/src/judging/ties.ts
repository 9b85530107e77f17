// Where what is expected answers something, only the answer to that very thing counts.

import type { MessageRole } from "@moqtap/wire";
import { eventsOf, keysMatch } from "../matching/matching.js";
import type { Observation } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";

const ANY_REPLY: readonly MessageRole[] = ["request-ok", "request-error"];
const OWN_REPLIES: Partial<Record<MessageRole, readonly MessageRole[]>> = {
  subscribe: ["subscribe-ok", "publish-done"],
  fetch: ["fetch-ok"],
};

export function requestKeyOf({ session, event }: Observation): string {
  return `request ${session.id}/${"request" in event ? event.request : ""}`;
}

/** Whether `cause` is a request that went on, and the expectation is about nothing but replies that it could get. */
export function asksForReplyTo({ steps }: ExpectationSpec, cause: Observation): boolean {
  const [selector] = steps;
  const { event, session, withheld } = cause;
  if (steps.length > 1 || !selector || withheld || event.type !== "ControlMessage") return false;
  if (event.request === undefined || event.role !== event.requestRole) return false;
  const { from, to, track, namespace } = selector;
  if (from === event.from || (to ?? event.from) !== event.from) return false;
  if (!keysMatch({ session: selector.session, track, namespace }, cause)) return false;

  const replies: readonly string[] = [...ANY_REPLY, ...(OWN_REPLIES[event.role] ?? [])];
  const isReply = (type: string): boolean =>
    session.codec?.messages.get(type)?.roles.some((role) => replies.includes(role)) ?? true;
  return selector.role?.every((role) => replies.includes(role)) ?? selector.message?.every(isReply) ?? false;
}

/** Whether it expects a new session after a rule or mark, and does not say which. */
export function asksForRedial({ steps, anchor, min, scope }: ExpectationSpec): boolean {
  const [selector] = steps;
  if (!anchor || min === 0 || scope !== "run" || steps.length > 1 || !selector || selector.session) return false;
  return selector.event !== undefined && eventsOf(selector).every((type) => type === "SessionStarted");
}
