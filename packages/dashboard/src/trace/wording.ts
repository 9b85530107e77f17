// Which events deserve a note, and what it says.

import type { Refusal } from "@moqtap/capability";
import { explainRefusal } from "@moqtap/capability/internal";
import type { Impairment } from "@moqtap/engine";
import { explainDiscard, explainImpairment } from "@moqtap/engine/internal/explain";
import type { EventLine, EventOf } from "@moqtap/recording";
import { trackLabel } from "../shared/text.js";
import { Mark, type Note } from "./trace.js";

const EDITS = {
  SetupLocation: "Path and authority fitted to the other leg",
  SetupVersions: "Offered versions narrowed to the required draft's",
  Renumbered: "Its ID changed to the one that the receiver knows",
  Withheld: "Left out, since it is about a message that was dropped or injected",
  GoawayUri: "URI pointed at the proxy",
} as const;

export interface Wording extends Pick<Note, "mark" | "text" | "aside" | "codes"> {
  /** It is about the whole session, whichever unit set it off. */
  readonly ofSession?: true;
}

const RELEASES = {
  gate: "Released by its gate",
  limit: "Released at the longest hold",
  teardown: "Released because the session is closing",
} as const;

function wordApplied(event: EventOf<"ActionApplied">): Wording | undefined {
  const { action, effect, releasedBy, site, time, askedMs } = event;
  const changed = (text: string): Wording => ({ mark: Mark.Changed, text });
  const cut = (text: string): Wording => ({ mark: Mark.Reset, text, codes: "reset" });
  switch (effect.kind) {
    case "ForwardedVerbatim":
      if (effect.exempt) return { mark: Mark.Impaired, text: `${action} does not apply to the control stream` };
      if (releasedBy === undefined || releasedBy === "time") return undefined;
      return { mark: Mark.Held, text: RELEASES[releasedBy], aside: true };
    case "Queued": {
      const what = site === "StreamEnd" ? "Stream's end" : "Stream";
      const ofStream = site.startsWith("Stream");
      if (action === "Delay" || action === "OpenAfter") {
        const by = `by ${askedMs ?? Math.round(effect.releaseAt - time)} ms`;
        return { mark: Mark.Delayed, text: ofStream ? `${what} delayed ${by}` : `Delayed ${by}` };
      }
      const until = action === "SerializeAfter" ? "until another stream ends" : "until its gate is released";
      return { mark: Mark.Held, text: ofStream ? `${what} held ${until}` : `Held ${until}` };
    }
    case "Elided":
    case "Dropped":
      return { mark: Mark.Dropped, text: "Dropped" };
    case "Replaced":
      return changed(`Replaced by ${effect.bytes} bytes`);
    case "Injected":
      return changed(`${action === "Inject" ? "Message" : "Stream"} of ${effect.bytes} bytes injected`);
    case "Edited":
      return changed(`Edited: ${effect.fields.join(", ")}`);
    case "Duplicated":
      return changed("Sent twice");
    case "Sliced":
      return changed("Sent in slices");
    case "Blackholed": {
      const length = askedMs === undefined ? "" : ` for ${askedMs} ms`;
      return {
        mark: Mark.Held,
        text: `Blackhole${length}: nothing is forwarded, and nothing is closed`,
        ofSession: true,
      };
    }
    case "Throttled":
      return { mark: Mark.Paced, text: "The rate is limited" };
    case "StreamsStalled":
      return { mark: Mark.Held, text: "No new stream credit is given" };
    case "Truncated":
      return cut(`Cut after ${effect.forwarded} bytes, and the stream reset with code ${effect.code}`);
    case "StreamReset":
      return cut(`Stream reset with code ${effect.code}`);
    case "StreamFinished":
      return cut(`Stream finished early, after ${effect.forwarded} bytes`);
    case "StreamRejected":
      return cut(`Stream rejected with code ${effect.code}`);
    case "SourceStopped":
      return cut(`Sender stopped with code ${effect.code}`);
    case "SessionClosing":
      return { mark: Mark.Reset, text: `Session closed with code ${effect.code}`, codes: "termination" };
  }
}

function wordShaped({ class: name, outcome }: EventOf<"Shaped">): Wording {
  switch (outcome) {
    case "Dropped":
      return { mark: Mark.Dropped, text: `Dropped: shaping class ${name} has a full queue` };
    case "Reset":
      return { mark: Mark.Reset, text: `Stream reset by shaping class ${name}` };
    case "Expired":
      return { mark: Mark.Paced, text: `Waited too long in shaping class ${name}, and was let through` };
    default:
      return { mark: Mark.Paced, text: `Paced by shaping class ${name}` };
  }
}

