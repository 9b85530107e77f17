import type { ObjectFrame } from "@moqtap/wire";
import type { Limits } from "../contract/options.js";
import type { Budget } from "../lifetime/budget.js";
import type { Reporter } from "../report/reporter.js";
import { joinBytes } from "./bytes.js";
import type { StreamRecord } from "./stream-record.js";

export interface PayloadReportParts {
  readonly limits: Limits;
  readonly budget: Budget;
  readonly reporter: Reporter;
}

/** Gathers a payload that streams through, for its Payload event, so that showing it delays no byte. */
export interface PayloadReport {
  add(bytes: Uint8Array, remaining: number): void;
  abandon(): void;
}

/** Undefined if the payload is whole already, or too large to keep. */
export function startPayloadReport(
  { limits, budget, reporter }: PayloadReportParts,
  place: StreamRecord["place"],
  frame: ObjectFrame,
  unit: number,
): PayloadReport | undefined {
  const { payloadLength } = frame.object;
  if (frame.remaining === 0 || payloadLength > limits.maxBufferedObjectBytes) return undefined;
  if (!budget.reserveBuffer(payloadLength)) return undefined;

  let chunks: Uint8Array[] | undefined = [frame.bytes.subarray(frame.headerLength)];
  const abandon = (): void => {
    if (chunks) budget.releaseBuffer(payloadLength);
    chunks = undefined;
  };
  const add = (bytes: Uint8Array, remaining: number): void => {
    chunks?.push(bytes);
    if (!chunks || remaining > 0) return;
    const payload = joinBytes(chunks);
    abandon();
    reporter.emit({ type: "Payload", ...place, unit, payload });
  };
  return { add, abandon };
}
