// How the engine fits together. Each folder imports only those below it:
//
//   session    joins two connections, makes the parts, and ends the session
//   stream     one direction of a stream: Inlet -> Reader -> hook -> UnitWriter -> Egress
//   datagram   the same route, without a queue
//   shaping    token buckets
//   sending    Egress, a queue that is written only from the front, and the order among streams
//   decide     asks the hook, and checks its answer against the capability table
//   protocol   which draft a session speaks, and which request and track each unit belongs to
//   lifetime   the session's stage, its waits and its memory
//   report     every fact leaves here, once, as an event
//   contract   what the outside sees: options, events, the clock and the transport
//
// Nothing here touches a socket or reads the time for itself.

import type { Clock, Timer } from "./contract/clock.js";
import type { Counters } from "./contract/counters.js";
import type { Finding, RunFact, SettingsChange } from "./contract/events.js";
import { type EngineOptions, type Limits, resolveLimits } from "./contract/options.js";
import type { Shaping } from "./contract/shaping.js";
import type { SessionControl } from "./hook/hook.js";
import { EventSource } from "./report/event-source.js";
import { type Session, type SessionOptions, type Shared, startSession } from "./session/session.js";
import { Shaper } from "./shaping/shaper.js";

/** The `sessionId` of an event that belongs to no session. */
const NO_SESSION = 0;

/** A running session. */
export interface SessionHandle {
  readonly control: SessionControl;
  /** Resolves once both legs have closed. */
  readonly closed: Promise<void>;
}

/** Forwards sessions between pairs of connections. */
export class Engine {
  readonly limits: Limits;
  readonly #shared: Shared;
  readonly #events: EventSource;
  readonly #open = new Set<Session>();
  #releaseTimerStarted = false;

  constructor(options: EngineOptions) {
    this.limits = resolveLimits(options.limits);
    this.#events = new EventSource(options);
    const clock: Clock = {
      coarse: options.clock.coarse,
      now: (): number => options.clock.now(),
      deadline: (time, callback): Timer => options.clock.deadline(time, callback),
      at: (time, callback): Timer => {
        this.#releaseTimerStarted = true;
        return options.clock.at(time, callback);
      },
    };
    const shaper = new Shaper(clock, options.shaping);
    this.#shared = { options, clock, limits: this.limits, events: this.#events, shaper };
  }

  /** Starts forwarding between two connections that nobody has listened to yet. */
  startSession(options: SessionOptions): SessionHandle {
    const session = startSession(++this.#events.totals.sessions, this.#shared, options);
    this.#open.add(session);
    return { control: session.control, closed: session.closed.then(() => void this.#open.delete(session)) };
  }

  /** Notes the tokens in a URL and its request's headers, so that no later event shows them. */
  learnSecrets(url: string, headers?: Readonly<Record<string, string>>): void {
    if (this.#events.observed) this.#events.redactor.learnRequest(url, headers);
  }

  /** Reports a client that got no session. */
  reportRefused(remoteAddress: string, cause: string, reason: string): void {
    const events = this.#events;
    events.totals.sessionsRefused++;
    events.emit(NO_SESSION, { type: "SessionRefused", remoteAddress, cause, reason: events.redactor.text(reason) });
  }

  /** Reports what is done or known outside the engine. What a user wrote, or a peer's words, may hold a token. */
  reportChange(change: SettingsChange | RunFact): void {
    const { redactor } = this.#events;
    // A gap has no text but its track's, which every event has hidden, and which a copy would leave without its bytes.
    this.#events.emit(NO_SESSION, change.type === "LongestGap" ? change : redactor.data(change));
  }

  /** Reports what the judge has found with no event to prompt it. */
  reportViolation({ sessionId, ...violation }: Finding): void {
    this.#events.emit(sessionId, violation);
  }

  /** The sessions that are open, oldest first. */
  sessions(): SessionControl[] {
    return [...this.#open].map((session) => session.control);
  }

  /** Replaces the shaping. It applies to streams that open later, and at once to those that a hook or shaping decides. */
  setShaping(shaping: Shaping | undefined): void {
    this.#shared.shaper.configure(shaping);
    this.reportChange({ type: "ShapingChanged", shaping });
  }

  counters(): Counters {
    const sum = (figure: (session: Session) => number): number =>
      [...this.#open].reduce((total, session) => total + figure(session), 0);
    return {
      ...this.#events.totals,
      sessionsOpen: this.#open.size,
      streamsOpen: sum((session) => session.streamsOpen()),
      queuedBytes: sum((session) => session.queuedBytes()),
      releaseTimerStarted: this.#releaseTimerStarted,
      lateness: this.#events.lateness.read(),
      shaping: this.#shared.shaper.counters(),
    };
  }

  /** Closes every session with NO_ERROR, after its queues have drained. */
  async close(reason: string): Promise<void> {
    const sessions = [...this.#open];
    for (const session of sessions) session.shutDown(reason);
    await Promise.all(sessions.map(({ closed }) => closed));
  }
}
