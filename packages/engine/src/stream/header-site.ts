// Writes a data stream's header as the decision about it says.

import type { StreamFrame } from "@moqtap/wire";
import type { Limits } from "../contract/options.js";
import type { StreamDecision } from "./opening.js";
import type { Stream } from "./stream.js";

export type HeaderFrame = Extract<StreamFrame, { kind: "header" }>;

export interface HeaderSiteParts {
  readonly limits: Limits;
}

export function writeHeader(
  { limits }: HeaderSiteParts,
  { pipe, record }: Stream,
  frame: HeaderFrame,
  seq: number,
  decision: StreamDecision | undefined,
): void {
  const variant = decision?.variant;
  let applied: number | undefined;
  if (variant?.kind !== "SliceHeader") {
    pipe.forward(frame.bytes);
  } else {
    applied = decision?.applied({ kind: "Sliced" });
    const gap = Math.min(variant.gap, limits.maxHoldMs);
    pipe.forward(frame.bytes, { slice: { bytes: variant.bytes, gap, last: true } });
  }
  const left = record.fates.departure(seq);
  if (left) pipe.egress.whenLeft(left);
  const actionLeft = record.fates.departureOfAction(applied);
  if (actionLeft) pipe.egress.whenLeft(actionLeft);
}
