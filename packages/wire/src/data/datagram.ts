// Reads and writes datagrams.

import { hex, Reader } from "../bytes/reader.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { Decoded } from "../contract/codec.js";
import type { DatagramFields, DecodedDatagram } from "../contract/data-plane.js";
import { carriesExtensions, commonBits, type DatagramLayout, type DataLayout, hasBit, inFamily } from "./layout.js";
import { DecodedObject, readPayloadLength, writeObjectExtensions, writePayloadLength } from "./object.js";

const EMPTY_EXTENSIONS = "must not be empty when the type says that they are present";

export function familyOf(layout: DataLayout, type: number): DatagramLayout | undefined {
  return layout.datagrams.find((family) => inFamily(family, type));
}

export function decodeDatagram(layout: DataLayout, bytes: Uint8Array): Decoded<DecodedDatagram> {
  const reader = new Reader(layout.varint, bytes);
  const type = reader.number("type");
  if (type === layout.padding?.datagram) return reader.result({ kind: "padding" });
  const family = familyOf(layout, type);
  if (family === undefined) {
    reader.fail("type", 0, `is ${hex(type)}, not a datagram of this draft`);
    return { ok: false, error: reader.error() };
  }

  const { bits, body } = family;
  const object = new DecodedObject("datagram", layout);
  object.trackAlias = reader.varint("trackAlias");
  object.groupId = reader.varint("groupId");
  if (!hasBit(type, bits?.zeroObjectId)) object.objectId = reader.varint("objectId");
  if (!hasBit(type, bits?.defaultPriority)) object.priority = reader.byte("priority");
  const extensionsStart = reader.position;
  if (carriesExtensions(family, type) && !object.takeExtensions(reader) && !family.alwaysExtensions) {
    reader.fail("extensions", extensionsStart, EMPTY_EXTENSIONS);
  }

  const bodyStart = reader.position;
  const statusOffset = body === "sized" ? readPayloadLength(reader, object, true) : bodyStart;
  if (body === "status") object.status = reader.varint("status");
  if (body === "payload") object.payloadLength = reader.remaining;
  const payload = reader.view(object.payloadLength, "payload");
  reader.expectEnd("datagram");
  const error = reader.failed ? reader.error() : object.violation(statusOffset);
  if (error) return { ok: false, error };

  const withPayload = (replacement: Uint8Array): Uint8Array => {
    if (body === "status") refuse("payload", `has no field under type ${hex(type)}`);
    const writer = new Writer(layout.varint).bytes(bytes.subarray(0, bodyStart));
    if (body === "sized") writePayloadLength(writer, replacement.length, true);
    return writer.finish(replacement);
  };
  const endOfGroup = hasBit(type, bits?.endOfGroup);
  return { ok: true, value: { kind: "object", type: BigInt(type), object, endOfGroup, payload, withPayload } };
}

function typeFor(layout: DataLayout, datagram: DatagramFields): number {
  const hasExtensions = Boolean(datagram.extensions?.length);
  const isStatus = datagram.status !== undefined && !datagram.payload?.length;
  const fits = (family: DatagramLayout): boolean =>
    family.body === (isStatus ? "status" : "payload") && (!hasExtensions || carriesExtensions(family, 0xff));
  const family = layout.datagrams.find(fits) ?? layout.datagrams.find(({ body }) => body === "sized");
  if (family === undefined) refuse("datagram", "cannot be expressed in this draft");
  return family.type | commonBits(family, { ...datagram, hasExtensions });
}

export function encodeDatagram(layout: DataLayout, datagram: DatagramFields): Uint8Array {
  const type = datagram.type === undefined ? typeFor(layout, datagram) : Number(datagram.type);
  const family = familyOf(layout, type) ?? refuse("type", `is ${hex(type)}, not a datagram of this draft`);
  const { bits, body } = family;
  const absent = (field: string, given: unknown): void => {
    if (given) refuse(field, `has no field under type ${hex(type)}`);
  };

  const writer = new Writer(layout.varint);
  writer.varint(type, "type").varint(datagram.trackAlias, "trackAlias").varint(datagram.groupId, "groupId");
  if (hasBit(type, bits?.zeroObjectId)) absent("objectId", datagram.objectId);
  else writer.varint(datagram.objectId, "objectId");
  if (hasBit(type, bits?.defaultPriority)) absent("priority", datagram.priority !== undefined);
  else writer.byte(datagram.priority, "priority");
  if (!hasBit(type, bits?.endOfGroup)) absent("endOfGroup", datagram.endOfGroup);
  if (hasBit(type, bits?.extensions) && !datagram.extensions?.length) refuse("extensions", EMPTY_EXTENSIONS);
  writeObjectExtensions(writer, layout, datagram, carriesExtensions(family, type));

  const length = datagram.payload?.length ?? 0;
  if (body === "sized") writePayloadLength(writer, length, true, datagram.status);
  if (body === "payload") absent("status", datagram.status);
  if (body === "status") {
    absent("payload", length);
    writer.varint(datagram.status, "status");
  }
  return writer.finish(datagram.payload);
}
