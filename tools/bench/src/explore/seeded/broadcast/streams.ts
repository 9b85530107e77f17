// Reads draft 18 from the streams of a WebTransport session.

import { codec as draft18 } from "@moqtap/draft-18";
import type { Codec, MessageFacts, MessageIntent, ObjectHeader } from "@moqtap/wire";
import { type Build, ignore, missing } from "./bug.js";
import { type Ending, Group } from "./media.js";

export const codec: Codec = draft18;
export const INTERNAL_ERROR = 0;
export const CANCELLED = { streamErrorCode: 1 };

/** Undefined where the whole session ended. */
export function streamCodeOf(error: unknown): number | undefined {
  return (error as { streamErrorCode?: number | null } | undefined)?.streamErrorCode ?? undefined;
}

export function encode(intent: MessageIntent): Uint8Array {
  const message = codec.compose(intent);
  if (message === undefined) throw new Error(`There is no ${intent.role} message`);
  return codec.encodeMessage(message);
}

export class Chunks {
  /** Handed out again by the next read. */
  unread: Uint8Array | undefined;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #onBytes: () => void;

  constructor(stream: ReadableStream<Uint8Array>, onBytes: () => void) {
    this.#reader = stream.getReader();
    this.#onBytes = onBytes;
  }

  async next(): Promise<Uint8Array | Ending> {
    const { unread } = this;
    this.unread = undefined;
    if (unread) return unread;
    try {
      const { value } = await this.#reader.read();
      this.#onBytes();
      return value ?? "fin";
    } catch (error) {
      return streamCodeOf(error) ?? INTERNAL_ERROR;
    }
  }

  stop(): void {
    this.#reader.cancel(CANCELLED).catch(ignore);
  }
}

export class Messages {
  readonly #framer = codec.createControlFramer();
  readonly #chunks: Chunks;
  readonly #build: Build;

  constructor(chunks: Chunks, build: Build) {
    this.#chunks = chunks;
    this.#build = build;
  }

  async next(): Promise<MessageFacts | Ending> {
    for (;;) {
      const frame = this.#framer.next();
      if (frame?.kind === "message") return codec.describe(frame.message);
      if (frame?.kind === "lost") return INTERNAL_ERROR;
      if (frame) continue;
      if (this.#build.has("message-in-one-read") && this.#framer.unfinished()) {
        throw new RangeError("Offset is outside the bounds of the DataView");
      }
      const chunk = await this.#chunks.next();
      if (typeof chunk !== "object") return chunk;
      this.#framer.push(chunk);
    }
  }
}

/** Reads a subgroup to its end, whether or not its alias is known yet, and returns how it ended. */
export async function readSubgroup(
  chunks: Chunks,
  build: Build,
  onHeader: (alias: bigint, group: Group) => void,
): Promise<Ending> {
  const framer = codec.createStreamFramer();
  let group: Group | undefined;
  let object: ObjectHeader | undefined;
  let parts: Uint8Array[] = [];
  let chunk = await chunks.next();
  for (; typeof chunk === "object"; chunk = await chunks.next()) {
    framer.push(chunk);
    for (let frame = framer.next(); frame && frame.kind !== "lost"; frame = framer.next()) {
      if (frame.kind === "header") {
        if (frame.header.streamKind !== "subgroup") continue;
        group = new Group(Number(frame.header.groupId));
        onHeader(frame.header.trackAlias, group);
        continue;
      }
      if (frame.kind === "object") object = frame.object;
      if (frame.kind === "object" && frame.remaining > 0) parts = build.leftover.splice(0);
      const part = frame.kind === "object" ? frame.bytes.subarray(frame.headerLength) : frame.bytes;
      if (build.has("reused-read-buffer")) for (const earlier of parts) earlier.set(part.subarray(0, earlier.length));
      parts.push(part);
      if (frame.remaining > 0 || !object) continue;
      if (object.payloadLength > 0) group?.add({ id: Number(object.objectId), payload: Buffer.concat(parts) });
      object = undefined;
      parts = [];
    }
    if (!group && build.has("header-in-one-read")) return "fin";
  }
  if (object && chunk !== "fin" && build.has("reset-inside-object")) missing("byteLength");
  if (object && build.has("dirty-reassembly-buffer")) build.leftover = parts;
  group?.end(chunk === "fin" && framer.unfinished() ? INTERNAL_ERROR : chunk);
  return chunk;
}
