// The relay's end of one session: it answers the client's requests from the recording.

import type { Clock, Connection } from "@moqtap/engine";
import type { MessageFacts } from "@moqtap/wire";
import type { PeerEvent } from "../../events.js";
import type { Exchange } from "../../exchange.js";
import { keyOf } from "../../inputs.js";
import { INTERNAL_ERROR, Peer } from "../../peer.js";
import { NO_SUCH_TRACK, type Refusal, refuse } from "../../refusals.js";
import type { Contents } from "../indexing/contents.js";
import { compareLocations, labelOf } from "../indexing/recorded-track.js";
import { locationOf } from "../indexing/steps.js";
import { Selection, sendFetched } from "./fetching.js";
import { Namespaces } from "./namespaces.js";
import { type Medium, Playhead } from "./playhead.js";
import type { Stage } from "./stage.js";
import { Subscription } from "./subscription.js";
import { FIRST, type Window, windowOf } from "./window.js";

const DUPLICATE = { code: ["DUPLICATE_SUBSCRIPTION"], reason: "the track is subscribed already" };
const NOTHING_IN_RANGE = { code: ["INVALID_RANGE"], reason: "the recording has no object in that range" };
const NOT_JOINABLE = {
  code: ["INVALID_JOINING_REQUEST_ID", "INVALID_JOINING_SUBSCRIBE_ID", "TRACK_DOES_NOT_EXIST"],
  reason: "no such subscription",
};
const TRACKS_NAMED = 8;

export interface ReplayerParts extends Medium {
  readonly contents: Contents;
  readonly clock: Clock;
  note(text: string): void;
}

export class Replayer extends Peer {
  readonly #stage: Stage;
  readonly #playheads = new Map<string | undefined, Playhead>();
  readonly #subscriptions = new Map<bigint, Subscription>();
  /** Those that the track's end has ended. A joining fetch may have crossed that. */
  readonly #latest = new Map<Playhead, readonly [bigint, Subscription]>();
  readonly #namespaces: Namespaces;
  #nextAlias = 1n;

  constructor(connection: Connection, parts: ReplayerParts) {
    const { contents, dialect, clock, note } = parts;
    super(connection, { role: "server", draft: dialect.codec.draft, clock, keep: false });
    this.#stage = { session: this.session, dialect, clock, note, guard: (task) => () => this.#attempt(task) };
    for (const track of contents.tracks) this.#playheads.set(dialect.keyOf(track), new Playhead(track, parts));
    this.#namespaces = new Namespaces(this.#stage, contents.announcements);
  }

