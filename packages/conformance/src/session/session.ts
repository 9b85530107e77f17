// Hands each event of a session to the judge of the peer that caused it, and to the inbox of the other.

import type { ConnectionKind, ProxyEvent, Side } from "@moqtap/engine";
import type { Codec, ControlMessage } from "@moqtap/wire";
import type { Tampering } from "../data/tampering.js";
import type { SessionFindings } from "../findings/findings.js";
import { Leg, MISLED, otherSide, perSide } from "../leg/leg.js";
import { FORGOTTEN, LIMITS } from "../leg/limits.js";
import type { Message } from "../leg/message.js";
import type { EventOf } from "../leg/requests.js";
import { Surroundings } from "../leg/surroundings.js";
import { Faults } from "./faults.js";
import { Judge } from "./judge.js";

/** One direction of a bidirectional stream, or a control stream. */
interface MessageStream {
  role: "control" | "request" | undefined;
  /** Its opener has sent nothing on it yet. */
  awaitsFirst: boolean;
  /** The `seq` of the first thing that it sent, whose stand-in opens the stream too. */
  firstUnit?: number;
  /** The request that opened it, for both directions. */
  readonly exchange: { request?: number };
}

const SLOWING_IMPAIRMENTS: ReadonlySet<string> = new Set(["EgressQueueFull", "OutOfStreamCredit", "LimitReached"]);

export class Session {
  readonly surroundings = new Surroundings();
  readonly #judges: Readonly<Record<Side, Judge>>;
  readonly #faults: Faults;
  readonly #streams = new Map<string, MessageStream>();

