// The lead of a fetch stream's records: Serialization Flags, then the IDs and priority that they call for.

import { hex, type Reader } from "../bytes/reader.js";
import { refuse, type Writer } from "../bytes/writer.js";
import type { CodeTable } from "../control/fields.js";
import { bitFor, type DataLayout, type FetchLayout, hasBit } from "./layout.js";
import type { DecodedObject } from "./object.js";
import type { Lead, LeadFormat, Prior, StreamSettings } from "./record.js";

const SUBGROUP_MODE = 0x03;
const SUBGROUP_ZERO = 0x00;
const SUBGROUP_PRIOR = 0x01;
const SUBGROUP_NEXT = 0x02;
const SUBGROUP_SENT = 0x03;
const OBJECT_SENT = 0x04;
const GROUP_SENT = 0x08;
const PRIORITY_SENT = 0x10;
const EXTENSIONS_SENT = 0x20;
const ALL_IDS_SENT = SUBGROUP_SENT | OBJECT_SENT | GROUP_SENT | PRIORITY_SENT;

const FLAGS = "serializationFlags";

function plusOne(id: bigint | undefined): bigint | undefined {
  return id === undefined ? undefined : id + 1n;
}

function nameOf(flags: number, table: CodeTable = {}): string | undefined {
  return Object.keys(table).find((name) => table[name] === flags);
}

/** The subgroup ID that a mode other than "sent" stands for. */
function impliedSubgroup(mode: number, prior: Prior): bigint | undefined {
  if (mode === SUBGROUP_ZERO) return 0n;
  return mode === SUBGROUP_PRIOR ? prior.subgroupId : plusOne(prior.subgroupId);
}

export class FetchLead implements LeadFormat {
  readonly streamKind = "fetch";
  readonly relative: boolean;
  readonly statusIfEmpty: boolean;
  readonly #layout: FetchLayout;
  readonly #settings: StreamSettings;
  readonly #deltas: boolean;
  readonly #objectBias: bigint;
  /** What a draft without flags always sends. */
  readonly #fixedFlags: number;
  readonly #highestFlags: number;

  constructor({ fetch, extensions }: DataLayout, settings: StreamSettings) {
    this.relative = fetch.flags !== "none";
    this.statusIfEmpty = fetch.status;
    this.#layout = fetch;
    this.#settings = settings;
    this.#deltas = fetch.ids === "delta";
    this.#objectBias = BigInt(fetch.objectDeltaBias ?? 0);
    this.#fixedFlags = ALL_IDS_SENT | (extensions ? EXTENSIONS_SENT : 0);
    this.#highestFlags = ALL_IDS_SENT | EXTENSIONS_SENT | (fetch.datagramFlag ?? 0);
  }

  read(reader: Reader, prior: Prior, object: DecodedObject): boolean {
    const start = reader.position;
    const flags = this.#readFlags(reader);
    if (this.relative) object.serializationFlags = flags;
    if (flags > this.#highestFlags) {
      this.#readMarker(reader, prior, object, flags, start);
      return false;
    }
    const mode = this.#subgroupMode(flags);
    const groupField = flags & GROUP_SENT ? reader.varint("groupId") : undefined;
    const subgroupField = mode === SUBGROUP_SENT ? reader.varint("subgroupId") : undefined;
    const objectField = flags & OBJECT_SENT ? reader.varint("objectId") : undefined;
    const priority = flags & PRIORITY_SENT ? reader.byte("priority") : prior.priority;

    const groupId = this.#groupFrom(groupField, prior);
    const objectId = objectField === undefined ? plusOne(prior.objectId) : this.#objectBase(flags, prior) + objectField;
    object.groupId = this.#checked(reader, start, "groupId", groupId);
    object.objectId = this.#checked(reader, start, "objectId", objectId);
    if (mode !== undefined) {
      object.subgroupId = this.#checked(reader, start, "subgroupId", subgroupField ?? impliedSubgroup(mode, prior));
    }
    if (priority === undefined) reader.fail("priority", start, "refers to an earlier object, and there is none");
    object.priority = priority;
    return (flags & EXTENSIONS_SENT) !== 0;
  }

