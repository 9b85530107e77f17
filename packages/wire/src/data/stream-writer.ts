// Writes a subgroup or fetch stream.

import { Reader } from "../bytes/reader.js";
import { checkedInteger, refuse, Writer } from "../bytes/writer.js";
import type { ObjectWriter, StreamHeaderFields } from "../contract/data-plane.js";
import type { DataLayout } from "./layout.js";
import { DecodedObject, writeObjectExtensions, writePayloadLength } from "./object.js";
import { type Lead, Prior, type StreamSettings, sameLead } from "./record.js";
import { leadFormatFor, readStreamHeader, writeStreamHeader } from "./stream-header.js";

export function createStreamWriter(
  layout: DataLayout,
  fields: StreamHeaderFields,
  settings: StreamSettings = {},
): ObjectWriter {
  const writer = new Writer(layout.varint);
  writeStreamHeader(writer, layout, fields);
  const header = writer.finish();
  const format = leadFormatFor(layout, readStreamHeader(new Reader(layout.varint, header), layout), settings);
  const prior = new Prior();
  const id = (value: bigint | undefined, field: string): bigint => checkedInteger(value, layout.varint.max, field);
  const readsBack = (lead: Lead): boolean => {
    const reader = new Reader(layout.varint, writer.view());
    const read = new DecodedObject(format.streamKind, layout);
    format.read(reader, prior, read);
    return !reader.failed && sameLead(read, lead, format.streamKind);
  };

  return {
    header,
    encode(object) {
      const lead: Lead = {
        groupId: object.groupId === undefined ? undefined : id(object.groupId, "groupId"),
        subgroupId: object.subgroupId === undefined ? undefined : id(object.subgroupId, "subgroupId"),
        objectId: id(object.objectId, "objectId"),
        priority: object.priority,
        marker: object.marker,
      };
      const length = object.payload?.length ?? 0;
      if (lead.marker !== undefined && (length > 0 || object.status)) refuse("marker", "has no payload or status");
      // An object that was refused may have left its first fields behind.
      writer.length = 0;
      const flags = lead.marker === undefined ? object.serializationFlags : undefined;
      const hasExtensions = format.write(writer, prior, lead, Boolean(object.extensions?.length), flags);
      if (flags !== undefined && !readsBack(lead)) refuse("serializationFlags", "do not fit the object's fields");
      writeObjectExtensions(writer, layout, object, hasExtensions);
      if (format.hasPayloadLength(lead)) writePayloadLength(writer, length, format.statusIfEmpty, object.status);
      prior.advance(lead);
      return writer.finish(object.payload);
    },
  };
}
