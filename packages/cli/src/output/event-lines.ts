// Events as lines for a person.

import type { DraftId } from "@moqtap/capability";
import { codecFor, explainRefusal } from "@moqtap/capability/internal";
import type { Effect, LegInfo, ProxyEvent, Track } from "@moqtap/engine";
import { explainImpairment, explainLoss } from "@moqtap/engine/internal/explain";
import { toHex } from "@moqtap/proxy/internal";
import type { ControlMessage } from "@moqtap/wire";
import { describeViolation, PAINT_OF_LEVEL } from "./conformance.js";
import { colors, formatBytes, formatFields, printable } from "./text.js";

const FIELD_BYTE_LIMIT = 48;
const UNREAD_BYTE_LIMIT = 256;

type EventOf<Type extends ProxyEvent["type"]> = Extract<ProxyEvent, { type: Type }>;

type Loss = Extract<EventOf<"Impairment">["impairment"], { kind: "QueuedBytesAtTeardown" }>;

/** Losses like one that has been printed. `event` is the latest. */
interface Repeats {
  readonly event: ProxyEvent;
  readonly count: number;
  readonly total: Loss;
}

/** These strike every open stream at once, as the session ends. */
const CLOSING_CAUSES: readonly Loss["cause"][] = ["receiver-closed", "proxy-closed", "drain-limit"];

const trackNames = new WeakMap<Track, string>();

function trackName(track: Track | undefined, alias?: bigint): string {
  if (!track) return alias === undefined ? "unknown track" : `alias ${alias}`;
  let name = trackNames.get(track);
  if (name === undefined) {
    name = printable([...track.namespace, ...(track.name === undefined ? [] : [track.name])].join("/"));
    trackNames.set(track, name);
  }
  return name;
}

function bare(ending: object): string {
  return "bare" in ending && ending.bare ? " (outside WebTransport's range of codes)" : "";
}

function leg({ kind, protocol }: LegInfo): string {
  return (kind === "quic" ? "raw QUIC" : "WebTransport") + (protocol ? ` ${printable(protocol)}` : "");
}

function describeMessage({ type, ...fields }: ControlMessage): string {
  return `${colors.cyan(type)} ${formatFields(fields, FIELD_BYTE_LIMIT)}`;
}

function describeParseError({ error, messageType, raw, size = 0 }: EventOf<"ParseError">): string {
  const text = `parse error${messageType ? ` in ${messageType}` : ""}: ${printable(error)}`;
  if (!raw || size === 0) return text;
  const shown = raw.subarray(0, UNREAD_BYTE_LIMIT);
  return `${text}; ${shown.length < size ? `the first ${shown.length} of ` : ""}its ${size} bytes: ${toHex(shown)}`;
}

function describeEffect(effect: Effect, time: number): string {
  if (effect.kind === "Queued") return `Queued for up to ${Math.max(0, effect.releaseAt - time).toFixed(0)} ms`;
  if (effect.kind === "Elided" || effect.kind === "Dropped") return "dropped";
  const { kind, ...fields } = effect;
  return `${kind} ${formatFields(fields)}`.trimEnd();
}

function describeTold({ message, header, object }: Extract<ProxyEvent, { type: "Told" }>): string | undefined {
  if (message) return describeMessage(message);
  if (header) {
    const { trackAlias, groupId, subgroupId, priority, requestId } = header;
    return `header ${formatFields({ trackAlias, groupId, subgroupId, priority, requestId })}`;
  }
  if (!object) return undefined;
  const { trackAlias, groupId, objectId, status, payloadLength } = object;
  return `object ${formatFields({ trackAlias, groupId, objectId, status, payloadLength })}`;
}

function subject({ site, unit, rule }: { site?: string; unit?: number; rule?: string }): string {
  const what = unit === undefined ? "the session" : `#${unit} (${site})`;
  return rule === undefined ? what : `${what} by rule ${printable(rule)}`;
}

export class EventFormatter {
  /** Codes are named by each session's draft. */
  private readonly drafts = new Map<number, DraftId | undefined>();
  /** By session, and then by direction and cause. */
  private readonly repeats = new Map<number, Map<string, Repeats>>();

