// The subscriber's side of one subscription.

import { forever, sleep } from "./bug.js";
import type { Link, Request } from "./link.js";
import type { Group, TrackEnding } from "./media.js";
import { CANCELLED } from "./streams.js";

export const NAMESPACE = [Buffer.from("live")];
const TRACK_ENDED = 2n;
/** A stream that PUBLISH_DONE counts may never come. */
const STRAGGLER_MS = 4000;

export class Subscription {
  readonly accepted: Promise<boolean>;
  readonly done: Promise<TrackEnding | "refused">;
  /** PUBLISH_DONE has come. */
  draining = false;
  readonly #link: Link;
  readonly #groups: Group[] = [];
  readonly #request: Promise<Request | undefined>;
  #onChange: (ending?: Group["ending"]) => void = () => {};

  constructor(link: Link, name: string, onGroup: (group: Group) => void) {
    this.#link = link;
    const track = { namespace: NAMESPACE, trackName: Buffer.from(name), trackAlias: 0n };
    this.#request = link.request((requestId) => ({ role: "subscribe", requestId, ...track }));
    this.accepted = this.#answer(onGroup);
    this.done = this.accepted.then((accepted) => (accepted ? this.#follow() : link.open ? "refused" : "lost"));
  }

  cancel(): void {
    void this.#request.then((request) => request?.cancel());
  }

  /** Gives up the groups that are still open. */
  abandon(): void {
    for (const group of this.#groups) group.end(CANCELLED.streamErrorCode);
  }

  async #answer(onGroup: (group: Group) => void): Promise<boolean> {
    const { unanswered, build } = this.#link;
    const own = (group: Group): void => {
      if (!this.#link.open) return;
      this.#groups.push(group);
      onGroup(group);
      group.watch({ end: (ending) => this.#onChange(ending) });
    };
    unanswered.add(own);
    const reply = await (await this.#request)?.next();
    const [oldest = own] = unanswered;
    const take = build.has("replies-in-order") ? oldest : own;
    unanswered.delete(take);
    if (typeof reply !== "object" || reply.role !== "subscribe-ok") {
      this.cancel();
      return false;
    }
    this.#link.route(reply.trackAlias ?? 0n, take);
    return true;
  }

  async #follow(): Promise<TrackEnding> {
    const request = (await this.#request) as Request;
    for (let next = await request.next(); typeof next === "object"; next = await request.next()) {
      if (next.role !== "publish-done") continue;
      this.draining = true;
      request.finish();
      if (!this.#link.build.has("done-drops-stragglers")) await this.#stragglers(Number(next.streamCount));
      return next.code === TRACK_ENDED ? "ended" : "lost";
    }
    this.cancel();
    return "lost";
  }

  async #stragglers(count: number): Promise<void> {
    const buggy = this.#link.build.has("reset-after-done");
    const allEnded = new Promise<void>((resolve) => {
      this.#onChange = (ending): void => {
        if (buggy && typeof ending === "number") return;
        if (this.#groups.filter((group) => group.ending !== undefined).length >= count) resolve();
      };
      this.#onChange();
    });
    // The bug waits with no limit once every stream has begun, and is woken only by a FIN.
    const limit = sleep(STRAGGLER_MS).then(() => {
      if (this.#groups.length < count && this.#link.build.has("trusts-stream-count")) return forever();
      const settled = this.#groups.length >= count && this.#groups.every((group) => group.ending !== undefined);
      return buggy && settled ? forever() : undefined;
    });
    await Promise.race([allEnded, limit, this.#link.closed]);
  }
}
