import type { DecodeError } from "@moqtap/wire";
import type { Totals } from "../contract/counters.js";
import type { EventBody, Impairment, Place, Subject } from "../contract/events.js";
import type { Reveal } from "../contract/options.js";
import type { Redactor } from "../secrets/redactor.js";
import type { EventSource } from "./event-source.js";

/** Emits one session's events, and counts those that have a counter. */
export class Reporter {
  /** False when nobody listens, so that the hot paths can skip building events. */
  readonly observed: boolean;
  readonly departures: boolean;
  readonly reveal: Reveal | undefined;
  readonly redactor: Redactor;
  readonly totals: Totals;
  readonly #source: EventSource;
  readonly #reported = new WeakMap<object, Set<string>>();

  constructor(
    readonly sessionId: number,
    source: EventSource,
  ) {
    this.#source = source;
    this.observed = source.observed;
    this.departures = source.departures;
    this.reveal = source.reveal;
    this.redactor = source.redactor;
    this.totals = source.totals;
  }

  /** Returns the event's `seq`. */
  emit(body: EventBody): number {
    return this.#source.emit(this.sessionId, body);
  }

  /** The `seq` for an event that nobody would see. */
  skip(): number {
    return this.#source.skip();
  }

  /** Notes that a timed release was `ms` late. */
  late(ms: number): void {
    this.#source.lateness.record(ms);
  }

  impair(impairment: Impairment, where: Partial<Subject> = {}): void {
    this.totals.impairments++;
    this.emit({ type: "Impairment", ...where, impairment });
  }

  /** Reports each kind of impairment once for a `scope`: a stream, a direction or the session. */
  impairOnce(scope: object, impairment: Impairment, where?: Partial<Subject>): void {
    const kinds = this.#reported.get(scope) ?? new Set();
    const kind = impairment.kind === "LimitReached" ? impairment.limit : impairment.kind;
    if (kinds.has(kind)) return;
    this.#reported.set(scope, kinds.add(kind));
    this.impair(impairment, where);
  }

  parseError({ message, field, offset }: DecodeError, where: Place): void {
    this.totals.parseErrors++;
    this.emit({ type: "ParseError", ...where, error: message, field, offset });
  }
}
