import { ChunkFramer } from "../bytes/chunk-framer.js";
import { decodeError } from "../bytes/reader.js";
import type { DecodeError } from "../contract/codec.js";
import type { ObjectFrame, ObjectHeader, StreamFrame } from "../contract/data-plane.js";

/** A framer whose objects are followed by payloads, which it hands on as they come. */
export abstract class PayloadFramer extends ChunkFramer<StreamFrame> {
  #payloadLeft = 0;
  #payloadOffset = 0;

  override next(): StreamFrame | undefined {
    if (this.#payloadLeft === 0) return super.next();
    if (this.available() === 0) return undefined;
    const bytes = this.take(0, this.#payloadLeft);
    this.#payloadLeft -= bytes.length;
    return { kind: "payload", bytes, remaining: this.#payloadLeft };
  }

  override unfinished(): DecodeError | undefined {
    if (this.#payloadLeft === 0) return super.unfinished();
    return decodeError("incomplete", "payload", this.#payloadOffset, `is cut short by ${this.#payloadLeft} byte(s)`);
  }

  /** The frame of the object whose header has just been parsed. */
  protected takeObject(object: ObjectHeader, headerLength: number, violation?: DecodeError): ObjectFrame {
    this.#payloadOffset = this.offset + headerLength;
    const bytes = this.take(headerLength, object.payloadLength);
    const remaining = object.payloadLength - (bytes.length - headerLength);
    this.#payloadLeft = remaining;
    return { kind: "object", object, bytes, headerLength, remaining, violation };
  }
}
