// The many ways in which drafts say which objects a request wants, read as one.

import type { Filter, Location } from "../contract/roles.js";
import type { Meaning, Meanings } from "./meanings.js";

type Integers = Partial<Record<Meaning, bigint>>;

const FIRST: Location = { group: 0n, object: 0n };
const CURRENT_GROUP = { groupsBack: 1n };

/** The forms that need no further field, by every name that a draft gives them. */
const START_BY_FORM: Readonly<Record<string, Filter["start"]>> = {
  NONE: FIRST,
  LATEST_GROUP: CURRENT_GROUP,
  NEXT_GROUP_START: { groupsBack: 0n },
  LATEST_OBJECT: "next-object",
  LARGEST_OBJECT: "next-object",
  NEXT_OBJECT: "next-object",
};

const lessOne = (value: bigint | undefined): bigint | undefined => (value ? value - 1n : undefined);

export function endOf(meanings: Meanings): Filter["end"] {
  const {
    startGroup = 0n,
    endGroup,
    endGroupDelta,
    endGroupPlusOne,
    endObject,
    endObjectPlusOne,
  } = meanings as Integers;
  const group = endGroupDelta === undefined ? (endGroup ?? lessOne(endGroupPlusOne)) : startGroup + endGroupDelta;
  const object = lessOne(endObjectPlusOne) ?? endObject;
  if (group === undefined) return undefined;
  return object === undefined ? { group } : { group, object };
}

function startOf(meanings: Meanings): Filter["start"] | undefined {
  const { startGroup, startObject, startGroupPlusOne, floorGroup, joiningStart } = meanings as Integers;
  const { rangeForm, fetchForm, locationFilter } = meanings;
  if (joiningStart !== undefined) {
    return fetchForm === "ABSOLUTE_JOINING" ? { group: joiningStart, object: 0n } : { groupsBack: joiningStart + 1n };
  }
  if (floorGroup !== undefined || startGroupPlusOne === 0n) return CURRENT_GROUP;
  if (startGroupPlusOne !== undefined) return { group: startGroupPlusOne - 1n, object: 0n };
  if (startGroup === undefined) return START_BY_FORM[rangeForm as string] ?? (locationFilter ? FIRST : undefined);
  if (startObject === undefined) return { groupsBack: startGroup };
  // Where only its length gives a filter's form, two zeros stand for the next object.
  const isNext = locationFilter && !rangeForm && startGroup === 0n && startObject === 0n && !endOf(meanings);
  return isNext ? "next-object" : { group: startGroup, object: startObject };
}

export function filterOf(meanings: Meanings): Filter | undefined {
  const { floorGroup, startObject = 0n } = meanings as Integers;
  const [start, end] = [startOf(meanings), endOf(meanings)];
  const floor = floorGroup === undefined ? undefined : { group: floorGroup, object: startObject };
  return start && { start, ...(floor && { floor }), ...(end && { end }) };
}
