// The Object site of one stream: announces each object, asks shaping and the hook, and keeps survivors' IDs true.

import type { CapCtx } from "@moqtap/capability";
import type { ObjectFrame, StreamHeader, StreamRepair } from "@moqtap/wire";
import { contentVariant, VERBATIM } from "../decide/decision.js";
import type { ActionVariant } from "../hook/action.js";
import type { ObjectInfo } from "../hook/hook.js";
import { isStatusObject, objectEventFields, objectInfo } from "../protocol/object-info.js";
import type { Reporter } from "../report/reporter.js";
import type { SessionShaper } from "../shaping/shaper.js";
import type { Stream } from "./stream.js";
import { type Content, UnitWriter, type UnitWriterParts } from "./unit-writer.js";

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

  /** `repair` is undefined where the pipe only observes. */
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
    const payload = showsPayload ? frame.bytes.subarray(frame.headerLength) : undefined;
    const info = objectInfo(frame.object, payload, record.request);
    const seq = this.#announce(info, frame);
    this.#lastSeq = seq;
    record.fates.arrived(seq);
    if (frame.violation) reporter.dataError(frame.violation, record.place, frame.bytes, frame.headerLength);

    // Shaping goes first, so that no action is reported for an object that it then drops.
    const shaped = pipe.intercepts && shaper.active;
    if (shaper.active && !shaped) record.impair({ kind: "StreamNotShaped" });
    const size = frame.bytes.length + frame.remaining;
    const pacer = shaped ? stream.shaper.admit(info, seq, size, () => this.#mayDrop(frame)) : undefined;
    if (pacer === "reset") return undefined;
    if (pacer === "dropped") {
      const unit = { seq, arrivedAt: clock.now(), remaining: frame.remaining };
      return new UnitWriter(this.#parts, stream, unit, undefined, this.#contentOf({ kind: "Drop" }, frame));
    }

    const ctx = hook?.onObject && record.context(seq, showsPayload ? frame.bytes : undefined);
    const decision = ctx && executor.decide("Object", ctx, () => hook?.onObject?.(info, ctx), this.#factsOf(frame));
    const justPasses = !decision || (decision.variant.kind === "Pass" && decision.releases.length === 0);
    if (justPasses && !pacer && !reporter.departures) {
      decision?.applied(VERBATIM);
      for (const part of this.#kept(frame)) pipe.forward(part);
      return undefined;
    }
    const unit = { seq, arrivedAt: ctx?.arrivedAt ?? clock.now(), remaining: frame.remaining, pacer };
    return new UnitWriter(this.#parts, stream, unit, decision, this.#contentOf(contentVariant(decision), frame));
  }

  /** Forwards an object that its stream ended inside. The hook is not asked about it. */
  forwardPartial(frame: ObjectFrame, chunks: readonly Uint8Array[]): void {
    for (const part of [...this.#kept(frame), ...chunks.slice(1)]) this.#stream.pipe.forward(part);
  }

  #announce(info: ObjectInfo, frame: ObjectFrame): number {
    const { record } = this.#stream;
    const { reporter } = this.#parts;
    if (!reporter.observed) return reporter.skip();
    const { reveal } = reporter;
    const whole = reveal?.payloads && frame.remaining === 0;
    const fields = objectEventFields(
      whole ? { ...info, payload: frame.bytes.subarray(frame.headerLength) } : info,
      reveal,
    );
    return reporter.emit({ type: "Object", ...record.place, ...fields, ...record.belonging });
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
    const repaired = this.#repair?.keep(frame);
    return repaired ? [repaired, frame.bytes.subarray(frame.headerLength)] : [frame.bytes];
  }

  #contentOf(variant: ActionVariant | undefined, frame: ObjectFrame): Content {
    switch (variant?.kind) {
      case "Drop":
        this.#repair?.drop(frame);
        return { parts: [], passesRest: false, effect: { kind: "Elided", renumberedSuccessor: this.repairOwed } };
      case "ReplacePayload":
      case "RewritePayload": {
        const { bytes } = variant;
        const header = this.#repair?.keep(frame, bytes.length) ?? frame.bytes.subarray(0, frame.headerLength);
        return { parts: [header, bytes], passesRest: false, effect: { kind: "Replaced", bytes: bytes.length } };
      }
      default:
        return { parts: this.#kept(frame), passesRest: true, effect: VERBATIM };
    }
  }
}
