// A relay passes properties on. It may change one that it supports, if that property's definition allows it, and the
// wire does not show what it supports. So only the properties that the draft itself fixes give proof.

import type { Extension } from "@moqtap/wire";
import type { Party } from "./party.js";
import { type Properties, propertiesOf } from "./tracks.js";

const IMMUTABLE = 0xbn;
const GAPS: readonly bigint[] = [0x3cn, 0x3en];
/** Track properties below this are the draft's own, such as timeouts, which a relay may set for itself. */
const FIRST_FOREIGN = 0x40n;

export interface Loss {
  /** As in "removed property 0xb from". */
  readonly words: string;
  readonly isFixed: boolean;
}

/** The gravest loss among the properties of a track, of a fetched object or of any other object. */
export function lossOf(
  party: Party,
  sent: Properties,
  forwarded: readonly Extension[] | undefined,
  of: "track" | "fetch" | "object",
): Loss | undefined {
  const kept = propertiesOf(forwarded, Number.POSITIVE_INFINITY);
  // Both kinds came with the draft that has a rule for gaps.
  const fixes = party.has("group-gap");
  const losses = sent.flatMap(({ type, digest }): Loss[] => {
    if (kept.some((each) => each.type === type && each.digest === digest)) return [];
    if (of === "track" && type !== IMMUTABLE && type < FIRST_FOREIGN) return [];
    // A fetch shows a gap by itself.
    if (of === "fetch" && GAPS.includes(type)) return [];
    const property = `property 0x${type.toString(16)}`;
    const words = kept.some((each) => each.type === type) ? `changed ${property} of` : `removed ${property} from`;
    return [{ words, isFixed: fixes && (type === IMMUTABLE || type === GAPS[0]) }];
  });
  return losses.find(({ isFixed }) => isFixed) ?? losses[0];
}
