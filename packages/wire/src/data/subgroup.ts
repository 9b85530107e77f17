// A subgroup stream's header, and the lead of its objects.

import { hex, type Reader } from "../bytes/reader.js";
import { refuse, type Writer } from "../bytes/writer.js";
import type { SubgroupHeader, SubgroupIdMode } from "../contract/data-plane.js";
import { bitFor, carriesExtensions, commonBits, hasBit, inFamily, type SubgroupLayout } from "./layout.js";
import type { DecodedObject } from "./object.js";
import type { Lead, LeadFormat, Prior } from "./record.js";

const ID_ZERO = 0;
const ID_OF_FIRST_OBJECT = 1;
export const ID_SENT = 2;
export const ID_RESERVED = 3;

export function idModeOf(layout: SubgroupLayout, type: number): SubgroupIdMode {
  const mask = layout.bits?.idMode;
  return mask === undefined ? ID_SENT : (((type & mask) >> 1) as SubgroupIdMode);
}

export function isSubgroupType(layout: SubgroupLayout, type: number): boolean {
  return inFamily(layout, type) && (layout.reservedIdMode === true || idModeOf(layout, type) !== ID_RESERVED);
}

export function readSubgroupHeader(reader: Reader, layout: SubgroupLayout, type: number): SubgroupHeader {
  const mode = idModeOf(layout, type);
  const unsentId = mode === ID_ZERO ? 0n : undefined;
  return {
    streamKind: "subgroup",
    type: BigInt(type),
    trackAlias: reader.varint("trackAlias"),
    groupId: reader.varint("groupId"),
    subgroupId: mode === ID_SENT ? reader.varint("subgroupId") : unsentId,
    subgroupIdMode: mode,
    priority: hasBit(type, layout.bits?.defaultPriority) ? undefined : reader.byte("priority"),
    hasExtensions: carriesExtensions(layout, type),
    endOfGroup: hasBit(type, layout.bits?.endOfGroup),
    startsAtFirstObject: hasBit(type, layout.bits?.firstObject),
  };
}

function typeFor(layout: SubgroupLayout, header: Partial<SubgroupHeader>): number {
  const mode = header.subgroupIdMode ?? (header.subgroupId ? ID_SENT : ID_ZERO);
  const hasModes = layout.bits?.idMode !== undefined;
  if (mode === ID_RESERVED ? !layout.reservedIdMode : mode === ID_OF_FIRST_OBJECT && !hasModes) {
    refuse("subgroupIdMode", `is ${mode}, which this draft does not have`);
  }
  const firstObject = bitFor(header.startsAtFirstObject, layout.bits?.firstObject, "startsAtFirstObject");
  return layout.type | (hasModes ? mode << 1 : 0) | commonBits(layout, header) | firstObject;
}

/** A `type`, where given, decides the flags. */
export function writeSubgroupHeader(writer: Writer, layout: SubgroupLayout, header: Partial<SubgroupHeader>): void {
  const type = header.type === undefined ? typeFor(layout, header) : Number(header.type);
  if (!isSubgroupType(layout, type)) refuse("type", `is ${hex(type)}, not a subgroup type of this draft`);
  const mode = idModeOf(layout, type);
  writer.varint(type, "type").varint(header.trackAlias, "trackAlias").varint(header.groupId, "groupId");
  if (mode === ID_SENT) writer.varint(header.subgroupId ?? 0, "subgroupId");
  else if (mode === ID_ZERO && header.subgroupId) refuse("subgroupId", `must be 0 under type ${hex(type)}`);
  if (!hasBit(type, layout.bits?.defaultPriority)) writer.byte(header.priority, "priority");
  else if (header.priority !== undefined) refuse("priority", `has no field under type ${hex(type)}`);
}

export class SubgroupLead implements LeadFormat {
  readonly streamKind = "subgroup";
  readonly statusIfEmpty = true;
  readonly relative: boolean;
  readonly #header: SubgroupHeader;

  constructor(layout: SubgroupLayout, header: SubgroupHeader) {
    this.relative = layout.objectIds === "delta";
    this.#header = header;
  }

  read(reader: Reader, prior: Prior, object: DecodedObject): boolean {
    const header = this.#header;
    const start = reader.position;
    let objectId = reader.varint("objectId");
    if (this.relative && prior.objectId !== undefined) {
      objectId += prior.objectId + 1n;
      if (objectId > reader.format.max) reader.fail("objectId", start, "passes the largest ID");
    }
    object.trackAlias = header.trackAlias;
    object.groupId = header.groupId;
    object.subgroupId =
      header.subgroupIdMode === ID_OF_FIRST_OBJECT ? (prior.subgroupId ?? objectId) : header.subgroupId;
    object.objectId = objectId;
    object.priority = header.priority;
    return header.hasExtensions;
  }

  write(writer: Writer, prior: Prior, { objectId, marker }: Lead): boolean {
    if (marker !== undefined) refuse("marker", "belongs on a fetch stream");
    const least = this.relative && prior.objectId !== undefined ? prior.objectId + 1n : 0n;
    if (objectId < least) refuse("objectId", `is ${objectId}, and must be above the one before, ${prior.objectId}`);
    writer.varint(objectId - least, "objectId");
    return this.#header.hasExtensions;
  }

  inheritsSubgroup(): boolean {
    return false;
  }

  hasPayloadLength(): boolean {
    return true;
  }

  standalone(lead: Lead): Lead {
    return lead;
  }
}
