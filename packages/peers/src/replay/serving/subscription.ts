// Plays a track to one subscription, at the recorded pace and within the client's filter.

import type { Timer } from "@moqtap/engine";
import type { Filter, GroupOrder, Location, MessageFacts } from "@moqtap/wire";
import type { Exchange } from "../../exchange.js";
import { SubscriptionFeed } from "../../feed.js";
import type { DataStream } from "../../outgoing-stream.js";
import { compareLocations } from "../indexing/recorded-track.js";
import { isObject, locationOf, STEP } from "../indexing/steps.js";
import { Selection, sendFetched } from "./fetching.js";
import { GroupLedger } from "./group-ledger.js";
import { Lane } from "./lane.js";
import type { LapStep, Playhead, ReplayedObject } from "./playhead.js";
import type { Stage } from "./stage.js";
import { FIRST, isWithin, upTo, type Window, windowOf } from "./window.js";

/** With this many streams that have ended and are not yet taken, the track waits for the client. */
const MAX_UNTAKEN_STREAMS = 1024;
/** A burst yields after this many steps, so that it is not all in memory at once. */
const MAX_STEPS_AT_ONCE = 256;
/** A range that ends further off than this is as good as open. */
const MAX_LAPS_AHEAD = 1_000_000n;
const RAN_OUT = "The recording ran out while a client was playing, so its tracks ended. To go on, add loop.";
const EVERYTHING: Filter = { start: FIRST };

export class Subscription {
  /** The track's largest object when it began, or was last resumed. A joining fetch ends there. */
  joinedAt: Location | undefined;
  wasCancelled = false;
  readonly #stage: Stage;
  readonly #exchange: Exchange;
  readonly #feed: SubscriptionFeed;
  readonly #ledger: GroupLedger;
  readonly #groupOrder: GroupOrder;
  #filter: Filter;
  #window: Window;
  #forward: boolean;
  #position: number;
  /** The position after the last object within a window that has an end, once that is known. */
  #windowEndsAt = Number.POSITIVE_INFINITY;
  /** By lap and recorded stream. A stream that the client stopped stays here, and so is not opened again. */
  readonly #lanes = new Map<string, Lane>();
  #untaken = 0;
  /** Only untaken streams keep it from ending. */
  #isFinishing = false;
  readonly #fills = new Set<DataStream>();
  #timer: Timer | undefined;

  constructor(
    stage: Stage,
    readonly playhead: Playhead,
    request: MessageFacts & { readonly requestId: bigint; readonly trackAlias: bigint },
    exchange: Exchange,
    private readonly onOver: () => void,
  ) {
    const now = stage.clock.now();
    const facts = stage.dialect.factsOf(playhead.track);
    this.#stage = stage;
    this.#exchange = exchange;
    this.#position = playhead.positionAt(now);
    this.joinedAt = playhead.largestAt(now);
    playhead.start(now);
    this.#groupOrder = request.groupOrder ?? facts.trackGroupOrder ?? "ascending";
    this.#forward = request.forward ?? true;
    this.#filter = request.filter ?? EVERYTHING;
    this.#window = windowOf(this.#filter, this.joinedAt);
    if (this.#wantsBacklog(request)) this.#rewind();
    const firstGroup = this.#survey();
    this.#ledger = new GroupLedger(firstGroup, (gap) => exchange.send({ role: "groups-dropped", ...gap }));

    const acceptance = { ...facts, largest: this.joinedAt, firstGroup };
    this.#feed = new SubscriptionFeed(stage.session, exchange, request.requestId, request.trackAlias, acceptance);
    this.#feed.onUpdate = (update): void => stage.guard(() => this.#update(update))();
    this.#feed.onAbort = (): void => this.#abort();
    this.#fill(request);
    this.#wakeAt(now);
  }

  /** Other filters pass only what is still to come, wherever they start. */
  #wantsBacklog({ fill }: MessageFacts): boolean {
    const { start } = this.#filter;
    return this.#stage.dialect.byPosition || (!fill && start !== "next-object" && "groupsBack" in start);
  }

