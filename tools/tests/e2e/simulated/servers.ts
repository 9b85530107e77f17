// A small publisher and a small relay. Each is sound unless a test gives it a bug.

import { Publisher, Subscriber } from "@moqtap/peers";
import { Broadcast, film, NAMESPACE, type Sender, serve, TRACKS } from "./media.js";

export interface SourceSettings {
  /** The cached groups that a new subscriber gets, by age. Default: the newest. */
  backlog?: number[];
  /** Sees each event first, with "blocked" for a stream that must wait for credit. "ignore" hides the event. */
  bug?: (event, source: Source) => unknown;
}

/** What a publisher and a relay share: they serve a broadcast. */
class Source {
  readonly broadcast = new Broadcast();
  readonly senders: Sender[] = [];

  constructor(
    readonly world,
    protected readonly settings: SourceSettings,
  ) {}

  protected serveOn(connection, role, onEvent = (_event) => {}) {
    const { clock, draft } = this.world;
    const listen = connection.listen.bind(connection);
    const take = (event) => this.settings.bug?.(event, this) === "ignore" || onEvent(event);
    connection.listen = (listener) => listen({ ...listener, streamsBlocked: () => take({ type: "blocked" }) });
    const publisher = new Publisher(connection, { role, draft, clock, keep: false, onEvent: take });
    serve(publisher, draft, (sender) => {
      this.senders.push(sender);
      // Only a fault makes the data overtake SUBSCRIBE_OK.
      clock.at(clock.now() + 1, () => this.broadcast.join(sender, this.settings.backlog ?? [0]));
    });
    return publisher;
  }
}

export interface PublisherSettings extends SourceSettings {
  /** Whether it sends PUBLISH_NAMESPACE. Default true. */
  announces?: boolean;
}

/** A client that publishes. */
export class LivePublisher extends Source {
  constructor(world, settings: PublisherSettings) {
    super(world, settings);
    film(world.clock, this.broadcast, world.media);
    void world.dial("publisher").then((connection) => {
      const publisher = this.serveOn(connection, "client");
      if (settings.announces ?? true) publisher.publishNamespace(NAMESPACE).catch(() => {});
    });
  }
}

export interface RelaySettings extends SourceSettings {
  /** How long it stays subscribed after the last viewer has left. Default 1 s. */
  lingerMs?: number;
}

/** It passes on what its publisher sends. With none, it has a broadcast of its own. */
export class Relay extends Source {
  #upstream = [];

  constructor(
    world,
    protected override readonly settings: RelaySettings,
    hasPublisher,
  ) {
    super(world, settings);
    if (!hasPublisher) film(world.clock, this.broadcast, world.media);
  }

  acceptViewer(connection) {
    const { clock } = this.world;
    this.serveOn(connection, "server", (event) => {
      if (event.type === "closed") clock.at(event.time + (this.settings.lingerMs ?? 1000), () => this.#letGo());
    });
  }

  acceptPublisher(connection) {
    const { clock, draft } = this.world;
    const [tracks, early] = [new Map(), []];
    const take = (event) => {
      if (this.settings.bug?.(event, this) === "ignore" || event.type !== "object") return;
      if (tracks.has(event.trackAlias)) this.broadcast.add(tracks.get(event.trackAlias), event);
      else early.push(event);
    };
    const subscriber = new Subscriber(connection, { role: "server", draft, clock, keep: false, onEvent: take });
    this.#upstream = TRACKS.map((name) => {
      const subscription = subscriber.subscribe(NAMESPACE, name);
      const accepted = ({ trackAlias }) => {
        tracks.set(trackAlias, name);
        for (const object of early.splice(0)) take(object);
      };
      subscription.accepted.then(accepted, () => {});
      return subscription;
    });
  }

  #letGo() {
    if (!this.broadcast.watched) for (const each of this.#upstream.splice(0)) each.unsubscribe();
  }
}
