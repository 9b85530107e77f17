// What the engine now states and version 1 did not: when the draft was agreed, what each stream is for, which request
// each unit belongs to, and that a peer was told something of the proxy's own.

import { codecFor } from "@moqtap/capability/internal";
import type { HeaderInfo, ProxyEvent, Side } from "@moqtap/engine";
import { Exchange, type Request, Requests } from "@moqtap/engine/internal";

type EventOf<Type extends ProxyEvent["type"]> = Extract<ProxyEvent, { type: Type }>;
type Role = EventOf<"StreamEnded">["streamRole"];

interface Stream {
  readonly opened: EventOf<"StreamOpened">;
  /** Of a bidirectional stream. */
  readonly exchange: Exchange | undefined;
  role?: Role;
  header?: HeaderInfo;
  request?: Request | undefined;
}

class Session {
  readonly #protocol: { codec: ReturnType<typeof codecFor> } = { codec: undefined };
  readonly #requests = new Requests(this.#protocol, { named(): void {}, learned(): void {} });
  readonly #streams = new Map<string | undefined, Stream>();
  readonly #sentSetup = new Set<Side>();
  #latestMessage: EventOf<"ControlMessage"> | undefined;
  #agreed = false;

  complete(event: ProxyEvent): ProxyEvent[] {
    const { seq, time, sessionId } = event;
    const at = { seq, time, sessionId };
    switch (event.type) {
      case "DraftDetected":
        this.#protocol.codec = event.draft === undefined ? undefined : codecFor(event.draft);
        return event.source === "protocol" || event.source === "server-setup"
          ? [event, ...this.#agree(event)]
          : [event];
      case "StreamOpened": {
        const exchange = event.replyKey === undefined ? undefined : new Exchange();
        for (const key of [event.key, event.replyKey ?? event.key]) this.#streams.set(key, { opened: event, exchange });
        return [event];
      }
      case "ControlMessage":
        return this.#message(event);
      case "StreamHeader":
      case "Object": {
        const stream = this.#streams.get(event.key);
        if (stream && event.type === "StreamHeader") stream.header = event;
        return [{ ...event, request: this.#requestOf(event.from, stream)?.number }];
      }
      case "Datagram": {
        const { from, trackAlias } = event;
        return [
          trackAlias === undefined ? event : { ...event, request: this.#requests.byAlias(from, trackAlias)?.number },
        ];
      }
      case "StreamEnded":
        return this.#ended(event);
      case "ParseError":
        return [...this.#identify(event, this.#likeliestRole(event)), { ...event, kind: "invalid" }];
      case "MessageEdited": {
        // Only where SETUP and GOAWAY point was changed, so the rest was told as it arrived.
        const original = this.#latestMessage;
        return original?.seq === event.unit ? [event, { ...original, ...at, type: "Told", unit: event.unit }] : [event];
      }
      case "ActionApplied": {
        const { effect, from, key, unit, site } = event;
        const wrote = effect.kind === "Injected" || (effect.kind === "Replaced" && site === "Control");
        // What was written is not known.
        return wrote && from ? [event, { type: "Told", ...at, from, key, unit, size: effect.bytes }] : [event];
      }
      case "SessionEnded": {
        const { by: from, code, reason, failed } = event;
        if (from === "proxy") return [event];
        return [{ type: "PeerClosed", ...at, from, code, reason, failed, endsSession: true }, event];
      }
      default:
        return [event];
    }
  }

  #agree({ seq, time, sessionId }: ProxyEvent): ProxyEvent[] {
    if (this.#agreed) return [];
    this.#agreed = true;
    return [{ type: "DraftAgreed", seq, time, sessionId, draft: this.#protocol.codec?.draft }];
  }

  #message(event: EventOf<"ControlMessage">): ProxyEvent[] {
    const { from, key, streamRole, role } = event;
    const exchange = streamRole === "control" ? undefined : this.#streams.get(key)?.exchange;
    const facts = this.#protocol.codec?.describe(event.message, exchange?.answeredBy(from));
    const request = facts && this.#requests.arrived(from, facts, exchange);
    if (role === "setup") this.#sentSetup.add(from);
    this.#latestMessage = {
      ...event,
      role: facts?.role ?? role,
      request: request?.number,
      requestRole: request?.role,
      trackAlias: facts?.trackAlias,
    };
    const agreed = role === "setup" && from === "relay" ? this.#agree(event) : [];
    return [...this.#identify(event, streamRole), ...agreed, this.#latestMessage];
  }

  #ended(event: EventOf<"StreamEnded">): ProxyEvent[] {
    const { from, key, end, streamRole } = event;
    const stream = this.#streams.get(key);
    const exchange = streamRole === "request" ? stream?.exchange : undefined;
    const identified = this.#identify(event, streamRole);
    const { cancels } = this.#requests.streamEnded(from, end, exchange);
    const request = exchange?.request ?? this.#requestOf(from, stream);
    this.#streams.delete(key);
    return [...identified, { ...event, header: stream?.header, cancels, request: request?.number }];
  }

  #requestOf(from: Side, stream: Stream | undefined): Request | undefined {
    if (!stream?.header) return undefined;
    const { trackAlias, requestId } = stream.header;
    if (trackAlias !== undefined) stream.request ??= this.#requests.byAlias(from, trackAlias);
    else if (requestId !== undefined) stream.request ??= this.#requests.byRequestId(from, requestId);
    return stream.request;
  }

  /** For a stream whose first unit does not parse. */
  #likeliestRole({ from, key }: EventOf<"ParseError">): Role {
    const stream = this.#streams.get(key);
    const isSetUp = from !== undefined && this.#sentSetup.has(from);
    const controlIsUni = this.#protocol.codec?.traits.controlStreams === "unidirectional";
    if (stream?.exchange) return isSetUp || controlIsUni ? "request" : "control";
    return controlIsUni && !isSetUp && !stream?.header ? "control" : "data";
  }

  #identify({ key, seq, time }: ProxyEvent & { readonly key?: string }, streamRole: Role): ProxyEvent[] {
    const stream = this.#streams.get(key);
    if (!stream || key === undefined || stream.role !== undefined) return [];
    stream.role = streamRole;
    return [{ ...stream.opened, type: "StreamIdentified", seq, time, key, streamRole }];
  }
}

export class Version1Facts {
  readonly #sessions = new Map<number, Session>();

  /** Takes the events in order, and gives for each those that the engine would now emit. They share its `seq`. */
  complete(event: ProxyEvent): ProxyEvent[] {
    if (event.type === "SessionStarted") this.#sessions.set(event.sessionId, new Session());
    const session = this.#sessions.get(event.sessionId);
    if (event.type === "SessionEnded") this.#sessions.delete(event.sessionId);
    return session?.complete(event) ?? [event];
  }
}
