// The start of a subgroup or fetch stream, which settles how its objects are read.

import { hex, type Reader } from "../bytes/reader.js";
import type { Writer } from "../bytes/writer.js";
import type { StreamHeader, StreamHeaderFields } from "../contract/data-plane.js";
import { FetchLead } from "./fetch.js";
import type { DataLayout } from "./layout.js";
import type { LeadFormat, StreamSettings } from "./record.js";
import { isSubgroupType, readSubgroupHeader, SubgroupLead, writeSubgroupHeader } from "./subgroup.js";

export function readStreamHeader(reader: Reader, layout: DataLayout): StreamHeader {
  const start = reader.position;
  const type = reader.number("type");
  if (isSubgroupType(layout.subgroup, type)) return readSubgroupHeader(reader, layout.subgroup, type);
  if (type !== layout.fetch.type) {
    reader.fail("type", start, `is ${hex(type)}, not a subgroup or fetch stream of this draft`);
  }
  return { streamKind: "fetch", type: BigInt(type), requestId: reader.varint("requestId") };
}

export function writeStreamHeader(writer: Writer, layout: DataLayout, header: StreamHeaderFields): void {
  if (header.streamKind === "subgroup") writeSubgroupHeader(writer, layout.subgroup, header);
  else writer.varint(layout.fetch.type, "type").varint(header.requestId, "requestId");
}

export function leadFormatFor(layout: DataLayout, header: StreamHeader, settings: StreamSettings): LeadFormat {
  return header.streamKind === "fetch" ? new FetchLead(layout, settings) : new SubgroupLead(layout.subgroup, header);
}
