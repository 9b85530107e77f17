// Ties together the parts of one direction of a stream.

import type { StreamRole } from "@moqtap/capability";
import type { ReceiveStream } from "../contract/transport.js";
import type { Side, StreamEnd } from "../hook/hook.js";
import type { Exchange } from "../protocol/request.js";
import { type Position, type Priorities, Scheduled } from "../sending/priorities.js";
import type { Pacer } from "../sending/steps.js";
import { concludeStream, type EndingParts } from "./ending.js";
import { Opening, type OpeningParts } from "./opening.js";
import { Pipe, type PipeOwner, type PipeParts } from "./pipe.js";
import { type RecordParts, StreamRecord } from "./stream-record.js";
import { StreamShaper, type StreamShaperParts } from "./stream-shaper.js";

export interface StreamParts extends RecordParts, PipeParts, OpeningParts, EndingParts, StreamShaperParts {
  readonly priorities: Priorities;
  /** Is told when nothing of a stream is left. */
  retire(stream: Stream): void;
}

export class Stream implements PipeOwner {
  readonly record: StreamRecord;
  readonly pipe: Pipe;
  /** Only a unidirectional stream has one. */
  readonly opening: Opening | undefined;
  readonly #parts: StreamParts;
  #shaper: StreamShaper | undefined;
  #scheduled: Scheduled | undefined;

  constructor(parts: StreamParts, from: Side, source: ReceiveStream, role: StreamRole, exchange?: Exchange) {
    this.#parts = parts;
    this.record = new StreamRecord(parts, from, source.id, role, exchange);
    this.pipe = new Pipe(parts, this.record, source, this);
    this.opening = exchange ? undefined : new Opening(parts, this.record, this.pipe);
  }

  get shaper(): StreamShaper {
    this.#shaper ??= new StreamShaper(this.#parts, this.record, this.pipe);
    return this.#shaper;
  }

  get shapedQueue(): StreamShaper | undefined {
    return this.#shaper;
  }

  /** Gives the stream its place among the session's data, in place of any that it had. */
  schedule(position: Position): void {
    const { egress } = this.pipe;
    this.#unschedule();
    if (egress.done) return;
    this.#scheduled = new Scheduled(this.record, position, egress);
    this.#parts.priorities.add(this.#scheduled);
  }

  paceUnparsed(): Pacer | undefined {
    return this.#parts.shaper.active ? this.shaper.admitUnparsed() : undefined;
  }

  needsDestination(): void {
    this.opening?.proceed();
  }

  ended(end: StreamEnd, reliableBytes?: number): void {
    concludeStream(this.#parts, this.record, this.pipe, end, reliableBytes);
  }

  over(whole: boolean): void {
    this.opening?.cancel(whole);
  }

  retired(): void {
    this.#unschedule();
    this.#parts.retire(this);
  }

  #unschedule(): void {
    if (this.#scheduled) this.#parts.priorities.remove(this.#scheduled);
    this.#scheduled = undefined;
  }
}
