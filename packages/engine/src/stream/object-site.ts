// The Object site of one stream: announces each object, asks shaping and the hook, and keeps survivors' IDs true.

import type { CapCtx } from "@moqtap/capability";
import type { FieldEdits, ObjectEdit, ObjectFrame, StreamHeader, StreamRepair } from "@moqtap/wire";
import { contentVariant, type Decision, PASS, VERBATIM } from "../decide/decision.js";
import { editedEffect, tryEdit } from "../decide/edits.js";
import type { ActionVariant } from "../hook/action.js";
import type { ObjectInfo, StreamContext } from "../hook/hook.js";
import { editedObjectFields, isStatusObject, objectEvent, objectInfo } from "../protocol/object-info.js";
import type { Reporter } from "../report/reporter.js";
import type { SessionShaper } from "../shaping/shaper.js";
import type { Stream } from "./stream.js";
import { type Content, type Unit, UnitWriter, type UnitWriterParts } from "./unit-writer.js";

/** INTERNAL_ERROR on every draft that names reset codes. */
export const FIXUP_LOST_CODE = 0n;

export interface ObjectSiteParts extends UnitWriterParts {
  readonly reporter: Reporter;
  readonly shaper: SessionShaper;
}

export class ObjectSite {
  readonly #parts: ObjectSiteParts;
  readonly #stream: Stream;
  readonly #header: StreamHeader;
  readonly #repair: StreamRepair | undefined;
  #lastSeq = 0;

  /** `header` is as the peer was told it. `repair` is undefined where the pipe only observes. */
  constructor(parts: ObjectSiteParts, stream: Stream, header: StreamHeader, repair: StreamRepair | undefined) {
    this.#parts = parts;
    this.#stream = stream;
    this.#header = header;
    this.#repair = repair;
  }

  /** The `seq` of the latest object's event. */
  get lastSeq(): number {
    return this.#lastSeq;
  }

  get repairOwed(): boolean {
    return this.#repair?.owed ?? false;
  }

