// A fold over events. It has no clock of its own: a finding that must wait is settled by a later event's time.

import { codecFor } from "@moqtap/capability/internal";
import type { ConnectionKind, ProxyEvent, Side } from "@moqtap/engine";
import type { Codec } from "@moqtap/wire";
import { Tampering } from "./data/tampering.js";
import { type Coverage, Findings, type Violation } from "./findings/findings.js";
import { FORGOTTEN } from "./leg/limits.js";
import { RelayRules } from "./relay/relay.js";
import { Session } from "./session/session.js";

/** How many events may come before a session's draft is agreed. */
const MAX_EARLY_EVENTS = 1024;
/** How often the sessions that are silent are looked at. */
const SWEEP_MS = 100;

/** A session whose draft is still a guess. */
interface Starting {
  readonly transports: Readonly<Record<Side, ConnectionKind>>;
  readonly events: (readonly [ProxyEvent, Codec | undefined])[];
  guess: Codec | undefined;
  /** The guess is a draft that the client offered. */
  offered: boolean;
}

/** What a checker is fed. */
export type CheckedEvent = ProxyEvent | { readonly type: "EventsLost"; readonly count: number };

export interface CheckerOptions {
  readonly onViolation: (violation: Violation) => void;
  /** Packets are delayed or lost on purpose from the start. Only a recording's events say so. */
  readonly networkImpaired?: boolean;
}

/** Names the peer that breaks the protocol, given every event of a proxy in order. */
export class Checker {
  readonly #findings: Findings;
  readonly #tampering = new Tampering();
  readonly #starting = new Map<number, Starting>();
  readonly #sessions = new Map<number, Session>();
  #relay: RelayRules;
  #networkImpaired: boolean;
  #nextSweep = 0;

  constructor({ onViolation, networkImpaired = false }: CheckerOptions) {
    this.#networkImpaired = networkImpaired;
    this.#findings = new Findings(onViolation);
    this.#relay = this.#newRelayRules();
  }

  observe(event: CheckedEvent): void {
    const { type } = event;
    if (type === "Violation") return;
    if (type === "EventsLost") {
      this.#giveUp();
      return;
    }
    this.#findings.now = event;
    if (event.time >= this.#nextSweep) this.#sweep(event);
    this.#relay.observe(event);
    const session = this.#sessions.get(event.sessionId);
    if (type === "SessionEnded") this.#end(event.sessionId, event);
    else if (session) session.observe(event);
    else this.#beforeAgreement(event);
  }

  /** Whether more time could settle something. */
  get isWaiting(): boolean {
    return this.#relay.isWaiting || [...this.#sessions.values()].some(({ surroundings }) => surroundings.isWaiting);
  }

  /** Settles what has waited long enough by `time`, where no event comes to do so. Call it only between events. */
  passTime(time: number): void {
    this.#findings.now = { seq: this.#findings.now.seq, time };
    for (const session of this.#sessions.values()) session.passTime(time);
    this.#relay.passTime(time);
  }

  /** Call it when there are no more events. What was still waiting is settled by what is known. */
  finish(): void {
    for (const id of [...this.#starting.keys(), ...this.#sessions.keys()]) this.#end(id, undefined);
  }

  coverage(): Coverage {
    return this.#findings.coverage();
  }

  #beforeAgreement(event: ProxyEvent): void {
    const { sessionId } = event;
    if (event.type === "SessionStarted") {
      const transports = { client: event.client.kind, relay: event.relay.kind };
      this.#starting.set(sessionId, { transports, events: [], guess: undefined, offered: false });
      return;
    }
    if (event.type === "NetworkChanged" || event.type === "Configured") {
      this.#networkImpaired = event.network !== undefined;
      for (const { surroundings } of this.#sessions.values()) surroundings.disturbed ||= this.#networkImpaired;
    }
    const starting = this.#starting.get(sessionId);
    if (!starting) return;
    if (event.type === "DraftDetected") {
      starting.guess = event.draft === undefined ? undefined : codecFor(event.draft);
      starting.offered = event.source === "client-setup";
    } else if (event.type === "DraftAgreed") {
      this.#begin(sessionId, starting, event.draft === undefined ? undefined : codecFor(event.draft));
    } else if (starting.events.push([event, starting.guess]) > MAX_EARLY_EVENTS) {
      this.#starting.delete(sessionId);
      this.#findings.notJudged(FORGOTTEN);
    }
  }

  #begin(sessionId: number, { transports, events }: Starting, codec: Codec | undefined): void {
    this.#starting.delete(sessionId);
    if (!codec) {
      this.#findings.notJudged("a session whose draft was not agreed, or is not installed");
      return;
    }
    const session = new Session(this.#findings.open(sessionId, codec), transports, this.#tampering);
    session.surroundings.disturbed = this.#networkImpaired;
    this.#sessions.set(sessionId, session);
    for (const [event, guess] of events) session.observe(event, guess);
  }

  #end(sessionId: number, ended: Extract<ProxyEvent, { type: "SessionEnded" }> | undefined): void {
    const starting = this.#starting.get(sessionId);
    // A relay that dislikes the client's SETUP closes without an answer.
    if (starting) this.#begin(sessionId, starting, starting.offered ? starting.guess : undefined);
    const session = this.#sessions.get(sessionId);
    if (session) session.surroundings.closed ??= { by: ended?.by ?? "proxy", withError: false };
    session?.end(this.#findings.now.time);
    this.#sessions.delete(sessionId);
    this.#findings.close(sessionId);
  }

  /** The event's own session may be in the middle of a unit, so it keeps its own time. */
  #sweep({ time, sessionId, type }: ProxyEvent): void {
    this.#nextSweep = time + SWEEP_MS;
    const betweenUnits = type === "PeerAnswered" || type === "PeerSilent" || type === "SessionEnded";
    for (const [id, session] of this.#sessions) if (id !== sessionId || betweenUnits) session.passTime(time);
    this.#relay.passTime(time);
  }

  /** Any session may have lost any event. */
  #giveUp(): void {
    for (const id of [...this.#starting.keys(), ...this.#sessions.keys()]) {
      this.#findings.notJudged("the rest of a session, after events were lost");
      this.#findings.close(id);
    }
    this.#starting.clear();
    this.#sessions.clear();
    this.#relay = this.#newRelayRules();
  }

  #newRelayRules(): RelayRules {
    return new RelayRules(this.#findings, (id) => this.#sessions.get(id)?.surroundings.disturbed ?? true);
  }
}

/** Checks events that are all at hand. */
export function violationsIn(events: Iterable<CheckedEvent>): Violation[] {
  const violations: Violation[] = [];
  const checker = new Checker({ onViolation: (violation): void => void violations.push(violation) });
  for (const event of events) checker.observe(event);
  checker.finish();
  return violations;
}
