// A relay for one namespace. All viewers of a track share one subscription to its publisher.

import type { WebTransportLike } from "@moqtap/peers/web";
import { type Build, missing } from "./bug.js";
import { Feed } from "./feed.js";
import { Link, type Request } from "./link.js";
import { Track } from "./media.js";
import { encode } from "./streams.js";
import { NAMESPACE, Subscription } from "./subscription.js";

interface Forwarded {
  readonly track: Track;
  readonly subscription: Subscription;
  viewers: number;
  /** Its publisher was told to stop, and its viewers were not. */
  orphaned?: boolean;
  /** The last viewer to ask for it. */
  waiter?: Request;
}

export class Relay {
  readonly #build: Build;
  readonly #forwarded = new Map<string, Forwarded>();
  /** The announcements that stand, oldest first. */
  #publishers: { readonly link: Link }[] = [];

  constructor(build: Build) {
    this.#build = build;
  }

  accept(transport: WebTransportLike): void {
    const link = new Link(transport, "server", this.#build);
    link.onRequest = ({ role, requestId, trackName = new Uint8Array() }, request): void => {
      if (role === "publish-namespace") void this.#announce(link, request);
      else if (role === "subscribe") void this.#subscribe(link, request, Buffer.from(trackName).toString());
      else request.refuse(requestId);
    };
  }

  async #announce(link: Link, request: Request): Promise<void> {
    const announcement = { link };
    this.#publishers.push(announcement);
    request.send(encode({ role: "request-ok", answers: "publish-namespace", requestId: 0n, namespace: NAMESPACE }));
    await request.cancelled();
    request.cancel();
    const byName = this.#build.has("old-session-unannounces");
    this.#publishers = byName ? [] : this.#publishers.filter((each) => each !== announcement);
  }

  async #subscribe(link: Link, request: Request, name: string): Promise<void> {
    const forwarded = this.#forwarded.get(name) ?? this.#forward(name);
    if (!forwarded) return request.refuse();
    const owns = forwarded.viewers++ === 0 && this.#build.has("first-viewer-owns-track");
    forwarded.waiter = request;
    const accepted = await forwarded.subscription.accepted;
    if (!link.open && this.#build.has("waiter-outlives-session")) missing("send");
    if (forwarded.waiter !== request && this.#build.has("one-waiter-per-track")) await request.cancelled();
    else if (accepted) await new Feed(link).serve(request, forwarded.track);
    else request.refuse();
    if ((--forwarded.viewers > 0 && !owns) || forwarded.track.ending) return;
    forwarded.orphaned = forwarded.viewers > 0;
    this.#forget(name, forwarded);
    forwarded.subscription.cancel();
  }

  #forward(name: string): Forwarded | undefined {
    const publisher = this.#publishers.at(-1);
    if (!publisher) return undefined;
    const track = new Track();
    const subscription = new Subscription(publisher.link, name, (group) => track.add(group));
    const forwarded: Forwarded = { track, subscription, viewers: 0 };
    this.#forwarded.set(name, forwarded);
    void subscription.done.then((outcome) => {
      if (outcome === "refused" && this.#build.has("refusal-is-cached")) this.#forwarded.set(name, forwarded);
      else this.#forget(name, forwarded);
      subscription.abandon();
      if (!publisher.link.open && this.#build.has("publisher-loss-untold")) return;
      if (!forwarded.orphaned) track.end(outcome === "ended" ? outcome : "lost");
    });
    return forwarded;
  }

  #forget(name: string, forwarded: Forwarded): void {
    if (this.#forwarded.get(name) === forwarded) this.#forwarded.delete(name);
  }
}
