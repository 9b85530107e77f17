import type { CapCtx } from "@moqtap/capability";
import type { Codec, FieldEdits, ObjectDatagram } from "@moqtap/wire";
import type { Belonging, ObjectEventFields } from "../contract/events.js";
import type { Executor } from "../decide/executor.js";
import type { DatagramInfo, HookContext, Side } from "../hook/hook.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import {
  datagramEvent,
  datagramInfo,
  editedObjectFields,
  isStatusObject,
  objectEventFields,
  objectInfo,
} from "../protocol/object-info.js";
import type { Request } from "../protocol/request.js";
import type { Requests } from "../protocol/requests.js";
import type { Fates } from "../report/fates.js";
import { headerLengthAt, type Reporter } from "../report/reporter.js";

const UNDECODED: DatagramInfo = Object.freeze({ decoded: false });
const NO_TRACK: Belonging = { track: undefined, trackId: undefined, request: undefined };

export interface DatagramReaderParts {
  readonly detector: DraftDetector;
  readonly reporter: Reporter;
  readonly requests: Requests;
  readonly executor: Executor;
}

interface Announced {
  readonly seq: number;
  readonly decoded: ObjectDatagram | undefined;
  readonly request: Request | undefined;
}

export interface Arrival {
  readonly bytes: Uint8Array;
  readonly decoded: ObjectDatagram | undefined;
  readonly info: DatagramInfo;
  readonly ctx: HookContext;
  /** Set once `bytes` are no longer those that arrived. */
  readonly told?: ObjectEventFields;
}

/** Decodes and announces one side's datagrams. */
export class DatagramReader {
  readonly #parts: DatagramReaderParts;
  readonly #place: { readonly from: Side };
  readonly #fates: Fates;

  constructor(parts: DatagramReaderParts, from: Side, fates: Fates) {
    this.#parts = parts;
    this.#place = { from };
    this.#fates = fates;
  }

  /** Undefined for padding, which is no unit. */
  read(bytes: Uint8Array): Arrival | undefined {
    const announced = this.announce(bytes);
    if (!announced) return undefined;
    const { seq, decoded, request } = announced;
    const info = decoded ? datagramInfo(decoded, request) : UNDECODED;
    const ctx = this.#parts.executor.contextOf(this.#place, undefined, seq, bytes, request?.track);
    return { bytes, decoded, info, ctx };
  }

  /** As `read`, for a datagram that no hook is asked about. */
  announce(bytes: Uint8Array): Announced | undefined {
    const { detector, reporter, requests } = this.#parts;
    const { from } = this.#place;
    detector.useGuess();
    const result = detector.codec?.decodeDatagram(bytes);
    if (result) reporter.totals.datagramsParsed++;
    if (result?.ok && result.value.kind === "padding") {
      reporter.impairOnce(this, { kind: "FramerBypass", reason: "Padding" }, this.#place);
      return undefined;
    }

    const decoded = result?.ok && result.value.kind === "object" ? result.value : undefined;
    const alias = decoded?.object.trackAlias;
    const request = alias === undefined ? undefined : requests.byAlias(from, alias);
    const seq = reporter.observed ? this.#report(bytes.length, decoded, request) : reporter.skip();
    this.#fates.arrived(seq);
    if (result && !result.ok) reporter.dataError(result.error, this.#place, bytes, headerLengthAt(result.error));
    return { seq, decoded, request };
  }

  /** A datagram as its receiver must get it after an edited or injected request. Undefined if it must not. */
  mend(arrival: Arrival): Arrival | undefined {
    const { requests, reporter } = this.#parts;
    const { from } = this.#place;
    const sent = arrival.decoded?.object.trackAlias;
    if (sent === undefined) return arrival;
    const absorbed = requests.byAlias(from, sent)?.absorbs(from);
    const trackAlias = requests.ids.aliasOf(from, sent);
    if (!absorbed && trackAlias === sent) return arrival;
    reporter.emit({ type: "MessageEdited", from, unit: arrival.ctx.seq, edit: absorbed ? "Withheld" : "Renumbered" });
    if (!absorbed) return this.edit(arrival, { trackAlias });
    this.#fates.discarded(arrival.ctx.seq, "action");
    return undefined;
  }

  edit(arrival: Arrival, edits: FieldEdits): Arrival {
    const { bytes, object } = (this.#parts.detector.codec as Codec).editor.datagram(arrival.bytes, edits);
    return { ...arrival, bytes, decoded: this.#peek(bytes), told: editedObjectFields(object) };
  }

  /** The alias of a datagram whose track has no name yet. */
  unnamedAliasOf(bytes: Uint8Array): bigint | undefined {
    const alias = this.#peek(bytes)?.object.trackAlias;
    return alias === undefined || this.#parts.requests.byAlias(this.#place.from, alias) ? undefined : alias;
  }

  /** What a datagram that the proxy wrote says. */
  fieldsOf(bytes: Uint8Array): ObjectEventFields | undefined {
    const decoded = this.#peek(bytes);
    return decoded && objectEventFields(objectInfo(decoded.object, undefined, undefined), undefined);
  }

  factsOf({ decoded }: Arrival): CapCtx {
    const { capabilities, codec } = this.#parts.detector.protocol;
    const isStatus = decoded && isStatusObject(decoded.object);
    return {
      draft: capabilities.draft,
      headerDecoded: decoded !== undefined,
      isStatusObject: isStatus,
      payloadDelimited: isStatus === false && codec?.traits.datagramPayloadDelimited === true,
    };
  }

  #report(size: number, decoded: ObjectDatagram | undefined, request: Request | undefined): number {
    const { reporter, requests } = this.#parts;
    const { from } = this.#place;
    if (!decoded) return reporter.emit({ type: "Datagram", from, decoded: false, size, ...NO_TRACK });
    const trackId = requests.trackIdOf(from, request, decoded.object.trackAlias);
    return reporter.emitWhole(datagramEvent(reporter, from, size, decoded, request, trackId));
  }

  #peek(bytes: Uint8Array): ObjectDatagram | undefined {
    const result = this.#parts.detector.codec?.decodeDatagram(bytes);
    return result?.ok && result.value.kind === "object" ? result.value : undefined;
  }
}
