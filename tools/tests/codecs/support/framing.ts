// Runs a framer over chunks and gathers what it gave.

import type { DecodeError, Framer, GroupOrder, ObjectFrame, StreamFramerOptions, StreamHeader } from "@moqtap/wire";
import { type AnyCodec, join } from "./drafts.js";

export type StreamOptions = StreamFramerOptions & { groupOrder?: GroupOrder };

export function drain<Frame>(framer: Framer<Frame>, chunks: readonly Uint8Array[]): Frame[] {
  const frames: Frame[] = [];
  for (const chunk of chunks) {
    framer.push(chunk);
    for (let frame = framer.next(); frame; frame = framer.next()) frames.push(frame);
  }
  return frames;
}

/** Cuts `bytes` into pieces of the given sizes, in turn. */
export function cut(bytes: Uint8Array, sizes: readonly number[]): Uint8Array[] {
  const chunks: Uint8Array[] = [];
  for (let start = 0; start < bytes.length; ) {
    const end = start + (sizes[chunks.length % sizes.length] as number);
    chunks.push(bytes.subarray(start, end));
    start = end;
  }
  return chunks;
}

export function readStream(codec: AnyCodec, chunks: readonly Uint8Array[], options: StreamOptions = {}) {
  const framer = codec.createStreamFramer(options);
  framer.groupOrder = options.groupOrder ?? "ascending";
  let header: StreamHeader | undefined;
  const records: { frame: ObjectFrame; payload: Uint8Array[] }[] = [];
  const violations: DecodeError[] = [];
  const passed: Uint8Array[] = [];
  for (const frame of drain(framer, chunks)) {
    if (frame.kind === "lost") continue;
    passed.push(frame.bytes);
    if (frame.kind === "header") header = frame.header;
    if (frame.kind === "object") records.push({ frame, payload: [frame.bytes.subarray(frame.headerLength)] });
    if (frame.kind === "payload") records.at(-1)?.payload.push(frame.bytes);
    else if (frame.violation) violations.push(frame.violation);
  }
  const objects = records.map(({ frame: { object }, payload }) => ({
    ...object,
    extensions: object.extensions(),
    payload: join(payload),
  }));
  const error = framer.unfinished();
  const frames = records.map(({ frame }) => frame);
  return {
    framer,
    frames,
    read: { header, objects, violations, error, bytes: join([...passed, framer.takeUnframed()]) },
  };
}

export type ReadObject = ReturnType<typeof readStream>["read"]["objects"][number];

export function readControl(codec: AnyCodec, chunks: readonly Uint8Array[], maxMessageBytes?: number) {
  const framer = codec.createControlFramer({ maxMessageBytes });
  const frames = drain(framer, chunks);
  const error = framer.unfinished();
  const passed = frames.flatMap((frame) => (frame.kind === "lost" ? [] : [frame.bytes]));
  return { frames, error, bytes: join([...passed, framer.takeUnframed()]) };
}
