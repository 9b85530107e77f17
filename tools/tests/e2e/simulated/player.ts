// A small live player. It is sound unless a test gives it a bug.

import { Subscriber } from "@moqtap/peers";
import { AUDIO, CATALOG, every, NAMESPACE, VIDEO } from "./media.js";

/** A longer wait between two frames is a freeze. */
const FREEZE_MS = 250;
const REDIAL_MS = 1000;

export interface PlayerSettings {
  /** What it says of itself. Default: what it receives, and each freeze while it lasts and when it ends. */
  reports?: ("received" | "freezes" | "ended freezes")[];
  /** How often it dials again after losing a session. Default: always. */
  redials?: number;
  /** What it does on GOAWAY. Default "move". */
  onGoaway?: "move" | "stay" | "unsubscribe";
  /** It gives up a session that has brought nothing for this long. Default 4 s. */
  patienceMs?: number;
  /** Tracks that it also asks for, and that do not exist. */
  alsoWants?: string[];
  /** Default: the catalog, and then what that lists. */
  tracks?: string[];
  startsAfterMs?: number;
  /** Sees each event first. If it returns "ignore", the player never learns of the event. */
  bug?: (event, player: Player) => unknown;
}

export class Player {
  subscriber: Subscriber;
  /** The video groups in the order in which their streams began. */
  readonly groups: bigint[] = [];
  /** Whether its application has stopped taking objects. Its connection lives on. */
  stuck = false;
  #gone = false;
  #subscriptions = [];
  #tracks = new Map();
  #early = [];
  #redials: number;
  #heardAt: number | undefined;
  #painted: { groupId: bigint; objectId: bigint; at: number } | undefined;

  constructor(
    private readonly world,
    private readonly settings: PlayerSettings,
  ) {
    const { clock } = world;
    this.#redials = settings.redials ?? Number.POSITIVE_INFINITY;
    clock.at(clock.now() + (settings.startsAfterMs ?? 0), () => void this.#dial());
    every(clock, FREEZE_MS, () => this.#watch());
  }

  /** The track whose data has this alias, once SUBSCRIBE_OK has said. */
  trackOf(alias) {
    return this.#tracks.get(alias);
  }

  /** Ends its session with an error, and does not come back. */
  giveUp() {
    this.#redials = 0;
    this.subscriber.close(3, "giving up");
  }

  /** Its process is gone. */
  die() {
    this.#gone = true;
  }

  async #dial() {
    if (this.#gone) return;
    const { clock, draft } = this.world;
    const connection = await this.world.dial("player");
    const onEvent = (event) => this.subscriber === subscriber && this.#take(event);
    const subscriber = new Subscriber(connection, { role: "client", draft, clock, onEvent, keep: false });
    this.subscriber = subscriber;
    this.#heardAt = clock.now();
    this.#tracks.clear();
    this.#subscriptions = [];
    for (const name of this.settings.tracks ?? [CATALOG]) this.#subscribe(name);
  }

  #subscribe(name) {
    const subscription = this.subscriber.subscribe(NAMESPACE, name);
    this.#subscriptions.push(subscription);
    const accepted = ({ trackAlias }) => {
      this.#tracks.set(trackAlias, name);
      for (const object of this.#early.splice(0)) this.#takeObject(object);
    };
    subscription.accepted.then(accepted, () => {});
  }

  #take(event) {
    if (this.#gone || this.settings.bug?.(event, this) === "ignore") return;
    if (event.type === "header" && this.trackOf(event.header.trackAlias) === VIDEO) {
      this.groups.push(event.header.groupId);
    } else if (event.type === "object" && !this.stuck) {
      this.#takeObject(event);
    } else if (event.type === "closed" && this.#redials-- > 0) {
      this.#heardAt = undefined;
      this.world.clock.at(event.time + REDIAL_MS, () => void this.#dial());
    } else if (event.facts?.role === "goaway") {
      const { onGoaway = "move" } = this.settings;
      if (onGoaway === "move") this.subscriber.close();
      if (onGoaway === "unsubscribe") for (const each of this.#subscriptions) each.unsubscribe();
    }
  }

  #takeObject(object) {
    const track = this.trackOf(object.trackAlias);
    if (track === undefined) return void this.#early.push(object);
    this.#heardAt = object.time;
    this.#say("received", { received: { track, group: Number(object.groupId), object: Number(object.objectId) } });
    if (track === VIDEO) this.#paint(object);
    if (track === CATALOG) for (const name of [VIDEO, AUDIO, ...(this.settings.alsoWants ?? [])]) this.#subscribe(name);
  }

  /** It can show a newer group's keyframe, or the frame that follows the last. */
  #paint({ groupId, objectId }) {
    const last = this.#painted;
    const follows = groupId === last?.groupId && objectId === last.objectId + 1n;
    if (!follows && !(objectId === 0n && groupId > (last?.groupId ?? -1n))) return;
    this.#sayFreeze("ended freezes");
    this.#painted = { groupId, objectId, at: this.world.clock.now() };
  }

  #watch() {
    if (this.#gone) return;
    this.#sayFreeze("freezes");
    const { patienceMs = 4000 } = this.settings;
    if (this.stuck || this.#heardAt === undefined || this.world.clock.now() - this.#heardAt < patienceMs) return;
    this.#heardAt = undefined;
    this.subscriber.close();
  }

  #sayFreeze(kind) {
    const value = this.#painted ? this.world.clock.now() - this.#painted.at : 0;
    if (value > FREEZE_MS) this.#say(kind, { metric: "freezeMs", value });
  }

  #say(kind, report) {
    if (this.settings.reports?.includes(kind) ?? true) this.world.report(report);
  }
}