  write(writer: Writer, prior: Prior, lead: Lead, wantsExtensions: boolean, chosenFlags?: number): boolean {
    const groupId = lead.groupId ?? refuse("groupId", "is missing");
    const groupEnd = this.#groupEndFlags(lead);
    if (groupEnd !== undefined) {
      if (groupId !== prior.groupId || lead.objectId !== writer.format.max) {
        refuse("marker", `${lead.marker} needs the groupId of the record before, and objectId ${writer.format.max}`);
      }
      writer.varint(groupEnd, FLAGS);
      return false;
    }
    if (this.#deltas && !this.#follows(prior, groupId, lead.objectId)) {
      refuse("groupId and objectId", `go against the ${this.#settings.groupOrder ?? "ascending"} order of the stream`);
    }
    if (lead.marker !== undefined) {
      this.#writeRangeEnd(writer, prior, lead.marker, groupId, lead.objectId);
      return false;
    }
    const flags = this.relative ? (chosenFlags ?? this.#flagsFor(prior, lead, wantsExtensions)) : this.#fixedFlags;
    if (this.#layout.flags === "byte") writer.byte(flags, FLAGS);
    if (this.#layout.flags === "varint") writer.varint(flags, FLAGS);
    const from = this.#deltas ? prior : undefined;
    if (flags & GROUP_SENT) {
      writer.varint(from?.groupId === undefined ? groupId : this.#groupsBetween(from.groupId, groupId) - 1n, "groupId");
    }
    if (this.#subgroupMode(flags) === SUBGROUP_SENT) writer.varint(lead.subgroupId, "subgroupId");
    if (flags & OBJECT_SENT) writer.varint(lead.objectId - this.#objectBase(flags, prior), "objectId");
    if (flags & PRIORITY_SENT) writer.byte(lead.priority, "priority");
    return (flags & EXTENSIONS_SENT) !== 0;
  }

  inheritsSubgroup(reader: Reader): boolean {
    const mode = this.#subgroupMode(this.#readFlags(reader));
    return mode === SUBGROUP_PRIOR || mode === SUBGROUP_NEXT;
  }

  hasPayloadLength(lead: Lead): boolean {
    if (lead.marker === undefined) return true;
    return this.#settings.markerHasPayloadLength === true && this.#groupEndFlags(lead) === undefined;
  }

  standalone(lead: Lead): Lead {
    if (this.#groupEndFlags(lead) === undefined) return lead;
    return { groupId: lead.groupId, objectId: lead.objectId, marker: this.#layout.groupEnds?.standIn };
  }

  #readFlags(reader: Reader): number {
    if (!this.relative) return this.#fixedFlags;
    return this.#layout.flags === "byte" ? reader.byte(FLAGS) : reader.number(FLAGS);
  }

  /** Undefined for a marker, and for an object that has no subgroup. */
  #subgroupMode(flags: number): number | undefined {
    return flags > this.#highestFlags || hasBit(flags, this.#layout.datagramFlag) ? undefined : flags & SUBGROUP_MODE;
  }

  #groupEndFlags({ marker }: Lead): number | undefined {
    return marker === undefined ? undefined : this.#layout.groupEnds?.markers[marker];
  }

  #readMarker(reader: Reader, prior: Prior, object: DecodedObject, flags: number, start: number): void {
    object.marker = nameOf(flags, this.#layout.groupEnds?.markers);
    if (object.marker !== undefined) {
      object.groupId = this.#checked(reader, start, "groupId", prior.groupId);
      object.objectId = reader.format.max;
      return;
    }
    object.marker = nameOf(flags, this.#layout.markers);
    if (object.marker === undefined) reader.fail(FLAGS, start, `is ${hex(flags)}, which this draft does not define`);
    let groupId = reader.varint("groupId");
    let objectId = reader.varint("objectId");
    if (this.#layout.markerIds === "delta" && prior.groupId !== undefined) {
      if (groupId === 0n) objectId += plusOne(prior.objectId) ?? 0n;
      groupId = this.#groupAfter(prior.groupId, groupId);
    }
    object.groupId = this.#checked(reader, start, "groupId", groupId);
    object.objectId = this.#checked(reader, start, "objectId", objectId);
    // Deltas cannot step back, so nothing after such a marker could be re-encoded once it was dropped.
    if (this.#deltas && !this.#follows(prior, groupId, objectId)) {
      reader.fail("marker", start, "ends a range before the record that it follows");
    }
  }

  #writeRangeEnd(writer: Writer, prior: Prior, marker: string, groupId: bigint, objectId: bigint): void {
    writer.varint(this.#layout.markers?.[marker] ?? refuse("marker", `is ${marker}, which this draft lacks`), FLAGS);
    const from = this.#layout.markerIds === "delta" ? prior.groupId : undefined;
    writer.varint(from === undefined ? groupId : this.#groupsBetween(from, groupId), "groupId");
    writer.varint(groupId === from ? objectId - (plusOne(prior.objectId) ?? 0n) : objectId, "objectId");
  }

  #groupFrom(field: bigint | undefined, { groupId }: Prior): bigint | undefined {
    if (field === undefined) return groupId;
    if (!this.#deltas || groupId === undefined) return field;
    return this.#groupAfter(groupId, field + 1n);
  }

  /** What an object's ID field counts from. */
  #objectBase(flags: number, { objectId }: Prior): bigint {
    return this.#deltas && !(flags & GROUP_SENT) && objectId !== undefined ? objectId + this.#objectBias : 0n;
  }

  #checked(reader: Reader, start: number, field: string, id: bigint | undefined): bigint {
    if (id === undefined) reader.fail(field, start, "refers to an earlier object, and there is none");
    else if (id < 0n || id > reader.format.max) reader.fail(field, start, `works out as ${id}, which is out of range`);
    return id ?? 0n;
  }

  #groupAfter(from: bigint, steps: bigint): bigint {
    return this.#settings.groupOrder === "descending" ? from - steps : from + steps;
  }

  #groupsBetween(from: bigint, to: bigint): bigint {
    return this.#settings.groupOrder === "descending" ? from - to : to - from;
  }

  #follows(prior: Prior, groupId: bigint, objectId: bigint): boolean {
    if (prior.groupId === undefined || prior.objectId === undefined) return true;
    if (groupId !== prior.groupId) return this.#groupsBetween(prior.groupId, groupId) > 0n;
    // Only a delta without a bias can name one object twice.
    return this.#objectBias > 0n ? objectId > prior.objectId : objectId >= prior.objectId;
  }

  #flagsFor(prior: Prior, lead: Lead, wantsExtensions: boolean): number {
    const sameGroup = lead.groupId === prior.groupId;
    return (
      this.#subgroupFlags(prior, lead.subgroupId) |
      (sameGroup ? 0 : GROUP_SENT) |
      (sameGroup && lead.objectId === plusOne(prior.objectId) ? 0 : OBJECT_SENT) |
      (lead.priority !== undefined && lead.priority === prior.priority ? 0 : PRIORITY_SENT) |
      (wantsExtensions ? EXTENSIONS_SENT : 0)
    );
  }

  #subgroupFlags(prior: Prior, subgroupId: bigint | undefined): number {
    if (subgroupId === undefined) return bitFor(true, this.#layout.datagramFlag, "a missing subgroupId");
    const modes = prior.subgroupInDoubt ? [SUBGROUP_ZERO] : [SUBGROUP_ZERO, SUBGROUP_PRIOR, SUBGROUP_NEXT];
    return modes.find((mode) => impliedSubgroup(mode, prior) === subgroupId) ?? SUBGROUP_SENT;
  }
}
