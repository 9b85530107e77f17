// The lead of a fetch stream's records: Serialization Flags, then the IDs and priority that they call for.

import { hex, type Reader } from "../reader.js";
import { refuse, type Writer } from "../writer.js";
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
  /** What a draft without flags always sends. */
  readonly #fixedFlags: number;
  readonly #highestFlags: number;

  constructor({ fetch, extensions }: DataLayout, settings: StreamSettings) {
    this.relative = fetch.flags !== "none";
    this.statusIfEmpty = fetch.status;
    this.#layout = fetch;
    this.#settings = settings;
    this.#deltas = fetch.ids === "delta";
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
    const objectId = this.#objectFrom(objectField, groupField !== undefined, prior);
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
    if (this.#deltas && !this.#follows(prior, groupId, lead.objectId)) {
      refuse("groupId and objectId", `go against the ${this.#settings.groupOrder ?? "ascending"} order of the stream`);
    }
    if (lead.marker !== undefined) {
      const flags =
        this.#layout.markers?.[lead.marker] ?? refuse("marker", `is ${lead.marker}, which this draft lacks`);
      writer.varint(flags, FLAGS).varint(groupId, "groupId").varint(lead.objectId, "objectId");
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
    if (flags & OBJECT_SENT)
      writer.varint(lead.objectId - (flags & GROUP_SENT ? 0n : (from?.objectId ?? 0n)), "objectId");
    if (flags & PRIORITY_SENT) writer.byte(lead.priority, "priority");
    return (flags & EXTENSIONS_SENT) !== 0;
  }

  inheritsSubgroup(reader: Reader): boolean {
    const mode = this.#subgroupMode(this.#readFlags(reader));
    return mode === SUBGROUP_PRIOR || mode === SUBGROUP_NEXT;
  }

  #readFlags(reader: Reader): number {
    if (!this.relative) return this.#fixedFlags;
    return this.#layout.flags === "byte" ? reader.byte(FLAGS) : reader.number(FLAGS);
  }

  /** Undefined for an object that has no subgroup. */
  #subgroupMode(flags: number): number | undefined {
    return hasBit(flags, this.#layout.datagramFlag) ? undefined : flags & SUBGROUP_MODE;
  }

  /** A marker's IDs are absolute, even where an object's are deltas. */
  #readMarker(reader: Reader, prior: Prior, object: DecodedObject, flags: number, start: number): void {
    const { markers = {} } = this.#layout;
    object.marker = Object.keys(markers).find((name) => markers[name] === flags);
    if (object.marker === undefined) reader.fail(FLAGS, start, `is ${hex(flags)}, which this draft does not define`);
    object.groupId = reader.varint("groupId");
    object.objectId = reader.varint("objectId");
    // Deltas cannot step back, so nothing after such a marker could be re-encoded once it was dropped.
    if (this.#deltas && !this.#follows(prior, object.groupId, object.objectId)) {
      reader.fail("marker", start, "ends a range before the record that it follows");
    }
  }

  #groupFrom(field: bigint | undefined, { groupId }: Prior): bigint | undefined {
    if (field === undefined) return groupId;
    if (!this.#deltas || groupId === undefined) return field;
    return this.#settings.groupOrder === "descending" ? groupId - field - 1n : groupId + field + 1n;
  }

  #objectFrom(field: bigint | undefined, groupSent: boolean, { objectId }: Prior): bigint | undefined {
    if (field === undefined) return plusOne(objectId);
    return this.#deltas && !groupSent ? (objectId ?? 0n) + field : field;
  }

  #checked(reader: Reader, start: number, field: string, id: bigint | undefined): bigint {
    if (id === undefined) reader.fail(field, start, "refers to an earlier object, and there is none");
    else if (id < 0n || id > reader.format.max) reader.fail(field, start, `works out as ${id}, which is out of range`);
    return id ?? 0n;
  }

  #groupsBetween(from: bigint, to: bigint): bigint {
    return this.#settings.groupOrder === "descending" ? from - to : to - from;
  }

  #follows(prior: Prior, groupId: bigint, objectId: bigint): boolean {
    if (prior.groupId === undefined || prior.objectId === undefined) return true;
    return groupId === prior.groupId ? objectId >= prior.objectId : this.#groupsBetween(prior.groupId, groupId) > 0n;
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