  /** Goes back to the first object in the window, by one lap at most. */
  #rewind(): void {
    const { live, history } = this.playhead.track;
    const oldest = this.#position > live.length ? this.#position - live.length : -history.length;
    for (let position = oldest; position < this.#position; position++) {
      if (this.#wants(this.playhead.stepAt(position) as LapStep)) this.#position = position;
    }
  }

  #wants(step: LapStep): boolean {
    return isObject(step) && isWithin(locationOf(step), this.#window);
  }

  /** Looks ahead, to find where the window ends. Returns the lowest group that will be sent. */
  #survey(): bigint {
    const { start, end } = this.#window;
    const { live, lap } = this.playhead.track;
    let [lowest, afterLast] = [undefined as bigint | undefined, this.#position];
    const look = (from: number, laps: number): void => {
      for (let position = from; position < Math.max(0, from) + laps * live.length; position++) {
        const step = this.playhead.stepAt(position);
        if (!step) return;
        if (!this.#wants(step)) continue;
        if (lowest === undefined || step.group < lowest) lowest = step.group;
        afterLast = Math.max(afterLast, position + 1);
      }
    };
    const lapsTo = (group: bigint): bigint => (this.playhead.loops ? (group - live.at(0).group) / lap.groups : 0n);
    // A loop reaches a group within a lap either side of where its first step does.
    const lookAround = (group: bigint): boolean => {
      if (lapsTo(group) > MAX_LAPS_AHEAD) return false;
      if (this.playhead.loops) look(Math.max(this.#position, (Number(lapsTo(group)) - 1) * live.length), 3);
      return true;
    };
    look(this.#position, 1);
    if (lowest === undefined) lookAround(start.group);
    const ends = end && this.#stage.dialect.endsWithRange && lookAround(end.group);
    this.#windowEndsAt = ends ? afterLast : Number.POSITIVE_INFINITY;
    return lowest ?? start.group;
  }

  #update(update: MessageFacts): void {
    const { requestId = 0n, filter, forward = this.#forward } = update;
    const largest = this.playhead.largestAt(this.#stage.clock.now());
    if (forward && !this.#forward) this.joinedAt = largest;
    this.#forward = forward;
    if (filter) {
      // Where every update restates its start, the latest group means the one at which the subscription began.
      const kept = this.#stage.dialect.byPosition ? this.joinedAt : largest;
      this.#filter = filter;
      this.#window = windowOf(filter, kept);
      this.#survey();
    }
    this.#exchange.send({ role: "request-ok", answers: "request-update", requestId, namespace: [], largest });
    this.#fill(update);
    this.#wakeAt(this.#stage.clock.now());
  }

  #fill({ fill, requestId = 0n, fillGroupOrder: groupOrder = this.#groupOrder }: MessageFacts): void {
    const now = this.#stage.clock.now();
    const largest = this.playhead.largestAt(now);
    if (!fill || !this.#forward || !largest) return;
    const window = windowOf(fill.filter ?? this.#filter, largest);
    if (compareLocations(window.start, largest) > 0) return;
    const selection = new Selection(this.playhead, upTo(window, largest), now);
    const onOver = (): void => {
      for (const stream of this.#fills) if (stream.isOver) this.#fills.delete(stream);
      this.#wakeAt(this.#stage.clock.now());
    };
    this.#feed.countStream();
    const stream = sendFetched(this.#stage, selection, { requestId, groupOrder, onOver });
    if (!stream.isOver) this.#fills.add(stream);
  }

  #wakeAt(time: number): void {
    this.#timer?.cancel();
    const { clock, guard } = this.#stage;
    if (this.#feed.active && Number.isFinite(time))
      this.#timer = clock.at(
        time,
        guard(() => this.#play()),
      );
  }

  #play(): void {
    const { playhead } = this;
    const now = this.#stage.clock.now();
    for (let count = 0; this.#untaken < MAX_UNTAKEN_STREAMS; count++) {
      const isPastWindow = this.#position >= this.#windowEndsAt && this.#lanes.size === 0;
      const step = isPastWindow ? undefined : playhead.stepAt(this.#position);
      const dueAt = step ? playhead.dueAt(step) : isPastWindow ? now : playhead.endsAt;
      if (dueAt > now || count === MAX_STEPS_AT_ONCE) {
        this.#wakeAt(dueAt);
        return;
      }
      if (!step) {
        this.#finish(now, isPastWindow);
        return;
      }
      this.#take(step, this.#position++);
    }
  }

  #take(step: LapStep, position: number): void {
    const { dialect, session } = this.#stage;
    const { flags } = step;
    const key = `${step.lap} ${step.stream}`;
    if (flags & STEP.void) return;
    if (flags & STEP.end) {
      const code = flags & STEP.reset ? dialect.resetCodeOf(step.id, this.playhead.track.codec) : undefined;
      this.#endLane(key, code === undefined ? "fin" : code <= session.connection.maxErrorCode ? code : 0n);
    } else if (!this.#forward || !this.#wants(step)) {
      // A FIN would say that the subgroup is whole. Only where objects are counted may a range end inside a stream.
      const isPastEnd = compareLocations(locationOf(step), this.#window.start) >= 0;
      this.#endLane(
        key,
        dialect.byPosition && isPastEnd && step.group === this.#window.end?.group ? "fin" : session.cancelCode,
      );
    } else {
      const object = this.playhead.read(step);
      if (object && flags & STEP.datagram) this.#sendDatagram(object, step);
      else if (object) this.#laneFor(key, object, step)?.add(position, object);
      if (flags & STEP.last) this.#endLane(key, "fin");
    }
  }

  #sendDatagram(object: ReplayedObject, { flags }: LapStep): void {
    this.#ledger.sent(object.groupId);
    this.#feed.sendDatagram(this.#stage.dialect.inDatagram(object, Boolean(flags & STEP.endOfGroup)));
  }

  /** Undefined for an object that cannot be numbered by its position, since those before it are not sent. */
  #laneFor(key: string, object: ReplayedObject, { flags }: LapStep): Lane | undefined {
    const { dialect, session } = this.#stage;
    const { groupId, subgroupId, objectId, priority } = object;
    const open = this.#lanes.get(key);
    if (dialect.byPosition) {
      const { start } = this.#window;
      if (objectId !== (open?.nextId ?? (groupId === start.group ? start.object : 0n))) {
        this.#endLane(key, session.cancelCode);
        return undefined;
      }
    }
    if (open) return open;
    this.#ledger.sent(groupId);
    const stream = this.#feed.openSubgroup({
      groupId,
      subgroupId,
      priority,
      hasExtensions: this.playhead.track.features.has("extensions"),
      endOfGroup: dialect.marksEndOfGroup && Boolean(flags & STEP.endOfGroup),
      startsAtFirstObject: session.codec.traits.marksFirstObject && Boolean(flags & STEP.first),
      firstObjectId: objectId,
    });
    const lane = new Lane(this.#stage, this.playhead, stream, objectId, () => {
      const wasWaiting = this.#untaken-- === MAX_UNTAKEN_STREAMS || (this.#isFinishing && this.#untaken === 0);
      if (wasWaiting) this.#wakeAt(this.#stage.clock.now());
    });
    this.#lanes.set(key, lane);
    return lane;
  }

  #endLane(key: string, ending: "fin" | bigint): void {
    const lane = this.#lanes.get(key);
    if (!lane) return;
    this.#lanes.delete(key);
    this.#untaken++;
    lane.end(ending);
  }

  #finish(now: number, isPastWindow: boolean): void {
    const { playhead } = this;
    const { end } = this.#window;
    for (const key of this.#lanes.keys()) this.#endLane(key, "fin");
    this.#isFinishing = this.#untaken > 0;
    if (this.#isFinishing || this.#fills.size > 0) return;
    this.#ledger.close(isPastWindow && end ? end.group + 1n : 0n);
    const largest = playhead.largestAt(now + 1);
    this.#feed.done({
      code: isPastWindow ? ["SUBSCRIPTION_ENDED"] : undefined,
      largest,
      groupAfterLast: this.#ledger.next,
    });
    if (!isPastWindow && !playhead.track.endedByRelay) this.#stage.note(RAN_OUT);
    this.onOver();
  }

  #abort(): void {
    this.wasCancelled = true;
    this.#timer?.cancel();
    for (const stream of [...this.#fills]) stream.reset(this.#stage.session.cancelCode);
    this.onOver();
  }
}