  /** Returns the writer for the rest of the payload, or undefined if that just needs forwarding. */
  handle(frame: ObjectFrame, showsPayload: boolean): UnitWriter | undefined {
    const stream = this.#stream;
    const { pipe, record } = stream;
    const { executor, reporter, shaper, clock } = this.#parts;
    const { hook } = executor;
    reporter.totals.objectsParsed++;
    const seq = this.#announce(frame);
    this.#lastSeq = seq;
    record.fates.arrived(seq);
    if (frame.violation) reporter.dataError(frame.violation, record.place, frame.bytes, frame.headerLength);

    // Shaping goes first, so that no action is reported for an object that it then drops.
    const shaped = pipe.intercepts && shaper.active;
    if (shaper.active && !shaped) record.impair({ kind: "StreamNotShaped" });
    const size = frame.bytes.length + frame.remaining;
    const pacer = shaped
      ? stream.shaper.admit(this.#infoOf(frame, false), seq, size, () => this.#mayDrop(frame))
      : undefined;
    if (pacer === "reset") return undefined;
    if (pacer === "dropped") {
      const unit = { seq, arrivedAt: clock.now(), remaining: frame.remaining };
      return new UnitWriter(this.#parts, stream, unit, undefined, this.#contentOf({ kind: "Drop" }, frame));
    }

    const asks = hook?.onObject !== undefined && !hook.skipObjects;
    const ctx = asks ? record.context(seq, showsPayload ? frame.bytes : undefined) : undefined;
    const decision = ctx && this.#decide(frame, this.#infoOf(frame, showsPayload), ctx);
    const justPasses = !decision || (decision.variant.kind === "Pass" && decision.releases.length === 0);
    if (justPasses && !pacer && (!reporter.departures || (!decision && frame.remaining === 0))) {
      decision?.applied(VERBATIM);
      for (const part of this.#kept(frame)) pipe.forward(part);
      const left = record.fates.departure(seq);
      if (left) pipe.egress.whenLeft(left);
      return undefined;
    }
    const unit = { seq, arrivedAt: ctx?.arrivedAt ?? clock.now(), remaining: frame.remaining, pacer };
    const variant = contentVariant(decision);
    if (decision && variant?.kind === "Edit") return this.#edited(frame, unit, decision, variant);
    return new UnitWriter(this.#parts, stream, unit, decision, this.#contentOf(variant, frame));
  }

  /** Forwards an object that its stream ended inside. The hook is not asked about it. */
  forwardPartial(frame: ObjectFrame, chunks: readonly Uint8Array[]): void {
    for (const part of [...this.#kept(frame), ...chunks.slice(1)]) this.#stream.pipe.forward(part);
  }

  #edited(
    frame: ObjectFrame,
    unit: Unit,
    decision: Decision<ActionVariant>,
    variant: ActionVariant & { kind: "Edit" },
  ): UnitWriter {
    const [parts, stream] = [this.#parts, this.#stream];
    const edit = tryEdit(decision, variant, () => this.#edit(frame, variant.fields));
    if (!edit) return new UnitWriter(parts, stream, unit, decision.overruled(PASS), this.#contentOf(PASS, frame));

    const { header, payload } = edit;
    const size = header.length + (payload?.length ?? frame.object.payloadLength);
    const told = {
      unit: unit.seq,
      rule: decision.subject.rule,
      size,
      object: editedObjectFields(this.#placed(edit.object)),
    };
    const { record, pipe } = stream;
    const onWritten = (): void =>
      void parts.reporter.emit({
        type: "Told",
        ...record.place,
        ...record.belonging,
        toStreamId: pipe.egress.streamId,
        ...told,
      });
    const body = payload ?? frame.bytes.subarray(frame.headerLength);
    const content = { parts: [header, body], passesRest: !payload, effect: editedEffect(variant.fields) };
    return new UnitWriter(parts, stream, { ...unit, onWritten }, decision, content);
  }

  #edit(frame: ObjectFrame, fields: FieldEdits): ObjectEdit | undefined {
    if ("objectId" in fields && frame.object.indexInStream === 0 && this.#factsOf(frame).subgroupIdMode === 1) {
      throw new RangeError("objectId of this first object is its subgroup's ID too; give the header a subgroupId");
    }
    return this.#repair?.edit(frame, fields);
  }

  /** `object`, with what it takes from the header that the peer was told. */
  #placed(object: ObjectEdit["object"]): ObjectEdit["object"] {
    if (this.#header.streamKind === "fetch") return object;
    const { trackAlias, groupId, subgroupId = object.subgroupId, priority } = this.#header;
    return { ...object, trackAlias, groupId, subgroupId, priority };
  }

  #announce(frame: ObjectFrame): number {
    const { record } = this.#stream;
    const { reporter } = this.#parts;
    if (!reporter.observed) return reporter.skip();
    const whole = reporter.reveal?.payloads && frame.remaining === 0;
    const payload = whole ? frame.bytes.subarray(frame.headerLength) : undefined;
    const { place, request, trackId } = record;
    return reporter.emitWhole(objectEvent(reporter, place, frame.object, payload, request, trackId));
  }

  #infoOf({ object, bytes, headerLength }: ObjectFrame, withPayload: boolean): ObjectInfo {
    return objectInfo(object, withPayload ? bytes.subarray(headerLength) : undefined, this.#stream.record.request);
  }

  #decide(frame: ObjectFrame, info: ObjectInfo, ctx: StreamContext): Decision<ActionVariant> | undefined {
    const { executor } = this.#parts;
    return executor.decide("Object", ctx, () => executor.hook?.onObject?.(info, ctx), this.#factsOf(frame));
  }

  #factsOf({ object }: ObjectFrame): CapCtx {
    const header = this.#header;
    return {
      draft: this.#parts.detector.protocol.capabilities.draft,
      streamKind: header.streamKind,
      indexInStream: object.indexInStream,
      subgroupIdMode: header.streamKind === "subgroup" ? header.subgroupIdMode : undefined,
      isStatusObject: isStatusObject(object),
      payloadLength: object.payloadLength,
    };
  }

  #mayDrop(frame: ObjectFrame): boolean {
    return this.#parts.executor.refusalOf("Object", "DropElide", this.#factsOf(frame)) === undefined;
  }

  /** The object's own bytes, behind a new header only where an earlier drop needs one. */
  #kept(frame: ObjectFrame): Uint8Array[] {
    const repaired = this.#keep(frame);
    return repaired ? [repaired, frame.bytes.subarray(frame.headerLength)] : [frame.bytes];
  }

  /** Resets the stream if an edit has made the object's ID one that cannot be written. */
  #keep(frame: ObjectFrame, payloadLength?: number): Uint8Array | undefined {
    try {
      return this.#repair?.keep(frame, payloadLength);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#stream.record.impair({ kind: "EditFixupLost" });
      this.#stream.record.fates.discarded(this.#lastSeq, "action");
      this.#stream.pipe.resetInTurn(FIXUP_LOST_CODE, {}, frame.bytes.length + frame.remaining);
      return undefined;
    }
  }

  #contentOf(variant: ActionVariant | undefined, frame: ObjectFrame): Content {
    switch (variant?.kind) {
      case "Drop":
        this.#repair?.drop(frame);
        return { parts: [], passesRest: false, effect: { kind: "Elided", renumberedSuccessor: this.repairOwed } };
      case "ReplacePayload":
      case "RewritePayload": {
        const { bytes } = variant;
        const header = this.#keep(frame, bytes.length) ?? frame.bytes.subarray(0, frame.headerLength);
        return { parts: [header, bytes], passesRest: false, effect: { kind: "Replaced", bytes: bytes.length } };
      }
      default:
        return { parts: this.#kept(frame), passesRest: true, effect: VERBATIM };
    }
  }
}
