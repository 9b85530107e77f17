// One stream of a subscription. A client that reads it slowly holds up no other.

import type { DataStream } from "../../outgoing-stream.js";
import type { LapStep, Playhead } from "./playhead.js";
import type { Stage } from "./stage.js";

export class Lane {
  /** Where objects are numbered by position: the one that must come next. */
  nextId: bigint;
  /** The positions of the objects that wait. They are read when their turn comes. */
  readonly #waiting: number[] = [];
  #ending: "fin" | bigint | undefined;
  #isBlocked = false;

  constructor(
    private readonly stage: Stage,
    private readonly playhead: Playhead,
    private readonly stream: DataStream,
    firstId: bigint,
    private readonly onOver: () => void,
  ) {
    this.nextId = firstId;
  }

  /** `object` is what `playhead` reads at `position`. */
  add(position: number, object: NonNullable<ReturnType<Playhead["read"]>>): void {
    this.nextId = object.objectId + 1n;
    if (this.stream.isOver) return;
    if (this.#isBlocked) this.#waiting.push(position);
    else this.stream.put(object);
    this.#awaitRoom();
  }

  /** A FIN or a reset, after what waits. */
  end(ending: "fin" | bigint): void {
    this.#ending = ending;
    if (!this.#isBlocked) this.#close();
  }

  #awaitRoom(): void {
    if (this.#isBlocked || !this.stream.isFull) return;
    this.#isBlocked = true;
    this.stream.whenRoom(this.stage.guard(() => this.#goOn()));
  }

  #goOn(): void {
    const { stream, playhead } = this;
    let sent = 0;
    while (sent < this.#waiting.length && !stream.isFull && !stream.isOver) {
      const object = playhead.read(playhead.stepAt(this.#waiting[sent++] as number) as LapStep);
      if (object) stream.put(object);
    }
    this.#waiting.splice(0, sent);
    this.#isBlocked = false;
    this.#awaitRoom();
    if (!this.#isBlocked) this.#close();
  }

  #close(): void {
    const ending = this.#ending;
    if (ending === undefined) return;
    this.#ending = undefined;
    if (ending === "fin") {
      this.stream.finish();
      this.onOver();
      return;
    }
    // A reset discards what has not left.
    const reset = (): void => {
      this.stream.reset(ending);
      this.onOver();
    };
    void this.stream.flushed().then(this.stage.guard(reset));
  }
}
