// A relay for one namespace. Viewers share one upstream subscription to each track, and fetches are passed on.

import type { WebTransportLike } from "@moqtap/peers/web";
import type { Bug } from "./bugs.js";
import { serve } from "./serve.js";
import { Session } from "./session.js";
import { type RequestError, rangeOf, Subscriber } from "./subscriber.js";
import { type MediaObject, type Refusal, type Sink, Track } from "./track.js";
import { Signal, sleep, within } from "./waiting.js";

const PUBLISHER_WAIT_MS = 4000;
const IDLE_CHECK_MS = 1000;

interface Publisher {
  readonly link: Subscriber;
  /** It has left, or a newer session has announced. */
  readonly gone: Signal;
}

export class Relay {
  readonly #tracks = new Map<string, Promise<Track | Refusal>>();
  #publisher: Publisher | undefined;
  #announced = new Signal();

  constructor(private readonly bug?: Bug) {}

  accept(transport: WebTransportLike): void {
    const session = new Session(transport, "server", this.bug);
    const publisher = { link: new Subscriber(session), gone: new Signal() };
    serve(session, (name) => this.#find(name));
    session.handlers.PUBLISH_NAMESPACE = ({ requestId }) => {
      session.send("REQUEST_OK", { requestId });
      if (this.#publisher !== publisher) this.#publisher?.gone.resolve();
      this.#publisher = publisher;
      this.#announced.resolve();
    };
    void session.closed.promise.then(() => {
      if (this.#publisher !== publisher) return;
      this.#publisher = undefined;
      if (this.bug !== "relay-stale-announcement") this.#announced = new Signal();
    });
  }

  #find(name: string): Promise<Track | Refusal> {
    const found = this.#tracks.get(name) ?? this.#pull(name);
    this.#tracks.set(name, found);
    return found;
  }

  async #pull(name: string): Promise<Track | Refusal> {
    const announced = await within(
      PUBLISHER_WAIT_MS,
      this.#announced.promise.then(() => true),
    );
    const publisher = this.#publisher;
    if (!announced || (!publisher && this.bug !== "relay-stale-announcement")) {
      this.#tracks.delete(name);
      return "DOES_NOT_EXIST";
    }
    const { link } = publisher as Publisher;
    const track = new Track((start, end) => {
      const objects: MediaObject[] = [];
      return link
        .fetch(rangeOf(name, start, end), (object) => objects.push(object))
        .then(
          (whole) => (whole ? objects : "TIMEOUT"),
          (error: RequestError) => error.code,
        );
    });
    let sink: Sink | undefined = track;
    const subscription = link.subscribe(name, {
      object: (object) => (sink as Sink).object(object),
      subgroupEnd: (last, complete) => sink?.subgroupEnd(last, complete),
    });
    void publisher?.gone.promise.then(() => track.status ?? link.unsubscribe(subscription));
    if (!(await subscription.accepted.promise)) {
      if (this.bug !== "relay-keeps-refusal" || !subscription.refusal) this.#tracks.delete(name);
      // A duplicate is this hop's trouble, and not the viewer's.
      return subscription.refusal === "DOES_NOT_EXIST" ? subscription.refusal : "INTERNAL_ERROR";
    }
    const { largest } = subscription;
    track.largest ??= largest;

    void subscription.done.promise.then(async (status) => {
      if (status === "TRACK_ENDED") {
        if (this.bug === "relay-data-after-done") sink = undefined;
        await link.drain(subscription);
      }
      this.#tracks.delete(name);
      track.end(status);
    });
    void this.#untilIdle(track).then(() => track.status ?? link.unsubscribe(subscription));
    return track;
  }

  async #untilIdle(track: Track): Promise<void> {
    do await sleep(IDLE_CHECK_MS);
    while (track.listeners.size > 0);
  }
}
