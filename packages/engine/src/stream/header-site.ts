// Writes a data stream's header as the decision about it says, with the IDs that its receiver knows.

import type { Codec, FieldEdits, StreamFrame, StreamHeader } from "@moqtap/wire";
import type { Limits } from "../contract/options.js";
import { editedEffect, tryEdit } from "../decide/edits.js";
import { headerInfo } from "../protocol/header-info.js";
import type { Requests } from "../protocol/requests.js";
import type { Reporter } from "../report/reporter.js";
import type { WriteStyle } from "../sending/steps.js";
import type { StreamDecision } from "./opening.js";
import type { Stream } from "./stream.js";

export type HeaderFrame = Extract<StreamFrame, { kind: "header" }>;

export interface HeaderSiteParts {
  readonly limits: Limits;
  readonly reporter: Reporter;
  readonly requests: Requests;
}

function renumbering({ ids }: Requests, { record: { from } }: Stream, header: StreamHeader): FieldEdits | undefined {
  if (header.streamKind === "subgroup") {
    const trackAlias = ids.aliasOf(from, header.trackAlias);
    return trackAlias === header.trackAlias ? undefined : { trackAlias };
  }
  const requestId = header.requestId === undefined ? undefined : ids.requestIdOf(from, header.requestId);
  return requestId === header.requestId ? undefined : { requestId };
}

/** Returns the header as the peer is told it. */
export function writeHeader(
  { limits, reporter, requests }: HeaderSiteParts,
  stream: Stream,
  { editor }: Codec,
  frame: HeaderFrame,
  unit: number,
  decision: StreamDecision | undefined,
): StreamHeader {
  const { pipe, record } = stream;
  const variant = decision?.variant;
  let told: Pick<HeaderFrame, "header" | "bytes"> = frame;
  let applied: number | undefined;
  let style: WriteStyle | undefined;
  const numbers = requests.ids.active && pipe.intercepts && renumbering(requests, stream, frame.header);
  if (numbers) {
    told = editor.header(told.header, told.bytes, numbers);
    reporter.emit({ type: "MessageEdited", ...record.place, unit, edit: "Renumbered" });
  }
  if (decision && variant?.kind === "EditHeader") {
    const edited = tryEdit(decision, variant, () => editor.header(told.header, told.bytes, variant.fields));
    applied = edited && decision.applied(editedEffect(variant.fields));
    told = edited ?? told;
  } else if (variant?.kind === "SliceHeader") {
    applied = decision?.applied({ kind: "Sliced" });
    style = { slice: { bytes: variant.bytes, gap: Math.min(variant.gap, limits.maxHoldMs), last: true } };
  }

  if (told !== frame && reporter.observed) {
    const content = { unit, rule: decision?.subject.rule, size: told.bytes.length, header: headerInfo(told.header) };
    pipe.egress.call(() =>
      reporter.emit({
        type: "Told",
        ...record.place,
        ...record.belonging,
        toStreamId: pipe.egress.streamId,
        ...content,
      }),
    );
  }
  pipe.forward(told.bytes, style);
  const left = record.fates.departure(unit);
  if (left) pipe.egress.whenLeft(left);
  const actionLeft = record.fates.departureOfAction(applied);
  if (actionLeft) pipe.egress.whenLeft(actionLeft);
  return told.header;
}
