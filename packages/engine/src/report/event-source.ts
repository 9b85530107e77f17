import { LatenessRecorder, Totals } from "../contract/counters.js";
import type { EventBody, Judge, ProxyEvent } from "../contract/events.js";
import type { EngineOptions, Reveal } from "../contract/options.js";
import { Redactor } from "../secrets/redactor.js";

type Settings = Pick<EngineOptions, "clock" | "onEvent" | "judge" | "departures" | "reveal">;

/** The one way out for an engine's events: it numbers and stamps them, hides tokens, and survives the observer. */
export class EventSource {
  readonly observed: boolean;
  readonly departures: boolean;
  readonly reveal: Reveal | undefined;
  readonly redactor: Redactor;
  readonly totals = new Totals();
  readonly lateness = new LatenessRecorder();
  readonly #settings: Settings;
  #seq = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.observed = settings.onEvent !== undefined;
    this.departures = this.observed && settings.departures === true;
    this.reveal = settings.reveal;
    this.redactor = new Redactor(settings.reveal);
  }

  now(): number {
    return this.#settings.clock.now();
  }

  skip(): number {
    return ++this.#seq;
  }

  emit(sessionId: number, body: EventBody): number {
    if (!this.observed) return this.skip();
    return this.emitWhole(Object.assign({ type: body.type, seq: 0, time: 0, sessionId }, body) as ProxyEvent);
  }

  /** Fills in `seq` and `time`. For frequent events: V8 is far quicker with an object that was made in one piece. */
  emitWhole(event: ProxyEvent): number {
    const seq = ++this.#seq;
    const { judge, clock } = this.#settings;
    const stamp: { seq: number; time: number } = event;
    stamp.seq = seq;
    stamp.time = clock.now();
    this.redactor.scrub(event);
    const found = judge?.(event);
    if (!found?.length) {
      this.#deliver(event);
    } else if (event.type === "SessionEnded") {
      // It stays its session's last event. The peer's close, if that is the evidence, has had one of its own.
      this.#seq--;
      this.#deliverViolations(
        found.map((each) => ({ ...each, evidence: each.evidence.filter((other) => other !== seq) })),
        event,
      );
      this.#deliver({ ...event, seq: ++this.#seq });
    } else {
      this.#deliver(event);
      this.#deliverViolations(found, event);
    }
    return seq;
  }

  #deliverViolations(found: ReturnType<Judge>, cause: ProxyEvent): void {
    for (const { sessionId, ...body } of found) {
      const time = cause.type === "SessionEnded" ? cause.time : this.#settings.clock.now();
      this.#deliver(Object.assign({ type: body.type, seq: ++this.#seq, time, sessionId }, body));
    }
  }

  #deliver(event: ProxyEvent): void {
    try {
      this.#settings.onEvent?.(event);
    } catch (error) {
      if (this.totals.observerFailures++ === 0) {
        process.emitWarning(`onEvent threw, and traffic went on. Later failures are only counted. ${error}`, "moqtap");
      }
    }
  }
}
