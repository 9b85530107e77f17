// How a finding speaks of a group, so that its words hold in every run.

import type { Unit } from "./unit.js";

export type GroupKey = "group" | "groupIndex" | "liveIndex";

const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
const SUFFIXES: Readonly<Record<string, string>> = { one: "st", two: "nd", few: "rd" };

/** "group 5" where that is its ID, and otherwise its place, as in "the 2nd live group". */
export function groupWords(unit: Unit, key: GroupKey): string {
  if (key === "group" || (key === "groupIndex" && unit.groupIndex === Number(unit.group))) return `group ${unit.group}`;
  const place = (unit[key] ?? 0) + 1;
  return `the ${place}${SUFFIXES[ORDINALS.select(place)] ?? "th"} ${key === "liveIndex" ? "live " : ""}group`;
}