  constructor(
    private readonly findings: SessionFindings,
    transports: Readonly<Record<Side, ConnectionKind>>,
    tampering: Tampering,
  ) {
    this.#judges = perSide(
      (side) => new Judge(new Leg(side, transports[side], this.surroundings, findings), tampering),
    );
    this.#faults = new Faults(this.#judges, this.surroundings, tampering);
  }

  /** `codec` is the one that the event was decoded with, which before the draft was agreed may be another. */
  observe(event: ProxyEvent, codec: Codec = this.findings.codec): void {
    switch (event.type) {
      case "Object":
        this.#arrived(event.from, event.time).object(event);
        break;
      case "Datagram":
        this.#arrived(event.from, event.time).datagram(event);
        break;
      case "StreamHeader":
        this.#arrived(event.from, event.time).header(event);
        break;
      case "StreamEnded":
        this.#ended(event);
        break;
      case "StreamOpened":
      case "StreamIdentified":
        this.#opened(event);
        break;
      case "ControlMessage":
        this.#message(event, codec);
        break;
      case "ParseError":
        this.#unreadable(event, codec);
        break;
      case "Impairment":
        this.#impaired(event);
        break;
      case "PeerClosed":
        this.#arrived(event.from, event.time);
        this.surroundings.closed ??= { by: event.from, withError: event.code !== 0n && !event.failed };
        break;
      default:
        this.#acted(event, codec);
    }
  }

  /** Settles the questions whose wait has passed by `time`. Call it only between the events of two units. */
  passTime(time: number): void {
    const { surroundings } = this;
    if (surroundings.hasMail) {
      surroundings.hasMail = false;
      this.#judges.client.inbox.flush();
      this.#judges.relay.inbox.flush();
    }
    surroundings.now = time;
    surroundings.settleDue(time);
  }

  end(time: number): void {
    this.passTime(time);
    this.surroundings.settleAll();
  }

  #arrived(from: Side, time: number): Judge {
    this.passTime(time);
    return this.#judges[from];
  }

  #acted(event: ProxyEvent, codec: Codec): void {
    const faults = this.#faults;
    if (event.type === "ActionApplied") {
      if (event.releasedBy) this.passTime(event.time);
      faults.applied(event, this.#streams.get(event.key ?? "")?.role !== undefined);
    } else if (event.type === "ActionFailed") {
      faults.failed(event);
    } else if (event.type === "MessageEdited") {
      faults.edited(event);
    } else if (event.type === "Told") {
      this.surroundings.now = event.time;
      faults.told(event, event.message && this.#read(event, event.message, codec));
    } else if (event.type === "Shaped") {
      this.surroundings.disturbed = true;
      if (event.from && event.key !== undefined && event.outcome === "Dropped") faults.falsified(event.from, event.key);
    }
  }

  #opened(event: EventOf<"StreamOpened" | "StreamIdentified">): void {
    const { key, direction, streamRole } = event;
    const role = streamRole === "data" ? undefined : streamRole;
    if (direction === "uni" && !role) return;
    const known = this.#streams.get(key);
    if (known) {
      known.role = role;
    } else if (this.#streams.size >= LIMITS.streams) {
      for (const { leg } of Object.values(this.#judges)) leg.excuse(FORGOTTEN);
    } else {
      const replyKey = event.type === "StreamOpened" ? event.replyKey : undefined;
      const exchange = {};
      this.#streams.set(key, { role, awaitsFirst: replyKey !== undefined, exchange });
      if (replyKey !== undefined) this.#streams.set(replyKey, { role, awaitsFirst: false, exchange });
    }
  }

  #message(event: EventOf<"ControlMessage">, codec: Codec): void {
    const { from, key, seq, request, violation } = event;
    const judge = this.#arrived(from, event.time);
    const other = this.#judges[otherSide(from)];
    const message = this.#read(event, event.message, codec);
    if (violation !== undefined && codec === this.findings.codec)
      judge.malformed("message", event, violation, event.message.type);
    judge.message(message);
    other.inbox.add(key, seq, request, () => other.message(message));
  }

  #read(event: EventOf<"ControlMessage" | "Told">, fields: ControlMessage, codec: Codec): Message {
    const { from: by, seq, key, request: number } = event;
    const facts = codec.describe(fields);
    const stream = key === undefined ? undefined : this.#streams.get(key);
    const onControlStream = (event.type === "ControlMessage" ? event.streamRole : stream?.role) === "control";
    const replacesFirst = event.type === "Told" && event.unit !== undefined && event.unit === stream?.firstUnit;
    const opensStream = !onControlStream && (stream?.awaitsFirst === true || replacesFirst);
    if (stream && opensStream) {
      stream.awaitsFirst = false;
      stream.firstUnit ??= seq;
      stream.exchange.request = number;
    }
    const streamNumber = stream?.exchange.request;
    const role = event.role ?? facts.role;
    return {
      by,
      seq,
      role,
      facts,
      fields,
      key,
      onControlStream,
      number,
      streamNumber,
      opensStream,
      redacted: !event.raw,
    };
  }

  #ended(event: EventOf<"StreamEnded">): void {
    const { from, key, seq, end, streamRole, request: number } = event;
    const judge = this.#arrived(from, event.time);
    const stream = this.#streams.get(key);
    if (stream?.awaitsFirst) judge.leg.mayHaveLostRequest = true;
    if (stream) this.#streams.delete(key);
    if (streamRole === "data") judge.dataEnded(event);
    if (streamRole === "data" || end.kind === "Cancelled" || this.surroundings.closed) return;
    const by = end.kind === "Stopped" ? otherSide(from) : from;
    const ending = { by, seq, kind: end.kind, key, onControlStream: streamRole === "control", number };
    const other = this.#judges[otherSide(by)];
    this.#judges[by].ending(ending);
    // Only a FIN waits for what was sent before it.
    other.inbox.add(end.kind === "Fin" ? key : `end ${seq}`, seq, number, () => other.ending(ending));
  }

  #unreadable(event: EventOf<"ParseError">, codec: Codec): void {
    const { from, key, time, error, messageType } = event;
    if (!from) return;
    const judge = this.#arrived(from, time);
    const stream = key === undefined ? undefined : this.#streams.get(key);
    const kind = key === undefined ? "datagram" : stream?.role ? "message" : "object";
    if (codec === this.findings.codec)
      judge.malformed(kind, event, error, /^[A-Z]/.test(messageType ?? "") ? messageType : undefined);
    if (kind !== "message") return;
    for (const { leg } of Object.values(this.#judges)) leg.excuse(MISLED);
  }

  #impaired({ impairment, from, key, seq }: EventOf<"Impairment">): void {
    if (SLOWING_IMPAIRMENTS.has(impairment.kind)) this.surroundings.disturbed = true;
    if (impairment.kind !== "FramerBypass" || !from || key === undefined) return;
    if (impairment.reason === "UnknownStreamType" && !this.#streams.has(key)) this.#judges[from].unknownStream(seq);
    else if (impairment.reason !== "Padding") this.findings.notJudged("a stream that was forwarded unparsed");
  }
}
