// How the engine fits together:
//
// A Session joins two connections. Each direction of each stream is a Pipe: source -> Reader -> Egress -> destination.
// A Reader cuts the bytes into units and shows each to the hook. The Executor checks the answer against the
// capability table, and a UnitWriter turns it into steps in the Egress, a queue that is written only from the front.
// Where nothing can change a stream, the Pipe forwards each chunk first and lets the Reader look afterwards.
// Datagrams take the same route without a queue. Nothing here touches a socket or reads the time for itself.

import type { Clock, Timer } from "./clock.js";
import { type Counters, LatenessRecorder, Totals } from "./counters.js";
import type { EventBody, ProxyEvent } from "./events.js";
import type { SessionControl } from "./hook/hook.js";
import { type EngineOptions, type Limits, resolveLimits } from "./options.js";
import { Redactor } from "./secrets/redactor.js";
import { Session, type SessionOptions, type Shared } from "./session/session.js";
import type { Shaping } from "./shaping/profile.js";
import { Shaper } from "./shaping/shaper.js";

/** A running session. */
export interface SessionHandle {
  readonly control: SessionControl;
  /** Resolves once both legs have closed. */
  readonly closed: Promise<void>;
}

/** Forwards sessions between pairs of connections. */
export class Engine {
  readonly limits: Limits;
  private readonly shared: Shared;
  private readonly open = new Set<Session>();
  private seq = 0;
  private releaseTimerStarted = false;

  constructor(private readonly options: EngineOptions) {
    this.limits = resolveLimits(options.limits);
    const clock: Clock = {
      coarse: options.clock.coarse,
      now: (): number => options.clock.now(),
      deadline: (time, callback): Timer => options.clock.deadline(time, callback),
      at: (time, callback): Timer => {
        this.releaseTimerStarted = true;
        return options.clock.at(time, callback);
      },
    };
    this.shared = {
      options,
      clock,
      limits: this.limits,
      totals: new Totals(),
      lateness: new LatenessRecorder(),
      shaper: new Shaper(clock, options.shaping),
      redactor: new Redactor(options.reveal),
      nextSeq: (): number => ++this.seq,
      emit: (sessionId, body): number => this.emit(sessionId, body),
    };
  }

  /** Starts forwarding between two connections that nobody has listened to yet. */
  startSession(options: SessionOptions): SessionHandle {
    const session = new Session(++this.shared.totals.sessions, this.shared, options);
    this.open.add(session);
    const closed = session.lifetime.closed.then(() => void this.open.delete(session));
    return { control: session.control, closed };
  }

  /** Notes the tokens in a URL and its request's headers, so that no later event shows them. */
  learnSecrets(url: string, headers?: Readonly<Record<string, string>>): void {
    if (this.options.onEvent) this.shared.redactor.learnRequest(url, headers);
  }

  /** Reports a client that got no session. */
  reportRefused(remoteAddress: string, cause: string, reason: string): void {
    this.shared.totals.sessionsRefused++;
    this.emit(0, { type: "SessionRefused", remoteAddress, cause, reason: this.shared.redactor.text(reason) });
  }

  /** The sessions that are open, oldest first. */
  sessions(): SessionControl[] {
    return [...this.open].map((session) => session.control);
  }

  /** Replaces the shaping. It applies to streams that open later, and at once to those that a hook or shaping decides. */
  setShaping(shaping: Shaping | undefined): void {
    this.shared.shaper.configure(shaping);
  }

  counters(): Counters {
    const sum = (figure: (session: Session) => number): number =>
      [...this.open].reduce((total, session) => total + figure(session), 0);
    return {
      ...this.shared.totals,
      sessionsOpen: this.open.size,
      streamsOpen: sum((session) => session.streams.size),
      queuedBytes: sum((session) => session.memory.queuedBytes),
      releaseTimerStarted: this.releaseTimerStarted,
      lateness: this.shared.lateness.read(),
      shaping: this.shared.shaper.counters(),
    };
  }

  /** Closes every session with NO_ERROR, after its queues have drained. */
  async close(reason: string): Promise<void> {
    const sessions = [...this.open];
    for (const { lifetime } of sessions) lifetime.close({ by: "proxy", code: 0n, reason, failed: false });
    await Promise.all(sessions.map(({ lifetime }) => lifetime.closed));
  }

  private emit(sessionId: number, body: EventBody): number {
    const seq = ++this.seq;
    const { onEvent, clock } = this.options;
    if (!onEvent) return seq;
    const event = Object.assign({ type: body.type, seq, time: clock.now(), sessionId }, body) as ProxyEvent;
    this.shared.redactor.scrub(event);
    try {
      onEvent(event);
    } catch (error) {
      if (this.shared.totals.observerFailures++ === 0) {
        process.emitWarning(`onEvent threw, and traffic went on. Later failures are only counted. ${error}`, "moqtap");
      }
    }
    return seq;
  }
}
