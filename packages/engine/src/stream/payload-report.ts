import type { ObjectFrame } from "@moqtap/wire";
import { joinBytes } from "../bytes.js";
import type { Pipe } from "./pipe.js";

/** Gathers a payload that streams through, for its Payload event, so that showing it delays no byte. */
export class PayloadReport {
  private constructor(
    private readonly pipe: Pipe,
    private readonly unit: number,
    private readonly length: number,
    /** Undefined once reported or given up. */
    private chunks: Uint8Array[] | undefined,
  ) {}

  /** Undefined if the payload is whole already, or too large to keep. */
  static start(pipe: Pipe, frame: ObjectFrame, unit: number): PayloadReport | undefined {
    const { limits, memory } = pipe.session;
    const { payloadLength } = frame.object;
    if (frame.remaining === 0 || payloadLength > limits.maxBufferedObjectBytes) return undefined;
    if (!pipe.reader || !memory.reserveBuffer(payloadLength)) return undefined;
    return new PayloadReport(pipe, unit, payloadLength, [frame.bytes.subarray(frame.headerLength)]);
  }

  add(bytes: Uint8Array, remaining: number): void {
    const { pipe, unit, chunks } = this;
    chunks?.push(bytes);
    if (!chunks || remaining > 0) return;
    this.abandon();
    pipe.session.reporter.emit({ type: "Payload", ...pipe.place, unit, payload: joinBytes(chunks) });
  }

  abandon(): void {
    if (this.chunks) this.pipe.session.memory.releaseBuffer(this.length);
    this.chunks = undefined;
  }
}
