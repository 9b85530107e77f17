// A datagram is a whole group of one frame. It has no type.

import { Reader } from "../bytes/reader.js";
import { quicVarint } from "../bytes/varint.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { Decoded } from "../contract/codec.js";
import type { DatagramFields, DecodedDatagram } from "../contract/data-plane.js";
import type { FrameLayout } from "./definition.js";
import { checkIsFrame, Frame } from "./frames.js";

function sizeProblem({ maxDatagramBytes: max }: FrameLayout, size: number): string | undefined {
  if (max === undefined) return "is not part of this version";
  return size > max ? `has ${size} bytes, and the most is ${max}` : undefined;
}

export function decodeDatagram(layout: FrameLayout, bytes: Uint8Array): Decoded<DecodedDatagram> {
  const reader = new Reader(quicVarint, bytes);
  const problem = sizeProblem(layout, bytes.length);
  if (problem) reader.fail("datagram", 0, problem);
  const trackAlias = reader.varint("subscribeId");
  const groupId = reader.varint("groupSequence");
  const timestamp = reader.varint("timestamp");
  const header = bytes.subarray(0, reader.position);
  const payload = reader.view(reader.remaining, "payload");
  return reader.result({
    kind: "object",
    type: 0n,
    object: new Frame("datagram", trackAlias, groupId, 0n, 0, timestamp, payload.length),
    endOfGroup: true,
    payload,
    withPayload: (replacement) => new Writer(quicVarint).bytes(header).finish(replacement),
  });
}

export function encodeDatagram(layout: FrameLayout, datagram: DatagramFields): Uint8Array {
  checkIsFrame(datagram);
  if (datagram.objectId) refuse("objectId", "must be 0: a datagram is a whole group");
  const writer = new Writer(quicVarint).varint(datagram.trackAlias, "trackAlias").varint(datagram.groupId, "groupId");
  const bytes = writer.varint(datagram.timestamp ?? 0n, "timestamp").finish(datagram.payload);
  const problem = sizeProblem(layout, bytes.length);
  return problem ? refuse("datagram", problem) : bytes;
}
