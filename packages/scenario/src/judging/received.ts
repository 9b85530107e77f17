import { atTime, describeUnit } from "../matching/describe.js";
import { keysMatch } from "../matching/matching.js";
import { type Observation, shortKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { ClientReports, Received, ReportListener } from "./client-reports.js";
import type { Delivery } from "./delivery.js";
import { doubted, failed, type Judge, type Judgement, neverOpened, opensWindow, passed, skipped } from "./judge.js";
import { requestKey } from "./untold-aliases.js";

const MAX_TRACKS = 256;
/** Past this many unreported groups of a track, later ones are not followed. The first is enough to fail. */
const MAX_GROUPS = 1024;
const MAX_OBJECTS_PER_GROUP = 256;
/** Of one request, while its alias is kept from the client. */
const MAX_EARLY_OBJECTS = 256;

interface Delivered {
  readonly time: number;
  /** From when the client could report it. */
  readonly since: number;
  readonly what: string;
  readonly track: string;
  readonly session: number;
}

/** By group and then by object, or undefined for a group as a whole. Oldest first. */
type Unreported = Map<bigint, Map<bigint | undefined, Delivered>>;

/** Whether the client unsubscribes here, or closes with no error. */
function isLeaving({ event, signal, departed, cancel, role, from }: Observation): boolean {
  if (signal || departed || (cancel?.from ?? from) !== "client") return false;
  if (event.type === "PeerClosed") return event.endsSession && !event.failed && event.code === 0n;
  return (cancel?.role ?? role) === "unsubscribe";
}

/** Requires that what was delivered to the client is reported as received. */
export class ReceivedCheck implements Judge, ReportListener {
  readonly #spec: ExpectationSpec<"received">;
  readonly #reports: ClientReports;
  readonly #tracks = new RecentMap<string, Unreported>(MAX_TRACKS);
  readonly #delivery: Delivery;
  /** By track: the highest group that was reported. */
  readonly #furthest = new RecentMap<string, bigint>(MAX_TRACKS);
  /** By request: what left before its alias did. It is owed from when the alias leaves, if it ever does. */
  readonly #early = new RecentMap<string, Observation[]>(MAX_TRACKS);
  #opensAt: number | undefined;
  #confirmed = 0;
  /** The first report that missed a deadline. */
  #late: Judgement | undefined;

  constructor(spec: ExpectationSpec<"received">, reports: ClientReports, delivery: Delivery) {
    this.#delivery = delivery;
    this.#spec = spec;
    this.#reports = reports;
  }

  #closesAt(): number {
    return (this.#opensAt ?? 0) + (this.#spec.windowMs ?? Number.POSITIVE_INFINITY);
  }

  observe(seen: Observation): void {
    if (opensWindow(this.#spec.anchor, seen)) this.#opensAt ??= seen.time;
    if (isLeaving(seen)) this.#forgive(seen);
    const isDue = this.#opensAt !== undefined && seen.time <= this.#closesAt() && this.#isDelivery(seen);
    if (this.#delivery.untoldAliases.covers(seen)) {
      const early = isDue ? this.#early.obtain(requestKey(seen), () => []) : undefined;
      if (early && early.length < MAX_EARLY_OBJECTS) early.push(seen);
      return;
    }
    if (this.#early.size > 0) {
      for (const unit of this.#early.get(requestKey(seen)) ?? []) this.#owe(unit, seen.time);
      this.#early.delete(requestKey(seen));
    }
    if (isDue) this.#owe(seen, seen.time);
  }

  #owe(seen: Observation, since: number): void {
    const { group, object, time } = seen;
    const track = seen.track?.name;
    if (track === undefined || group === undefined) return;
    if (this.#reports.has({ track, group, object })) {
      this.#confirmed++;
      return;
    }
    const hasLeft = seen.stream !== "fetch" && this.#delivery.trackOf(seen)?.ended?.by === "subscriber";
    if (hasLeft && !this.#spec.check.strict) return;
    const groups = this.#tracks.obtain(shortKey(track), () => new Map());
    const objects = groups.get(group) ?? new Map();
    if (groups.size >= MAX_GROUPS || objects.size >= MAX_OBJECTS_PER_GROUP || objects.has(object)) return;
    groups.set(group, objects.set(object, { time, since, what: describeUnit(seen), track, session: seen.session.id }));
  }

  received({ track, group, object }: Received, time: number): void {
    const key = shortKey(track);
    if (group > (this.#furthest.get(key) ?? -1n)) this.#furthest.set(key, group);
    const groups = this.#tracks.get(key);
    const objects = groups?.get(group);
    if (!objects) return;
    const { withinMs, isDeadline } = this.#spec.check;
    for (const part of object === undefined ? [...objects.keys()] : [object, undefined]) {
      const sent = objects.get(part);
      if (!sent) continue;
      objects.delete(part);
      this.#confirmed++;
      if (!isDeadline || time <= sent.since + withinMs) continue;
      const detail = `${sent.what} left for the client ${atTime(sent.time)}, and it reported that only ${atTime(time)}`;
      this.#late ??= failed(detail, sent.since + withinMs);
    }
    if (objects.size === 0) groups?.delete(group);
  }

  /** With no deadline, a report that comes after a failure still mends it, since a client may write them all as it exits. */
  judge(now: number): Judgement {
    if (this.#late) return this.#late;
    const { check, anchor, windowMs } = this.#spec;
    const [oldest] = [...this.#tracks]
      .filter(([track]) => check.strict || this.#reports.covers(track))
      .flatMap(([, groups]) => groups.values().next().value?.values().next().value ?? [])
      .sort((a, b) => a.since - b.since);
    const isOverdue = oldest && now >= oldest.since + check.withinMs;
    if (oldest && (isOverdue || check.strict)) {
      const detail = `${oldest.what} left for the client ${atTime(oldest.time)}, and it never reported receiving that${this.#hint(oldest)}`;
      return isOverdue ? failed(detail, oldest.since + check.withinMs) : { outcome: "fail", decided: false, detail };
    }
    const windowOver = windowMs === undefined || (this.#opensAt !== undefined && now >= this.#closesAt());
    if (this.#confirmed > 0) return passed(`${this.#confirmed} received`, windowOver && !oldest);
    const tooLate = this.#opensAt !== undefined && now >= this.#closesAt() + check.withinMs;
    if (this.#early.size > 0 && !oldest) {
      const why = "the message that gives the track's alias has not left for the client";
      return check.optional ? skipped(why, tooLate) : doubted(why, tooLate);
    }
    if (!this.#reports.anyReceived) {
      const why = "the client does not report what it receives";
      return check.optional ? skipped(why) : doubted(why, tooLate);
    }
    if (oldest) return doubted(`the run ended before the client could report ${oldest.what}`);
    if (check.optional) return skipped("none of it was on a track that the client reports on", windowOver);
    return this.#opensAt === undefined
      ? neverOpened(anchor)
      : doubted("none of it was on a track that the client reports on", tooLate);
  }

  /** A track that is reported under another name looks like one that never arrived. */
  #hint({ track }: Delivered): string {
    const { lastTrack } = this.#reports;
    if (lastTrack === undefined || this.#reports.covers(track)) return "";
    return `. It reports on "${lastTrack}", and on no track named "${track}"`;
  }

  /**
   * A client that leaves owes no report for the tail of a track, if it still had time for one. It does for a group that
   * it went past, and for a rule's own unit, which may be why it left.
   */
  #forgive({ track, session, time }: Observation): void {
    if (this.#spec.steps[0]?.fired !== undefined || this.#spec.check.strict) return;
    for (const [key, groups] of this.#tracks) {
      if (track && key !== shortKey(track.name ?? "")) continue;
      for (const [group, objects] of groups) {
        if (group < (this.#furthest.get(key) ?? 0n)) continue;
        for (const [object, each] of objects)
          if (each.session === session.id && time < each.since + this.#spec.check.withinMs) objects.delete(object);
        if (objects.size === 0) groups.delete(group);
      }
    }
  }

  #isDelivery(seen: Observation): boolean {
    const [selector = {}] = this.#spec.steps;
    const { event, signal, site } = seen;
    if (seen.from !== "relay" || seen.withheld || ("status" in event && event.status !== undefined)) return false;
    if (selector.fired !== undefined) {
      return signal?.name === selector.fired && signal.phase === "forwarded" && keysMatch(selector, seen);
    }
    const isMedia = selector.on ? site === selector.on : site === "object" || site === "datagram";
    return seen.departed === true && !signal && isMedia && keysMatch(selector, seen);
  }
}
