import type { SendStream } from "@moqtap/engine";
import type { ObjectFields, ObjectWriter } from "@moqtap/wire";
import { Deferred } from "./deferred.js";
import { bodyOf, type ObjectInput } from "./inputs.js";

/** A subgroup stream that is being written. */
export interface OutgoingStream {
  /** Resolves once the stream can take more. False if the stream was over, so that the object was not sent. */
  write(object: Omit<ObjectInput, "groupId" | "subgroupId" | "priority">): Promise<boolean>;
  /** Resolves once what was written has left the socket. A reset discards what has not. */
  flushed(): Promise<void>;
  finish(): void;
  reset(code: bigint | number): void;
}

export interface DataStreamEvents {
  stopped(code: bigint): void;
  /** It takes no more objects. */
  over(): void;
}

export class DataStream implements OutgoingStream {
  /** Resolves when the peer has the whole stream, or never will. */
  readonly settled: Deferred = new Deferred();
  #over = false;
  readonly #waiting: (() => void)[] = [];

  constructor(
    private readonly stream: SendStream,
    private readonly writer: ObjectWriter,
    private readonly events: DataStreamEvents,
  ) {
    stream.listen({
      drain: () => this.#wake(),
      finished: () => this.settled.resolve(),
      stopped: (code) => {
        this.abandon();
        this.settled.resolve();
        events.stopped(code);
      },
    });
    if (writer.header.length > 0) stream.write(writer.header);
  }

  async write(object: Parameters<OutgoingStream["write"]>[0]): Promise<boolean> {
    return this.writeFields(bodyOf(object));
  }

  async writeFields(object: ObjectFields): Promise<boolean> {
    if (this.#over) return false;
    this.put(object);
    if (this.isFull) await new Promise<void>((resolve) => this.whenRoom(resolve));
    return true;
  }

  get isOver(): boolean {
    return this.#over;
  }

  get isFull(): boolean {
    return !this.#over && !this.stream.writable;
  }

  /** Writes at once, full or not. */
  put(object: ObjectFields): void {
    if (!this.#over) this.stream.write(this.writer.encode(object));
  }

  /** Calls back when a full stream can take more, or is over. */
  whenRoom(callback: () => void): void {
    this.#waiting.push(callback);
  }

  flushed(): Promise<void> {
    return this.stream.flushed();
  }

  finish(): void {
    this.stream.finish();
    this.abandon();
  }

  reset(code: bigint | number): void {
    this.stream.reset(BigInt(code));
    this.settled.resolve();
    this.abandon();
  }

  abandon(): void {
    if (this.#over) return;
    this.#over = true;
    this.#wake();
    this.events.over();
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
