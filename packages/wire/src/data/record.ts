// An object on a stream is a lead (its IDs, perhaps relative to the object before) and then the fields of
// object.ts. Subgroup and fetch streams differ only in the lead.

import type { Reader } from "../bytes/reader.js";
import type { Writer } from "../bytes/writer.js";
import type { ObjectFields } from "../contract/data-plane.js";
import type { GroupOrder } from "../contract/roles.js";
import type { DecodedObject } from "./object.js";

export type Lead = Pick<ObjectFields, "groupId" | "subgroupId" | "objectId" | "priority" | "marker">;

export function sameLead(a: Lead, b: Lead, streamKind: LeadFormat["streamKind"]): boolean {
  if (a.objectId !== b.objectId) return false;
  // On a subgroup stream the rest comes from the stream's header.
  if (streamKind === "subgroup") return true;
  return a.groupId === b.groupId && a.subgroupId === b.subgroupId && a.priority === b.priority;
}

/** What a lead may refer to: the state that the earlier objects leave in a receiver. */
export class Prior {
  groupId: bigint | undefined = undefined;
  objectId: bigint | undefined = undefined;
  subgroupId: bigint | undefined = undefined;
  priority: number | undefined = undefined;
  /** The last object had no subgroup. The drafts do not say what the prior subgroup then is. */
  subgroupInDoubt = false;

  advance(lead: Lead): void {
    this.groupId = lead.groupId;
    this.objectId = lead.objectId;
    if (lead.marker !== undefined) return;
    this.subgroupId = lead.subgroupId ?? this.subgroupId;
    this.subgroupInDoubt = lead.subgroupId === undefined;
    this.priority = lead.priority;
  }

  equals(other: Prior): boolean {
    return (
      this.objectId === other.objectId &&
      this.groupId === other.groupId &&
      this.subgroupId === other.subgroupId &&
      this.priority === other.priority &&
      this.subgroupInDoubt === other.subgroupInDoubt
    );
  }
}

/** What a fetch stream does not say about itself. */
export interface StreamSettings {
  readonly groupOrder?: GroupOrder;
  readonly markerHasPayloadLength?: boolean;
}

export interface LeadFormat {
  readonly streamKind: "subgroup" | "fetch";
  /** Whether a lead can depend on the objects before it. */
  readonly relative: boolean;
  /** Whether a payload length of zero is followed by a status. */
  readonly statusIfEmpty: boolean;
  /**
   * Fills in the IDs, and returns whether an extensions field follows. Given the whole lead, it leaves the reader
   * at the lead's end even if `prior` makes it illegal.
   */
  read(reader: Reader, prior: Prior, object: DecodedObject): boolean;
  /** Returns whether an extensions field must follow. `flags` overrides the choice of a fetch record's. */
  write(writer: Writer, prior: Prior, lead: Lead, wantsExtensions: boolean, flags?: number): boolean;
  /** Whether this lead takes its subgroup ID from the object before. */
  inheritsSubgroup(reader: Reader): boolean;
  hasPayloadLength(lead: Lead): boolean;
  /** A lead for the same place that does not need the record before it. */
  standalone(lead: Lead): Lead;
}
