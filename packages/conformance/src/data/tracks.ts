// What makes a track malformed. Locations are compared, never times: gaps, and groups out of order, are legal.

import type { Leg } from "../leg/leg.js";
import { LIMITS, RECENT_MS, REORDER_MS } from "../leg/limits.js";
import { isBefore, placeText } from "../leg/message.js";
import type { EventOf } from "../leg/requests.js";
import type { DeliveryRules } from "./delivery.js";
import { type Feed, Group, type Subgroup } from "./feed.js";
import type { Feeds } from "./feeds.js";
import { AgeList } from "./kept-groups.js";
import { checkAgainstGaps, checkProperties } from "./properties.js";
import type { Carrier, Place, Run } from "./sent-objects.js";

/** A subgroup's stream. */
export interface SubgroupStream extends Carrier {
  readonly kind: "subgroup";
  readonly seq: number;
  readonly group: Group;
  readonly endsGroup: boolean;
  subgroup: Subgroup | undefined;
  last: Place | undefined;
}

type ObjectFields = Pick<EventOf<"Object">, "seq" | "groupId" | "objectId" | "status" | "payloadLength" | "extensions">;

export class TrackRules {
  /** Every group that is kept. */
  readonly #groups = new AgeList<Group>();
  #entries = 0;
  #sawFin = false;

  constructor(
    private readonly leg: Leg,
    private readonly feeds: Feeds,
    private readonly delivery: DeliveryRules,
  ) {}

  opened(event: EventOf<"StreamHeader">): SubgroupStream | undefined {
    const { trackAlias, groupId, subgroupId, priority, seq } = event;
    const feed = trackAlias === undefined ? undefined : this.feeds.using(trackAlias, seq);
    if (!feed || groupId === undefined) return undefined;
    this.feeds.name(feed, event.track);
    feed.streams++;
    feed.latestStream = seq;
    this.delivery.stream(feed);
    const group = this.#group(feed, groupId);
    const endsGroup = event.endOfGroup === true;
    return {
      kind: "subgroup",
      isDatagram: false,
      seq,
      group,
      subgroupId,
      priority,
      endsGroup,
      subgroup: undefined,
      last: undefined,
    };
  }

  object(stream: SubgroupStream, event: EventOf<"Object">): void {
    const { group } = stream;
    const { feed } = group;
    if (feed.shared) return;
    this.feeds.name(feed, event.track);
    const place = this.#place(group, event, stream);
    if (!stream.last) this.#join(stream, event.subgroupId);
    stream.last = place;
    const { subgroup } = stream;
    if (!subgroup || event.status) return;
    if (!subgroup.highest || place.object > subgroup.highest.object) subgroup.highest = place;
    if (subgroup.last) this.#checkSubgroupEnd(feed, subgroup);
  }

