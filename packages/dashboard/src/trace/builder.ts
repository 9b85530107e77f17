import type { EventLine } from "@moqtap/recording";
import { printable } from "../shared/text.js";
import { Budget } from "./budget.js";
import { SessionBuilder } from "./session-builder.js";
import type { Trace } from "./trace.js";

const MAX_SESSIONS = 2000;
const MAX_REFUSALS = 100;

/** Folds events into a trace of bounded size. */
export class TraceBuilder {
  readonly trace: Trace = { sessions: [], refusals: [], events: 0, lost: 0, trimmed: false };
  readonly #sessions = new Map<number, SessionBuilder>();
  readonly #data: Budget;
  /** Control messages have their own, so that media does not push out the SUBSCRIBE that explains it. */
  readonly #control: Budget;

  /** `limit` is in objects. Other entries count as the objects whose memory they take. */
  constructor(limit: number) {
    this.#data = new Budget(limit);
    this.#control = new Budget(limit / 2);
  }

  add(event: EventLine): void {
    const { trace } = this;
    if (event.type === "EventsLost") {
      trace.lost += event.count;
      for (const session of this.#sessions.values()) session.eventsLost();
      return;
    }
    if (!event.inferred) trace.events++;
    if (event.type === "SessionRefused") {
      const text = printable(`${event.remoteAddress}: ${event.reason}`);
      if (trace.refusals.push({ seq: event.seq, time: event.time, text }) > MAX_REFUSALS) trace.refusals.shift();
      return;
    }
    // A later release may have other events that are about no session.
    if (event.sessionId === 0) return;

    const weight = (this.#sessions.get(event.sessionId) ?? this.#open(event.sessionId, event.time)).add(event);
    const control = event.type === "ControlMessage";
    const cutoff = (control ? this.#control : this.#data).spend(event.seq, weight);
    if (cutoff === undefined) return;
    trace.trimmed = true;
    for (const session of this.#sessions.values()) {
      if (control) session.forgetMessages(cutoff);
      else session.forgetData(cutoff);
    }
  }

  #open(id: number, time: number): SessionBuilder {
    const { sessions } = this.trace;
    if (sessions.length >= MAX_SESSIONS) {
      const oldestEnded = sessions.findIndex((session) => session.ended);
      for (const gone of sessions.splice(Math.max(oldestEnded, 0), 1)) this.#sessions.delete(gone.id);
      this.trace.trimmed = true;
    }
    const builder = new SessionBuilder(id, time);
    this.#sessions.set(id, builder);
    sessions.push(builder.session);
    return builder;
  }
}
