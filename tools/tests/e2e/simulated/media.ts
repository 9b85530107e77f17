// A live broadcast on a virtual clock, and what sends it to a subscriber.

import { codecFor } from "@moqtap/capability/internal";

export const NAMESPACE = "room/7";
/** No scenario may depend on a track's name. */
export const [CATALOG, VIDEO, AUDIO] = ["index.json", "0.m4s", "1.m4s"];
export const TRACKS = [CATALOG, VIDEO, AUDIO];

/** Of a frame that is no keyframe, by default. */
export const FRAME_BYTES = 3000;
const FRAME_MS = 100;
const CACHED_GROUPS = 7;

/** Calls `task` now, and then every `ms`. */
export function every(clock, ms, task) {
  task();
  clock.at(clock.now() + ms, () => every(clock, ms, task));
}

/** The recent groups of each track, and those who follow them. */
export class Broadcast {
  #groups = new Map(TRACKS.map((track) => [track, new Map()]));
  #senders = new Set<Sender>();

  add(track, object) {
    const groups = this.#groups.get(track);
    groups.set(object.groupId, [...(groups.get(object.groupId) ?? []), object]);
    if (groups.size > CACHED_GROUPS) groups.delete(groups.keys().next().value);
    for (const sender of this.#senders) if (sender.track === track) sender.send(object);
  }

  /** `backlog` lists the cached groups to send first, by their age: 0 is the one that is still growing. */
  join(sender, backlog) {
    const newestFirst = [...this.#groups.get(sender.track).values()].reverse();
    for (const age of backlog) {
      for (const object of newestFirst[age] ?? []) sender.send(object);
      if (age > 0 && newestFirst[age]) sender.finish(newestFirst[age][0].groupId);
    }
    this.#senders.add(sender);
  }

  get watched() {
    return [...this.#senders].some(({ feed }) => feed.active);
  }

  /** Sends nothing more, and does not say so. */
  halt() {
    this.#senders.clear();
  }

  end() {
    for (const { feed } of this.#senders) feed.done();
  }
}

/** Fills a broadcast: a catalog of one object, video in groups of `groupMs`, and audio in groups of one object. */
export function film(clock, broadcast, { groupMs = 1000, frameBytes = FRAME_BYTES } = {}) {
  const frameMs = Math.min(FRAME_MS, groupMs / 2);
  const perGroup = groupMs / frameMs;
  const [keyframe, delta, sound] = [4 * frameBytes, frameBytes, 100].map((size) => new Uint8Array(size));
  let [frames, sounds] = [0, 0];
  broadcast.add(CATALOG, { groupId: 0n, objectId: 0n, payload: "{}" });
  every(clock, frameMs, () => {
    const [groupId, objectId] = [40 + Math.floor(frames / perGroup), frames++ % perGroup].map(BigInt);
    broadcast.add(VIDEO, { groupId, objectId, payload: objectId === 0n ? keyframe : delta });
  });
  every(clock, 2 * FRAME_MS, () => broadcast.add(AUDIO, { groupId: BigInt(sounds++), objectId: 0n, payload: sound }));
}

/** One subscription at its publisher, with a stream for each group. */
export class Sender {
  #streams = new Map();
  /** How many objects each stream has carried. */
  #counts = new Map();

  constructor(
    readonly track,
    readonly feed,
    readonly codec,
  ) {}

  send(object) {
    if (!this.feed.active) return;
    const { groupId } = object;
    if (!this.#streams.has(groupId)) {
      for (const [older, stream] of this.#streams) if (older < groupId) stream.finish();
      this.#streams.set(groupId, this.feed.openSubgroup({ groupId }));
    }
    const stream = this.#streams.get(groupId);
    const position = this.#counts.get(stream) ?? 0;
    this.#counts.set(stream, position + 1);
    // Where objects have no IDs, a group that is opened again starts from 0.
    const objectId = this.codec.traits.objectIds === "by-position" ? position : object.objectId;
    void stream.write({ ...object, objectId });
  }

  finish(groupId) {
    this.#streams.get(groupId)?.finish();
  }

  reset(groupId) {
    this.#streams.get(groupId)?.reset(0);
  }

  /** The group's next object opens a stream of its own. */
  forget(groupId) {
    this.#streams.delete(groupId);
  }
}

/** Answers each subscription to one of the tracks. */
export function serve(publisher, draft, onSender) {
  for (const name of TRACKS) {
    const track = publisher.track(NAMESPACE, name);
    const next = () =>
      track.subscribed().then(
        (feed) => {
          onSender(new Sender(name, feed, codecFor(draft)));
          void next();
        },
        () => {},
      );
    void next();
  }
}
