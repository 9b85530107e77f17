// A viewer: reads the catalog, plays its tracks to their end, and moves to a new session when it must.

import type { Surroundings } from "../../common/set-up.js";
import type { Bug } from "./bugs.js";
import { JitterBuffer } from "./jitter-buffer.js";
import { dial, PATIENCE_MS } from "./session.js";
import { rangeOf, Subscriber, type Subscription } from "./subscriber.js";
import type { MediaObject } from "./track.js";
import { ignore, sleep, within } from "./waiting.js";

const TICK_MS = 50;
const RETRY_MS = 400;
/** After GOAWAY, the old session goes on for this long beside the new one. */
const HANDOVER_MS = 1500;
const PLAYOUT_MS = 300;
const GIVE_UP_MS = 20_000;

export class Player {
  readonly #video: JitterBuffer;
  /** Tracks that have been asked for in the current session. */
  readonly #following = new Set<string>();
  /** Tracks that have ended, each with the wait for its last streams. */
  readonly #ended = new Map<string, Promise<void>>();
  readonly #links = new Set<Subscriber>();
  #tracks: string[] | undefined;
  #link: Subscriber | undefined;
  #lost = true;
  #dialling = false;
  #stopped = false;
  #dialledAt = 0;
  #heardAt = performance.now();

  constructor(
    private readonly context: Surroundings,
    private readonly bug?: Bug,
  ) {
    this.#video = new JitterBuffer(bug);
  }

  async play(): Promise<void> {
    try {
      while (!this.#tracks?.every((name) => this.#ended.has(name))) {
        const now = performance.now();
        if (now - this.#heardAt > GIVE_UP_MS) {
          if (this.#tracks?.some((name) => this.#ended.has(name))) break;
          throw new Error("Playback timed out");
        }
        if (now - Math.max(this.#heardAt, this.#dialledAt) > PATIENCE_MS) this.#lost = true;
        if (!this.#dialling && (this.#lost || this.#link?.session.goingAway)) void this.#dial();
        await sleep(TICK_MS);
      }
      await Promise.all(this.#ended.values());
      await sleep(PLAYOUT_MS);
    } finally {
      this.#stopped = true;
      for (const { session } of this.#links) session.close();
    }
  }

  async #dial(): Promise<void> {
    this.#dialling = true;
    const old = this.#link;
    const migrating = !this.#lost;
    if (!migrating) old?.session.close();
    const session = await dial(() => this.context.connect(), this.bug);
    if (this.#stopped) return session?.close();
    if (session) {
      const link = new Subscriber(session, this.bug === "player-stale-aliases" ? new Map(old?.aliases) : undefined);
      this.#links.add(link);
      this.#link = link;
      this.#lost = false;
      this.#dialledAt = performance.now();
      void session.closed.promise.then((byUs) => {
        this.#links.delete(link);
        if (link === this.#link || (this.bug === "player-old-session-close" && !byUs)) this.#lost = true;
      });
      if (old) void within(HANDOVER_MS, old.session.closed.promise).then(() => old.session.close());
      if (!migrating || this.bug !== "player-goaway-no-resubscribe") this.#following.clear();
      this.#followAll();
    } else if (old && this.bug === "player-stuck-redial") return;
    await sleep(RETRY_MS);
    this.#dialling = false;
  }

  /** Media goes first, since on a return it is what the viewer is waiting for. */
  #followAll(): void {
    for (const name of [...(this.#tracks ?? []), "catalog"]) {
      if (!this.#link || this.#following.has(name)) continue;
      this.#following.add(name);
      void this.#follow(this.#link, name);
    }
  }

  #usable({ session }: Subscriber): boolean {
    return session.open && !session.goingAway;
  }

  async #follow(link: Subscriber, name: string): Promise<void> {
    const wanted = (): boolean => !this.#ended.has(name) || !this.#tracks;
    while (this.#usable(link) && wanted()) {
      const subscription = link.subscribe(name, {
        object: (object) => this.#take(name, object),
        subgroupEnd: (last, complete) => {
          if (!complete && name === "video" && last.subgroup === 0) this.#repair(link, last);
        },
      });
      if ((await subscription.accepted.promise) && name !== "audio") void this.#join(link, name, subscription);
      if ((await subscription.done.promise) === "TRACK_ENDED") this.#ended.set(name, link.drain(subscription));
      await sleep(RETRY_MS);
    }
  }

  /** Fetches the start of the current group. Video can wait for the next one, but nothing plays without a catalog. */
  async #join(link: Subscriber, name: string, { id, largest, done }: Subscription): Promise<void> {
    const fields = { fetchType: 2, joining: { joiningRequestId: await id, joiningStart: 0 } };
    while (largest && this.#usable(link)) {
      await link.fetch(fields, (object) => this.#take(name, object)).catch(ignore);
      if (this.#tracks || (await within(RETRY_MS, done.promise))) return;
    }
  }

  /** Every later frame of the group depends on the base layer. */
  #repair(link: Subscriber, last: MediaObject): void {
    if (!this.#usable(link)) return;
    const range = rangeOf("video", last, { group: last.group, object: Infinity });
    const fetched = link.fetch(range, (object) => this.#take("video", object));
    if (this.bug !== "player-refused-repair") fetched.catch(ignore);
  }

  #take(track: string, object: MediaObject): void {
    this.context.report({ received: { track, group: object.group, object: object.object } });
    if (track === "video") this.#video.add(object);
    // The catalog can be fetched again and again from a broadcast that is not playing.
    if (track !== "catalog" || !this.#tracks) this.#heardAt = performance.now();
    if (track !== "catalog") return;
    this.#tracks = (JSON.parse(new TextDecoder().decode(object.payload)) as { tracks: string[] }).tracks;
    this.#followAll();
  }
}
