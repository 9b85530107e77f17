import type { DecodeError } from "@moqtap/wire";
import type { EventBody, Impairment, Place, Subject } from "../events.js";
import type { Shared } from "./session.js";

/** Emits one session's events, and counts those that have a counter. */
export class Reporter {
  /** False when nobody listens, so that the hot paths can skip building events. */
  readonly observed: boolean;
  readonly departures: boolean;
  private readonly reported = new WeakMap<object, Set<string>>();

  constructor(
    private readonly sessionId: number,
    private readonly shared: Shared,
  ) {
    this.observed = shared.options.onEvent !== undefined;
    this.departures = this.observed && shared.options.departures === true;
  }

  /** Returns the event's `seq`. */
  emit(body: EventBody): number {
    return this.shared.emit(this.sessionId, body);
  }

  /** The `seq` for an event that nobody would see. */
  skip(): number {
    return this.shared.nextSeq();
  }

  impair(impairment: Impairment, where: Partial<Subject> = {}): void {
    this.shared.totals.impairments++;
    this.emit({ type: "Impairment", ...where, impairment });
  }

  /** Reports each kind of impairment once for a `scope`: a stream, a direction or the session. */
  impairOnce(scope: object, impairment: Impairment, where?: Partial<Subject>): void {
    const kinds = this.reported.get(scope) ?? new Set();
    const kind = impairment.kind === "LimitReached" ? impairment.limit : impairment.kind;
    if (kinds.has(kind)) return;
    this.reported.set(scope, kinds.add(kind));
    this.impair(impairment, where);
  }

  parseError({ message, field, offset }: DecodeError, where: Place): void {
    this.shared.totals.parseErrors++;
    this.emit({ type: "ParseError", ...where, error: message, field, offset });
  }
}
