import type { Codec, DecodeError } from "@moqtap/wire";
import type { Totals } from "../contract/counters.js";
import type { EventBody, Impairment, Place, ProxyEvent, Subject } from "../contract/events.js";
import type { Reveal } from "../contract/options.js";
import type { Redactor } from "../secrets/redactor.js";
import type { EventSource } from "./event-source.js";

const MAX_RAW_BYTES = 4096;

/** How much of a unit that starts at `origin` is surely its header: up to the first byte of the field that failed. */
export function headerLengthAt({ field, offset }: DecodeError, origin = 0): number {
  return Math.max(0, offset - origin) + (field === "payload" ? 0 : 1);
}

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

  now(): number {
    return this.#source.now();
  }

  /** As `emit`, for an event that has all its fields, with any `seq` and `time`. Only while `observed`. */
  emitWhole(event: ProxyEvent): number {
    return this.#source.emitWhole(event);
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

  /** `bytes` are those of the message. */
  messageError(error: DecodeError, where: Place, codec: Codec, bytes: Uint8Array): void {
    const shown = this.observed ? this.redactor.showableOfMessage(codec, bytes, error.partial) : 0;
    this.#parseError(error, where, bytes, shown);
  }

  /** `bytes` are those of the header, object or datagram. Any after `headerLength` may be payload. */
  dataError(error: DecodeError, where: Place, bytes: Uint8Array, headerLength = bytes.length): void {
    this.#parseError(error, where, bytes, this.reveal?.payloads ? bytes.length : headerLength);
  }

  #parseError(error: DecodeError, where: Place, bytes: Uint8Array, shown: number): void {
    const { message, kind, field, offset, partial } = error;
    this.totals.parseErrors++;
    if (!this.observed) return;
    const raw = this.redactor.beforeSecrets(bytes, Math.min(shown, MAX_RAW_BYTES));
    const unit = { messageType: partial?.type, size: bytes.length, raw };
    this.emit({ type: "ParseError", ...where, error: message, kind, field, offset, ...unit });
  }
}
