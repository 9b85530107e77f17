// The records of flags by which a draft describes its streams and datagrams.

import type { VarintFormat } from "../bytes/varint.js";
import { refuse } from "../bytes/writer.js";
import type { CodeTable } from "../control/fields.js";

export interface ExtensionLayout {
  /** What comes before the key-value pairs. */
  readonly prefix: "count" | "length";
  readonly types: "absolute" | "delta";
  /** The statuses whose objects may not have extensions. */
  readonly barredOn: readonly number[];
  /** A value of more than 65,535 bytes is not a violation. */
  readonly unboundedValues?: boolean;
}

/** A family of type numbers: `type` with any of `bits` set. */
export interface TypeFamily<Bit extends string> {
  readonly type: number;
  readonly bits?: Readonly<Partial<Record<Bit | "extensions" | "endOfGroup" | "defaultPriority", number>>>;
  /** The extensions field is always there, with no bit to say so. */
  readonly alwaysExtensions?: boolean;
}

/** Without `idMode` bits, the subgroup ID is always sent. */
export interface SubgroupLayout extends TypeFamily<"idMode" | "firstObject"> {
  readonly objectIds: "absolute" | "delta";
  /** ID mode 3 is a subgroup header that breaks a rule, not an unknown type. */
  readonly reservedIdMode?: boolean;
}

export interface FetchLayout {
  readonly type: number;
  /** The width of the Serialization Flags. Without them, every field is always sent. */
  readonly flags: "none" | "byte" | "varint";
  readonly ids: "absolute" | "delta";
  /** What is added to an object ID's delta within a group. Default 0. */
  readonly objectDeltaBias?: number;
  /** A payload length of zero is followed by a status. */
  readonly status: boolean;
  /** The flag of an object that has no subgroup. */
  readonly datagramFlag?: number;
  /** The flag values that are end-of-range markers. */
  readonly markers?: CodeTable;
  /** Default "absolute", even where an object's IDs are deltas. */
  readonly markerIds?: "absolute" | "delta";
  /** Flag values with no field after them, which end the group of the record before. */
  readonly groupEnds?: {
    readonly markers: CodeTable;
    /** The end-of-range marker that ends a group with no record before it. */
    readonly standIn: string;
  };
}

export interface DatagramLayout extends TypeFamily<"zeroObjectId"> {
  /** "sized" is a payload length, then the payload or, for zero, a status. */
  readonly body: "payload" | "status" | "sized";
}

export interface DataLayout {
  readonly varint: VarintFormat;
  readonly status: CodeTable;
  readonly extensions?: ExtensionLayout;
  readonly subgroup: SubgroupLayout;
  readonly fetch: FetchLayout;
  readonly datagrams: readonly DatagramLayout[];
  readonly padding?: { readonly stream: number; readonly datagram: number };
}

export function inFamily(family: TypeFamily<string>, type: number): boolean {
  let mask = 0;
  for (const name in family.bits) mask |= family.bits[name] ?? 0;
  // Bitwise operators would wrap a large type into range.
  return type <= (family.type | mask) && (type & ~mask) === family.type;
}

export function hasBit(type: number, bit: number | undefined): boolean {
  return bit !== undefined && (type & bit) !== 0;
}

export function carriesExtensions(family: TypeFamily<string>, type: number): boolean {
  return family.alwaysExtensions === true || hasBit(type, family.bits?.extensions);
}

/** The bit to set for something that the caller asked for. */
export function bitFor(wanted: boolean | undefined, bit: number | undefined, what: string): number {
  return wanted ? (bit ?? refuse(what, "cannot be expressed here in this draft")) : 0;
}

/** The bits that streams and datagrams share. */
export function commonBits(
  { bits, alwaysExtensions }: TypeFamily<string>,
  wanted: { readonly hasExtensions?: boolean; readonly endOfGroup?: boolean; readonly priority?: number },
): number {
  return (
    bitFor(wanted.hasExtensions && !alwaysExtensions, bits?.extensions, "extensions") |
    bitFor(wanted.endOfGroup, bits?.endOfGroup, "endOfGroup") |
    bitFor(wanted.priority === undefined, bits?.defaultPriority, "a missing priority")
  );
}