  /** Undefined for an event that would tell a person nothing new. */
  format(event: ProxyEvent): string | undefined {
    const text = this.holdsBack(event) ? undefined : this.describe(event);
    if (text === undefined) return undefined;
    const line = this.line(event, text);
    return event.type === "SessionEnded" ? [...this.takeRepeats(event.sessionId), line].join("\n") : line;
  }

  /** The first loss of a kind at a session's end is printed, and the rest are added up. */
  private holdsBack(event: ProxyEvent): boolean {
    if (event.type !== "Impairment") return false;
    const { impairment: loss, sessionId, from } = event;
    if (loss.kind !== "QueuedBytesAtTeardown" || !CLOSING_CAUSES.includes(loss.cause)) return false;
    const ofSession = this.repeats.get(sessionId) ?? new Map<string, Repeats>();
    const key = `${from} ${loss.cause}`;
    const known = ofSession.get(key);
    const [count, bytes] = known ? [known.count + 1, known.total.bytes + loss.bytes] : [0, 0];
    this.repeats.set(sessionId, ofSession.set(key, { event, count, total: { ...loss, bytes } }));
    return count > 0;
  }

  private takeRepeats(sessionId: number): string[] {
    const held = [...(this.repeats.get(sessionId)?.values() ?? [])].filter(({ count }) => count > 0);
    this.repeats.delete(sessionId);
    return held.map(({ event, count, total }) =>
      this.line(event, colors.yellow(`${total.kind}, ${count} more: in all, ${explainImpairment(total)}`)),
    );
  }

  private line(event: ProxyEvent, text: string): string {
    const from = "from" in event ? event.from : undefined;
    const direction = { client: "client > relay", relay: "client < relay", none: " ".repeat(14) }[from ?? "none"];
    const place = `${(event.time / 1000).toFixed(3).padStart(9)} ${`#${event.seq}`.padEnd(6)} s${event.sessionId}`;
    return `${colors.dim(`${place} ${direction}`)} ${text}`;
  }

