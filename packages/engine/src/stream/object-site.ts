// The Object site of one stream: announces each object, asks shaping and the hook, and keeps survivors' IDs true.

import type { CapCtx } from "@moqtap/capability";
import type { ObjectFrame, StreamHeader, StreamRepair } from "@moqtap/wire";
import type { ActionVariant } from "../hook/action.js";
import type { ObjectInfo } from "../hook/hook.js";
import { isStatusObject, objectEventFields, objectInfo } from "../session/object-info.js";
import type { Request } from "../session/tracks.js";
import type { Pipe } from "./pipe.js";
import { type Content, contentVariant, UnitWriter, VERBATIM } from "./unit-writer.js";

export class ObjectSite {
  request: Request | undefined;
  /** The `seq` of the latest object's event. */
  lastSeq = 0;

  /** `repair` is undefined where the pipe only observes. */
  constructor(
    private readonly pipe: Pipe,
    private readonly header: StreamHeader,
    private readonly repair: StreamRepair | undefined,
  ) {
    this.findRequest();
  }

  get repairOwed(): boolean {
    return this.repair?.owed ?? false;
  }

  /** Returns the writer for the rest of the payload, or undefined if that just needs forwarding. */
  handle(frame: ObjectFrame, showsPayload: boolean): UnitWriter | undefined {
    const { pipe } = this;
    const { hook, executor, reporter, shaper, totals, clock } = pipe.session;
    totals.objectsParsed++;
    if (!this.request) this.findRequest();
    const payload = showsPayload ? frame.bytes.subarray(frame.headerLength) : undefined;
    const info = objectInfo(frame.object, payload, this.request);
    const seq = this.announce(info, frame);
    this.lastSeq = seq;
    if (frame.violation) reporter.parseError(frame.violation, pipe.place);

    // Shaping goes first, so that no action is reported for an object that it then drops.
    const shaped = pipe.intercepts && shaper.active;
    if (shaper.active && !shaped) pipe.impair({ kind: "StreamNotShaped" });
    const size = frame.bytes.length + frame.remaining;
    const pacer = shaped ? pipe.shaping.admit(info, seq, size, () => this.mayDrop(frame)) : undefined;
    if (pacer === "reset") return undefined;
    if (pacer === "dropped") {
      const unit = { seq, arrivedAt: clock.now(), remaining: frame.remaining };
      return new UnitWriter(pipe, unit, undefined, this.contentOf({ kind: "Drop" }, frame));
    }

    const ctx = hook?.onObject && pipe.context(seq, showsPayload ? frame.bytes : undefined);
    const decision = ctx && executor.decide("Object", ctx, () => hook?.onObject?.(info, ctx), this.factsOf(frame));
    const justPasses = !decision || (decision.variant.kind === "Pass" && decision.releases.length === 0);
    if (justPasses && !pacer && !reporter.departures) {
      decision?.applied(VERBATIM);
      for (const part of this.kept(frame)) pipe.forward(part);
      return undefined;
    }
    const unit = { seq, arrivedAt: ctx?.arrivedAt ?? clock.now(), remaining: frame.remaining, pacer };
    return new UnitWriter(pipe, unit, decision, this.contentOf(contentVariant(decision), frame));
  }

  /** Forwards an object that its stream ended inside. The hook is not asked about it. */
  forwardPartial(frame: ObjectFrame, chunks: readonly Uint8Array[]): void {
    for (const part of [...this.kept(frame), ...chunks.slice(1)]) this.pipe.forward(part);
  }

  private findRequest(): void {
    const { pipe, header } = this;
    const { tracks } = pipe.session;
    this.request =
      header.streamKind === "fetch"
        ? tracks.byRequestId(pipe.from, header.requestId)
        : tracks.byAlias(pipe.from, header.trackAlias);
    pipe.track = this.request?.track;
  }

  private announce(info: ObjectInfo, frame: ObjectFrame): number {
    const { pipe } = this;
    const { reporter, shared } = pipe.session;
    if (!reporter.observed) return reporter.skip();
    const { reveal } = shared.options;
    const whole = reveal?.payloads && frame.remaining === 0;
    const fields = objectEventFields(
      whole ? { ...info, payload: frame.bytes.subarray(frame.headerLength) } : info,
      reveal,
    );
    return reporter.emit({ type: "Object", ...pipe.place, ...fields, track: pipe.track });
  }

  private factsOf({ object }: ObjectFrame): CapCtx {
    const { header } = this;
    return {
      draft: this.pipe.session.detector.capabilities.draft,
      streamKind: header.streamKind,
      indexInStream: object.indexInStream,
      subgroupIdMode: header.streamKind === "subgroup" ? header.subgroupIdMode : undefined,
      isStatusObject: isStatusObject(object),
      payloadLength: object.payloadLength,
    };
  }

  private mayDrop(frame: ObjectFrame): boolean {
    return this.pipe.session.executor.refusalOf("Object", "DropElide", this.factsOf(frame)) === undefined;
  }

  /** The object's own bytes, behind a new header only where an earlier drop needs one. */
  private kept(frame: ObjectFrame): Uint8Array[] {
    const repaired = this.repair?.keep(frame);
    return repaired ? [repaired, frame.bytes.subarray(frame.headerLength)] : [frame.bytes];
  }

  private contentOf(variant: ActionVariant | undefined, frame: ObjectFrame): Content {
    switch (variant?.kind) {
      case "Drop":
        this.repair?.drop(frame);
        return { parts: [], passesRest: false, effect: { kind: "Elided", renumberedSuccessor: this.repairOwed } };
      case "ReplacePayload":
      case "RewritePayload": {
        const { bytes } = variant;
        const header = this.repair?.keep(frame, bytes.length) ?? frame.bytes.subarray(0, frame.headerLength);
        return { parts: [header, bytes], passesRest: false, effect: { kind: "Replaced", bytes: bytes.length } };
      }
      default:
        return { parts: this.kept(frame), passesRest: true, effect: VERBATIM };
    }
  }
}
