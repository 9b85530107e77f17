// The object properties that say something of a track. Their types are the same on every draft that has rules for them.

import type { Extension } from "@moqtap/wire";
import type { Leg } from "../leg/leg.js";
import { LIMITS } from "../leg/limits.js";
import { placeText } from "../leg/message.js";
import type { Gap, Group } from "./feed.js";
import type { Feeds } from "./feeds.js";
import type { Place } from "./sent-objects.js";

const IMMUTABLE = 0xbn;
const GROUP_GAP = 0x3cn;
const OBJECT_GAP = 0x3en;

const within = ({ from, before }: Gap, id: bigint): boolean => from <= id && id < before;

export function checkProperties(
  leg: Leg,
  feeds: Feeds,
  group: Group,
  place: Place,
  extensions: readonly Extension[],
): void {
  if (!extensions.some(({ type }) => type === IMMUTABLE || type === GROUP_GAP || type === OBJECT_GAP)) return;
  const { feed } = group;
  const { seq } = place;
  const sole = (
    wanted: bigint,
    rule: "immutable-repeated" | "group-gap" | "object-gap",
  ): Extension["value"] | undefined => {
    const [first, second] = leg.has(rule) ? extensions.filter(({ type }) => type === wanted) : [];
    if (first) leg.exercise(rule);
    if (second) feeds.accuse(feed, rule, seq, `put property 0x${wanted.toString(16)} twice on ${placeText(place)}`);
    return first?.value;
  };
  const keep = (gaps: Gap[], gap: Gap): Gap[] => [...gaps.slice(1 - LIMITS.gaps), gap];
  sole(IMMUTABLE, "immutable-repeated");

  const groups = sole(GROUP_GAP, "group-gap");
  if (typeof groups === "bigint" && group.gapBefore?.from !== group.id - groups) {
    const gap = { from: group.id - groups, before: group.id, seq };
    const sent = feed.groups.all().find(({ id, highest }) => highest && within(gap, id));
    const flaw =
      (gap.from < 0n && "and there are not that many") ||
      (group.gapBefore && "and had given another number") ||
      (sent && `and sent group ${sent.id}`);
    const against = group.gapBefore?.seq ?? sent?.highest?.seq;
    if (flaw)
      feeds.accuse(feed, "group-gap", seq, `declared ${groups} missing before group ${group.id}, ${flaw}`, against);
    else feed.gaps = keep(feed.gaps ?? [], gap);
    group.gapBefore = gap;
  }

  const objects = sole(OBJECT_GAP, "object-gap");
  if (typeof objects !== "bigint" || objects === 0n || feed.accused.has("object-gap")) return;
  const gap = { from: place.object - objects, before: place.object, seq };
  const next = group.firstFrom(gap.from);
  const sent = next && within(gap, next.object) ? next : undefined;
  const flaw = (gap.from < 0n && "and there are not that many") || (sent && `and sent object ${sent.object}`);
  const against = sent?.seq;
  if (flaw)
    feeds.accuse(feed, "object-gap", seq, `declared ${objects} missing before ${placeText(place)}, ${flaw}`, against);
  else group.gaps = keep(group.gaps ?? [], gap);
}

export function checkAgainstGaps(feeds: Feeds, { feed, gaps }: Group, place: Place): void {
  const ofGroups = feed.gaps?.find((gap) => within(gap, place.group));
  const ofObjects = gaps?.find((gap) => within(gap, place.object));
  const gap = ofGroups ?? ofObjects;
  if (!gap) return;
  feeds.accuse(
    feed,
    ofGroups ? "group-gap" : "object-gap",
    place.seq,
    `sent ${placeText(place)}, which it declared not to exist`,
    gap.seq,
  );
}