function wordEnd({ end, from }: EventOf<"StreamEnded">): Wording | undefined {
  if (end.code === undefined) return undefined;
  const how = end.kind === "Reset" ? `reset by the ${from}` : "stopped by its receiver";
  return { mark: Mark.Reset, text: `Stream ${how} with code ${end.code}`, codes: "reset" };
}

function wordImpairment({ impairment, explanation }: EventOf<"Impairment">): Wording {
  // The explanations only print their numbers, so the JSON form serves. A newer recording may have other kinds.
  const clause = explanation ?? explainImpairment(impairment as Impairment) ?? impairment.kind;
  const text = clause.charAt(0).toUpperCase() + clause.slice(1);
  return { mark: Mark.Impaired, text };
}

export function contentOf({ message, track, header, object, size }: EventOf<"Told">): string {
  if (message) return track ? `${message.type} for ${trackLabel(track)}` : message.type;
  if (object) return `group ${object.groupId}, object ${object.objectId}`;
  return header ? `a ${header.streamKind} stream` : `${size} bytes that did not decode`;
}

function wordWaitEnded({ action, releasedBy }: EventOf<"StreamWaitEnded">): Wording | undefined {
  if (releasedBy === "time") return undefined;
  if (releasedBy === undefined) return { mark: Mark.Reset, text: "Cut while it waited", aside: true };
  const followed = action === "SerializeAfter" && releasedBy === "gate";
  const text = followed ? "Released by the end of the stream before it" : RELEASES[releasedBy];
  return { mark: Mark.Held, text, aside: true };
}

/** The other causes have a note already, on the action, the stream's end or the loss at a close. */
function wordDiscarded({ cause }: EventOf<"Discarded">): Wording | undefined {
  if (cause !== "blackhole" && cause !== "incomplete") return undefined;
  return { mark: cause === "blackhole" ? Mark.Dropped : Mark.Reset, text: `Not forwarded: ${explainDiscard(cause)}` };
}

/** Whether the event is something that a rule, a hook or shaping did to the traffic. */
export function isInjected(event: EventLine): boolean {
  if (event.type === "ActionApplied") return event.effect.kind !== "ForwardedVerbatim";
  return event.type === "Shaped" || (event.type === "Discarded" && event.cause === "blackhole");
}

/** Undefined for an event that is business as usual. `deferred` says that its unit has been delayed or held. */
export function wordingOf(event: EventLine, deferred: boolean): Wording | undefined {
  switch (event.type) {
    case "ActionApplied":
      return wordApplied(event);
    case "ActionRefused": {
      const why = explainRefusal(event.refusal as Refusal) ?? event.refusal.kind;
      return { mark: Mark.Refused, text: `${event.action} refused: ${why}` };
    }
    case "ActionFailed":
      if (deferred) return { mark: Mark.Reset, text: `Never left: ${event.error}`, aside: true };
      return { mark: Mark.Refused, text: `${event.action} failed: ${event.error}` };
    case "Violation": {
      const { by, level, section, text } = event;
      return { mark: Mark.Violation, text: `By the ${by} (${level}, section ${section}): ${text}`, aside: true };
    }
    case "HookFailed":
      return { mark: Mark.Refused, text: `The hook failed, and the unit went on unchanged: ${event.error}` };
    case "ParseError":
      return { mark: Mark.Impaired, text: `Not decodable: ${event.error}` };
    case "MessageEdited":
      return { mark: Mark.Changed, text: EDITS[event.edit] };
    case "Told":
      return {
        mark: Mark.Changed,
        text: `The ${event.from === "client" ? "relay" : "client"} was sent ${contentOf(event)}`,
        aside: true,
      };
    case "DrainSignalled": {
      const signal = event.signal === "goaway" ? "HTTP's GOAWAY" : "WT_DRAIN_SESSION";
      return { mark: Mark.Reset, text: `The ${event.from} asked for the session to be wound up, with ${signal}` };
    }
    case "StreamWaitEnded":
      return wordWaitEnded(event);
    case "Discarded":
      return wordDiscarded(event);
    case "Impairment":
      return wordImpairment(event);
    case "Shaped":
      return wordShaped(event);
    case "StreamEnded":
      return wordEnd(event);
    default:
      return undefined;
  }
}