  ended(stream: SubgroupStream, { end, seq }: EventOf<"StreamEnded">): void {
    const { group, subgroup, last } = stream;
    const { feed } = group;
    if (!subgroup || !last || feed.shared) return;
    if (end.kind === "Stopped") subgroup.stoppedAt = { seq, time: this.leg.surroundings.now };
    // A stream that was cut may have had more objects, so it does not end its group.
    if (end.kind !== "Fin") return;
    if (stream.endsGroup) this.#endGroup(group, last);
    if (subgroup.last) {
      const problem = `sent subgroup ${stream.subgroupId} of group ${group.id} on two streams, and reset neither`;
      this.feeds.accuse(feed, "subgroup-split", stream.seq, problem, subgroup.seq);
    }
    if (!subgroup.last || last.object < subgroup.last.object)
      subgroup.last = { group: last.group, object: last.object, seq };
    if (!this.#sawFin) this.leg.exercise("past-subgroup-end", "subgroup-split");
    this.#sawFin = true;
    this.#checkSubgroupEnd(feed, subgroup);
  }

  datagram(event: EventOf<"Datagram">): void {
    const feed = event.trackAlias === undefined ? undefined : this.feeds.using(event.trackAlias, event.seq);
    if (!feed || event.groupId === undefined) return;
    this.feeds.name(feed, event.track);
    const group = this.#group(feed, event.groupId);
    const { priority } = event;
    if (!feed.datagrams || feed.datagrams.priority !== priority)
      feed.datagrams = { isDatagram: true, subgroupId: undefined, priority };
    const place = this.#place(group, event as ObjectFields, feed.datagrams);
    if (event.endOfGroup) this.#endGroup(group, place);
  }

  #place(group: Group, event: ObjectFields, carrier: Carrier): Place {
    const { feed } = group;
    const { seq, status, objectId, payloadLength: size } = event;
    const place = { group: group.id, object: objectId, seq, size, carrier, following: undefined };
    if (status) {
      const name = this.leg.codec.codes.status.get(status);
      if (name === "END_OF_GROUP") this.#endGroup(group, place);
      if (name === "END_OF_TRACK") this.endTrack(feed, place);
      if (name === "END_OF_GROUP" || name === "END_OF_TRACK") this.#mark(group, place);
      this.leg.exercise("object-status", "status-properties");
      return place;
    }
    if (!feed.lowest) this.leg.exercise("object-outside-filter", "delivery-mode");
    if (!feed.lowest || isBefore(place, feed.lowest)) feed.lowest = place;
    if (!feed.highest || isBefore(feed.highest, place)) feed.highest = place;
    if (!group.highest || place.object > group.highest.object) group.highest = place;
    this.delivery.object(feed, place);
    if (group.end) this.#checkGroupEnd(group);
    if (feed.trackEnd) this.#checkTrackEnd(feed);
    if (group.endMarker) this.#checkMarker(group);
    if (event.extensions) checkProperties(this.leg, this.feeds, group, place, event.extensions);
    if (feed.gaps || group.gaps) checkAgainstGaps(this.feeds, group, place);
    this.#checkMode(feed, seq, carrier);
    this.#remember(group, place);
    return place;
  }

  /** Nothing lies after `end`. */
  endTrack(feed: Feed, end: Place): void {
    if (!feed.trackEnd || isBefore(end, feed.trackEnd)) feed.trackEnd = end;
    this.leg.exercise("past-track-end");
    this.#checkTrackEnd(feed);
  }