  protected override onRequest(request: MessageFacts, exchange: Exchange): void {
    this.#attempt(() => {
      const { role } = request;
      let refusal: Refusal | undefined;
      if (role === "subscribe-namespace") this.#namespaces.subscribe(request, exchange);
      else if (role === "fetch") refusal = this.#fetch(request, exchange);
      else if (role === "subscribe") refusal = this.#subscribe(request, exchange);
      else if (role === "track-status") refusal = this.#describe(request, exchange);
      else super.onRequest(request, exchange);
      if (refusal) refuse(this.session.codec, exchange, request, refusal);
    });
  }

  protected override observe(event: PeerEvent): void {
    if (event.type === "control" && event.facts.role === "unsubscribe-namespace" && event.facts.namespace) {
      this.#namespaces.unsubscribe(event.facts.namespace);
    } else if (event.type === "datagramNotSent" && event.why !== "closed") {
      this.#stage.note(`The connection did not take a recorded datagram (${event.why}).`);
    }
  }

  #attempt(task: () => void): void {
    if (this.session.closeError !== undefined) return;
    try {
      task();
    } catch (error) {
      const cause = (error as Error).message;
      this.#stage.note(`A session was closed, because the replay failed: ${cause}`);
      this.close(INTERNAL_ERROR, `moqtap: the replay failed: ${cause}`);
    }
  }

  #playheadOf({ namespace = [], trackName = new Uint8Array() }: MessageFacts): Playhead | undefined {
    const playhead = this.#playheads.get(keyOf([...namespace, trackName]));
    if (playhead) return playhead;
    const labels = [...this.#playheads.values()].map(({ track }) => track.label);
    const more = labels.length > TRACKS_NAMED ? ` and ${labels.length - TRACKS_NAMED} more` : "";
    const known = labels.slice(0, TRACKS_NAMED).join(", ") + more;
    this.#stage.note(
      `A client asked for ${labelOf({ namespace, trackName })}, and was refused. The recording has ${known}.`,
    );
    return undefined;
  }

  #subscribe(request: MessageFacts, exchange: Exchange): Refusal | undefined {
    const playhead = this.#playheadOf(request);
    if (!playhead) return NO_SUCH_TRACK;
    const isSubscribed = [...this.#subscriptions.values()].some((each) => each.playhead === playhead);
    if (isSubscribed && this.#stage.dialect.hasCode("DUPLICATE_SUBSCRIPTION")) return DUPLICATE;
    const { requestId = 0n, trackAlias = this.#nextAlias++ } = request;
    const forget = (): void => void this.#subscriptions.delete(requestId);
    const subscription = new Subscription(
      this.#stage,
      playhead,
      { ...request, requestId, trackAlias },
      exchange,
      forget,
    );
    this.#subscriptions.set(requestId, subscription);
    this.#latest.set(playhead, [requestId, subscription]);
    return undefined;
  }

  #describe(request: MessageFacts, exchange: Exchange): Refusal | undefined {
    const playhead = this.#playheadOf(request);
    if (!playhead) return NO_SUCH_TRACK;
    const { requestId = 0n, namespace = [], trackName } = request;
    const largest = playhead.largestAt(this.#stage.clock.now());
    const facts = { ...this.#stage.dialect.factsOf(playhead.track), largest };
    const code = [largest ? "IN_PROGRESS" : "NOT_YET_BEGUN"];
    exchange.send({ ...facts, role: "request-ok", answers: "track-status", requestId, namespace, trackName, code });
    exchange.finish();
    return undefined;
  }

  #fetch(request: MessageFacts, exchange: Exchange): Refusal | undefined {
    const { relatedRequestId, range, filter = { start: FIRST } } = request;
    if (relatedRequestId === undefined) {
      const playhead = this.#playheadOf(request);
      if (!playhead) return NO_SUCH_TRACK;
      const largest = playhead.largestAt(this.#stage.clock.now());
      const window = range ?? { ...windowOf(filter, largest), end: playhead.hasStarted ? largest : undefined };
      return this.#sendRange(request, exchange, playhead, window);
    }
    const joined =
      this.#subscriptions.get(relatedRequestId) ??
      [...this.#latest.values()].find(([id, each]) => id === relatedRequestId && !each.wasCancelled)?.[1];
    if (!joined) return NOT_JOINABLE;
    const { playhead, joinedAt } = joined;
    if (!joinedAt) return NOTHING_IN_RANGE;
    return this.#sendRange(request, exchange, playhead, { ...windowOf(filter, joinedAt), end: joinedAt });
  }

  /** A range that is named outright gets all that the recording has of it, played yet or not. */
  #sendRange(request: MessageFacts, exchange: Exchange, playhead: Playhead, window: Window): Refusal | undefined {
    const { requestId = 0n, groupOrder = "ascending" } = request;
    const { session, dialect, clock } = this.#stage;
    const selection = new Selection(playhead, window, clock.now());
    const end = selection.last;
    if (!end || (dialect.byPosition && !countsUpFrom(window, selection))) return NOTHING_IN_RANGE;
    const largest = new Selection(playhead, { start: end }, clock.now()).last ?? end;
    const { trackProperties } = dialect.factsOf(playhead.track);
    const isLargest = compareLocations(largest, end) === 0;
    exchange.send({
      role: "fetch-ok",
      requestId,
      groupOrder,
      end,
      largest: isLargest ? end : undefined,
      trackProperties,
    });

    const send = session.codec.traits.fetchAnsweredOn === "request-stream" ? exchange.stream?.send : undefined;
    const stream = sendFetched(this.#stage, selection, {
      requestId,
      groupOrder,
      send,
      onOver: () => exchange.finish(),
    });
    if (stream.isOver) return undefined;
    exchange.onAbort = (): void => stream.reset(session.cancelCode);
    exchange.onMessage = ({ role, requestId = 0n }): void => {
      if (role === "fetch-cancel") stream.reset(session.cancelCode);
      if (role === "request-update") exchange.send({ role: "request-ok", answers: role, requestId, namespace: [] });
    };
    return undefined;
  }
}

function countsUpFrom({ start }: Window, selection: Selection): boolean {
  let next = start.object;
  for (const step of selection.inOrder("ascending")) if (locationOf(step).object !== next++) return false;
  return true;
}
