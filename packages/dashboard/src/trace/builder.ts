import type { EventLine, EventOf } from "@moqtap/recording";
import { printable } from "../shared/text.js";
import { Budget } from "./budget.js";
import { SessionBuilder } from "./session-builder.js";
import { Settings } from "./settings.js";
import { placeOf, type Trace } from "./trace.js";

const MAX_SESSIONS = 2000;
const MAX_REFUSALS = 100;
const MAX_CHANGES = 2000;
const MAX_KINDS_OF_VIOLATION = 500;

/** Folds events into a trace of bounded size. */
export class TraceBuilder {
  readonly trace: Trace = {
    sessions: [],
    refusals: [],
    refused: 0,
    changes: [],
    violations: [],
    events: 0,
    lost: 0,
    trimmed: false,
  };
  readonly #sessions = new Map<number, SessionBuilder>();
  readonly #settings = new Settings();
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
    if (event.sessionId === 0) {
      this.#addAboutRun(event);
      return;
    }

    const builder = this.#sessions.get(event.sessionId) ?? this.#open(event);
    const weight = builder.add(event);
    if (event.type === "Violation") this.#addViolation(builder, event);
    const control = event.type === "ControlMessage";
    const cutoff = (control ? this.#control : this.#data).spend(event.seq, weight);
    if (cutoff === undefined) return;
    trace.trimmed = true;
    for (const session of this.#sessions.values()) {
      if (control) session.forgetMessages(cutoff);
      else session.forgetData(cutoff);
    }
  }

  /** A later release may have other events that are about no session. */
  #addAboutRun(event: EventLine): void {
    const { trace } = this;
    switch (event.type) {
      case "SessionRefused": {
        const text = printable(`${event.remoteAddress}: ${event.reason}`);
        trace.refused++;
        if (trace.refusals.push({ seq: event.seq, time: event.time, text }) > MAX_REFUSALS) trace.refusals.shift();
        return;
      }
      case "LongestGap":
        this.#sessions.get(event.session)?.setGap(event);
        return;
      case "Judged":
        trace.verdict = event;
        return;
      case "Configured":
      case "RulesChanged":
      case "ShapingChanged":
      case "NetworkChanged":
        this.#addChange(event);
    }
  }

  #addChange(event: EventOf<"Configured" | "RulesChanged" | "ShapingChanged" | "NetworkChanged">): void {
    const { text, begun } = this.#settings.apply(event);
    const { seq, time } = event;
    if (text && this.trace.changes.push({ seq, time, text }) > MAX_CHANGES) this.trace.changes.shift();
    for (const builder of this.#sessions.values()) if (!builder.session.ended) builder.addConditions(event, begun);
  }

  #addViolation({ session }: SessionBuilder, event: EventOf<"Violation">): void {
    const { violations } = this.trace;
    const { by, rule, level, section, text } = event;
    const known = violations.find((each) => each.by === by && each.rule === rule && each.level === level);
    if (known) known.count++;
    if (known || violations.length >= MAX_KINDS_OF_VIOLATION) return;
    const seq = session.notes.at(-1)?.unit ?? event.seq;
    const { time } = placeOf(session, seq) ?? event;
    violations.push({ session: session.id, seq, time, by, rule, level, section, text, count: 1 });
  }

  #open({ sessionId: id, seq, time }: { sessionId: number; seq: number; time: number }): SessionBuilder {
    const { sessions } = this.trace;
    if (sessions.length >= MAX_SESSIONS) {
      const oldestEnded = sessions.findIndex((session) => session.ended);
      for (const gone of sessions.splice(Math.max(oldestEnded, 0), 1)) this.#sessions.delete(gone.id);
      this.trace.trimmed = true;
    }
    const builder = new SessionBuilder(id, time);
    builder.addConditions({ seq, time }, this.#settings.conditions());
    this.#sessions.set(id, builder);
    sessions.push(builder.session);
    return builder;
  }
}