  private describe(event: ProxyEvent): string | undefined {
    switch (event.type) {
      case "SessionStarted": {
        const path = event.path ? ` for ${printable(event.path)}` : "";
        return `session from ${event.remoteAddress}${path}: client on ${leg(event.client)}, relay on ${leg(event.relay)}`;
      }
      case "SessionRefused":
        return colors.red(`refused ${event.remoteAddress}: ${printable(event.reason)}`);
      case "SessionEnded": {
        const code = this.code(event.sessionId, "termination", event.code);
        const reason = event.reason ? `: ${printable(event.reason)}` : "";
        this.drafts.delete(event.sessionId);
        const loss = explainLoss(event);
        if (loss) return colors.red(`session ended: ${printable(loss)}`);
        return (event.failed ? colors.red : String)(
          `session closed by the ${event.by} with ${code}${bare(event)}${reason}`,
        );
      }
      case "PeerSilent":
        return colors.yellow(
          `the ${event.from} does not answer, and was last heard at ${(event.heardAt / 1000).toFixed(3)}`,
        );
      case "StreamCreditSpent":
        return colors.magenta(`the ${event.from} has used the last of its stream credit`);
      case "DrainSignalled":
        return colors.yellow(
          `asks to wind up the session (${event.signal === "goaway" ? "HTTP GOAWAY" : "WT_DRAIN_SESSION"})`,
        );
      case "Told": {
        const content = describeTold(event);
        const origin = event.unit === undefined ? "by the proxy" : `in place of #${event.unit}`;
        return content && colors.magenta(`sent ${origin}: ${content}`);
      }
      case "StreamWaitEnded":
        return colors.magenta(
          `${event.action} on ${subject(event)}: ${event.releasedBy ? `released by ${event.releasedBy}` : "the stream was cut first"}`,
        );
      case "RulesChanged":
        return colors.magenta(`the rules were changed, and there are now ${event.rules.length}`);
      case "ShapingChanged":
        return colors.magenta(event.shaping ? "shaping was changed" : "shaping was removed");
      case "NetworkChanged":
        return colors.magenta("the network was changed");
      case "DraftDetected":
        this.drafts.set(event.sessionId, event.draft);
        if (event.draft === undefined) {
          return colors.yellow(`not a known draft (from ${event.source}), so no rule sees its messages or objects.`);
        }
        return `draft ${event.draft} (from ${event.source})${event.installed ? "" : colors.yellow(", not installed")}`;
      case "ControlMessage": {
        const warning = event.violation ? colors.yellow(`(breaks the draft: ${printable(event.violation)})`) : "";
        return `${describeMessage(event.message)} ${warning}`.trimEnd();
      }
      case "Violation":
        return PAINT_OF_LEVEL[event.level](describeViolation(event));
      case "MessageEdited":
        return colors.yellow(`edited #${event.unit}: ${event.edit}`);
      case "StreamHeader": {
        const { streamId, streamKind, groupId: group, subgroupId: subgroup, priority, requestId: request } = event;
        if (streamKind === "unknown") return `stream ${streamId}: not decoded`;
        const fields = formatFields({ group, subgroup, priority, request });
        return `stream ${streamId}: ${streamKind} of ${trackName(event.track, event.trackAlias)} ${fields}`;
      }
      case "Object":
        return `object ${this.object(event)}`;
      case "Datagram":
        return event.decoded ? `datagram ${this.object(event)}` : `datagram of ${event.size} bytes, not decoded`;
      case "StreamEnded": {
        const code =
          event.end.code === undefined
            ? ""
            : ` with ${this.code(event.sessionId, "reset", event.end.code)}${bare(event.end)}`;
        return `stream ${event.streamId}: ${event.end.kind}${code} after ${event.bytes} bytes`;
      }
      case "ParseError":
        return colors.red(describeParseError(event));
      case "ActionApplied":
        if (event.effect.kind === "ForwardedVerbatim" && !event.releasedBy && !event.effect.exempt) return undefined;
        return colors.magenta(`${event.action} on ${subject(event)}: ${describeEffect(event.effect, event.time)}`);
      case "ActionRefused":
        return colors.red(
          `${event.action} on ${subject(event)} refused (${event.refusal.kind}): ${explainRefusal(event.refusal)}`,
        );
      case "ActionFailed":
        return colors.red(`${event.action} on ${subject(event)} failed: ${printable(event.error)}`);
      case "HookFailed":
        return colors.red(`the hook failed on ${subject(event)}, which goes on unchanged: ${printable(event.error)}`);
      case "Impairment":
        // The session's own line has said so, for all its streams.
        if (event.impairment.kind === "FramerBypass" && event.impairment.reason === "UnknownProtocol") return undefined;
        return colors.yellow(`${event.impairment.kind}: ${printable(explainImpairment(event.impairment))}`);
      case "Shaped":
        return colors.magenta(`shaping class ${printable(event.class)}: ${event.outcome} #${event.unit ?? "-"}`);
      case "Payload":
        return `payload of #${event.unit}: ${formatBytes(event.payload, FIELD_BYTE_LIMIT)}`;
      case "Configured":
      case "LongestGap":
      case "Judged":
      case "PeerClosed":
      case "PeerAnswered":
      case "DraftAgreed":
      case "StreamOpened":
      case "StreamIdentified":
      case "Discarded":
      case "Forwarded":
        return undefined;
    }
  }

  private object(event: EventOf<"Object" | "Datagram">): string {
    const { status, marker, payloadLength, payload } = event;
    const content =
      status === undefined ? (marker ?? `${payloadLength} bytes`) : this.code(event.sessionId, "status", status);
    const name = trackName(event.track, event.trackAlias);
    const text = `${name} ${event.groupId}/${event.objectId} ${content}`;
    return payload ? `${text} ${formatFields({ payload }, FIELD_BYTE_LIMIT)}`.trimEnd() : text;
  }

  private code(sessionId: number, space: "status" | "reset" | "termination", code: bigint): string {
    const draft = this.drafts.get(sessionId);
    const name = draft === undefined ? undefined : codecFor(draft)?.codes[space].get(code);
    return name === undefined ? `code ${code}` : `${name} (${code})`;
  }
}