  #endGroup(group: Group, end: Place): void {
    if (!group.end || end.object < group.end.object) group.end = end;
    this.leg.exercise("past-group-end");
    this.#checkGroupEnd(group);
  }

  #mark(group: Group, marker: Place): void {
    group.endMarker ??= marker;
    this.leg.exercise("object-at-end-marker");
    this.#checkMarker(group);
  }

  #checkMarker({ feed, highest, endMarker }: Group): void {
    if (!highest || highest.object !== endMarker?.object) return;
    const problem = `sent ${placeText(highest)}, and also a status by which it does not exist`;
    this.feeds.accuse(feed, "object-at-end-marker", highest.seq, problem, endMarker.seq);
  }

  #checkTrackEnd(feed: Feed): void {
    const { highest, trackEnd } = feed;
    if (!highest || !trackEnd || !isBefore(trackEnd, highest)) return;
    this.feeds.accuse(
      feed,
      "past-track-end",
      highest.seq,
      `sent ${placeText(highest)}, past the end of its track`,
      trackEnd.seq,
    );
  }

  #checkGroupEnd({ feed, highest, end }: Group): void {
    if (!highest || !end || highest.object <= end.object) return;
    this.feeds.accuse(
      feed,
      "past-group-end",
      highest.seq,
      `sent ${placeText(highest)}, which it ended at object ${end.object}`,
      end.seq,
    );
  }

  #checkSubgroupEnd(feed: Feed, { highest, last }: Subgroup): void {
    if (!highest || !last || highest.object <= last.object) return;
    const problem = `sent ${placeText(highest)} in a subgroup that it finished at object ${last.object}`;
    this.feeds.accuse(feed, "past-subgroup-end", highest.seq, problem, last.seq);
  }

  #checkMode(feed: Feed, seq: number, { isDatagram }: Carrier): void {
    if (isDatagram) feed.firstInDatagram ??= seq;
    else feed.firstOnStream ??= seq;
    const against = isDatagram ? feed.firstOnStream : feed.firstInDatagram;
    if (against !== undefined)
      this.feeds.accuse(feed, "delivery-mode", seq, "sent one track both on streams and in datagrams", against);
  }

  /** A stream's first object settles which subgroup it is. */
  #join(stream: SubgroupStream, subgroupId: bigint | undefined): void {
    const { group, seq, priority } = stream;
    const { feed } = group;
    if (subgroupId === undefined || group.forgotten) return;
    const known = group.subgroup(subgroupId);
    stream.subgroup = known ?? { id: subgroupId, seq, priority, highest: undefined, last: undefined };
    if (!known) {
      group.addSubgroup(stream.subgroup);
      this.#grow();
      return;
    }
    const name = `subgroup ${subgroupId} of group ${group.id}`;
    this.leg.exercise("subgroup-priority", "subgroup-reopened");
    if (differ(known.priority, priority)) {
      this.feeds.accuse(
        feed,
        "subgroup-priority",
        seq,
        `gave ${name} priorities ${known.priority} and ${priority}`,
        known.seq,
      );
    }
    // Some drafts let a subscription that is resumed have the subgroup again.
    if (known.stoppedAt && !feed.request?.updated && this.leg.isLate(known.stoppedAt.time, REORDER_MS)) {
      this.feeds.accuse(
        feed,
        "subgroup-reopened",
        seq,
        `opened ${name} again after it was told to stop it`,
        known.stoppedAt.seq,
      );
    }
  }

  #remember(group: Group, place: Run): void {
    if (group.forgotten) {
      if (group.forgotten === "silently") this.leg.forgot();
      group.forgotten = "reported";
      return;
    }
    const known = group.keep(place);
    if (!known) {
      this.#grow();
      return;
    }
    this.leg.exercise("object-differs");
    const { size, carrier } = place;
    const differences = [
      known.size !== size && `${known.size} and ${size} bytes`,
      known.carrier.isDatagram !== carrier.isDatagram && "a stream and a datagram",
      differ(known.carrier.subgroupId, carrier.subgroupId) && "two subgroup IDs",
      differ(known.carrier.priority, carrier.priority) && "two priorities",
    ];
    const difference = differences.find(Boolean);
    if (difference)
      this.feeds.accuse(
        group.feed,
        "object-differs",
        place.seq,
        `sent ${placeText(place)} twice, with ${difference}`,
        known.seq,
      );
  }

  #group(feed: Feed, id: bigint): Group {
    const { latestGroup } = feed;
    if (latestGroup?.id === id && !latestGroup.forgotten) return latestGroup;
    feed.latestGroup = feed.groups.get(id) ?? this.#newGroup(feed, id);
    return feed.latestGroup;
  }

  #newGroup(feed: Feed, id: bigint): Group {
    // It may have been seen before.
    if (id <= feed.highestForgotten) this.leg.forgot();
    const { now } = this.leg.surroundings;
    const group = new Group(id, feed, Math.ceil(now));
    feed.groups.add(group);
    this.#groups.add(group);
    const { groups } = feed;
    for (let { oldest } = groups; oldest; oldest = groups.oldest) {
      if (groups.size <= (now - oldest.time > RECENT_MS ? LIMITS.groupsOfTrack : LIMITS.recentGroupsOfTrack)) break;
      this.#forget(oldest);
    }
    this.#grow();
    return group;
  }

  #grow(): void {
    this.#entries++;
    while (this.#entries > LIMITS.objects) this.#forget(this.#groups.oldest as Group);
  }

  /** `group` is the oldest of its track. */
  #forget(group: Group): void {
    const { feed, id } = group;
    this.#entries -= 1 + group.size;
    this.#groups.remove(group);
    feed.groups.removeOldest();
    if (id > feed.highestForgotten) feed.highestForgotten = id;
    group.forget();
  }
}

function differ<Value>(a: Value | undefined, b: Value | undefined): boolean {
  return a !== undefined && b !== undefined && a !== b;
}
