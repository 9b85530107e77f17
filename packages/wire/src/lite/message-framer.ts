// Cuts one direction of a stream into messages, by what may stand at each place in it.

import { ChunkFramer } from "../bytes/chunk-framer.js";
import { hex, type Reader } from "../bytes/reader.js";
import { quicVarint } from "../bytes/varint.js";
import type { ControlFrame, MessageFramer, MessageRepair } from "../contract/codec.js";
import type { Sequence } from "./definition.js";
import type { LitePlane } from "./messages.js";
import { OrdinalRepair, refersByOrdinal } from "./ordinals.js";

export interface Direction extends Sequence {
  /** The type that the stream starts with, in its opener's direction. */
  readonly streamType?: number;
}

export class SequenceFramer extends ChunkFramer<ControlFrame> implements MessageFramer {
  readonly createRepair?: () => MessageRepair;
  readonly #plane: LitePlane;
  readonly #direction: Direction;
  #typeIsDue: boolean;
  #messages = 0;

  constructor(plane: LitePlane, direction: Direction, maxMessageBytes = 1024 * 1024) {
    super(quicVarint, maxMessageBytes);
    this.#plane = plane;
    this.#direction = direction;
    this.#typeIsDue = direction.streamType !== undefined;
    if (refersByOrdinal(plane, direction.later)) this.createRepair = (): MessageRepair => new OrdinalRepair(plane);
  }

  createStandIn(): SequenceFramer {
    const { first, later } = this.#direction;
    return new SequenceFramer(this.#plane.lenient, { first: this.#messages > 1 ? undefined : first, later });
  }

  protected override parse(reader: Reader): ControlFrame | undefined {
    const start = reader.position;
    const { streamType, first, later = [] } = this.#direction;
    if (this.#typeIsDue) {
      const type = reader.number("streamType");
      if (type !== streamType) reader.fail("streamType", start, `is ${hex(type)}, not ${hex(streamType ?? 0)}`);
      if (reader.failed) return undefined;
      this.#typeIsDue = false;
      return { kind: "stream-type", bytes: this.take(reader.position - start, 0) };
    }

    const types = this.#messages === 0 && first !== undefined ? [first] : later;
    if (types.length === 0) reader.fail("message", start, "comes where its sender has nothing more to send");
    const id = this.#plane.isTyped(types) ? reader.number("type") : undefined;
    const type = reader.failed ? undefined : (this.#plane.typeAmong(types, id) ?? hex(id ?? 0));
    reader.skip(reader.number("length"), "body");
    if (reader.failed) {
      this.unfinishedMessage = type === undefined ? undefined : this.#plane.partial(type, {}, reader.position - start);
      return undefined;
    }
    const origin = this.offset;
    const bytes = this.take(reader.position - start, 0);
    const decoded = this.#plane.decodeAmong(types, bytes, origin);
    this.#messages++;
    return decoded.ok
      ? { kind: "message", message: decoded.value, bytes }
      : { kind: "undecodable", error: decoded.error, bytes };
  }
}
