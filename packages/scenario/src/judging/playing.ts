// "Keeps playing": some time after a fault a peer still takes new media, still answers, and reports it if it reports.

import type { Side } from "@moqtap/engine";
import { atTime, describeUnit, trackLabel } from "../matching/describe.js";
import { isRedialOf, keysMatch, sessionMatches } from "../matching/matching.js";
import { type Observation, type SessionFacts, trackKey } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { ClientReports, Received, ReportListener } from "./client-reports.js";
import type { CountingContext } from "./counting.js";
import type { Delivery } from "./delivery.js";
import { doubted, type Judge, type Judgement, neverOpened, opensWindow, passed } from "./judge.js";

/** On a track that is new since the fault, such as another rendition. A catalog that is fetched again has fewer. */
const OBJECTS_OF_A_NEW_TRACK = 3;

interface Context extends CountingContext {
  readonly delivery: Delivery;
  readonly reports: ClientReports;
  holds(unit: Observation): boolean;
}

interface Window {
  readonly cause: Observation;
  readonly opensAt: number;
  readonly closesAt: number;
  /** The track that had carried the most by the time of the fault, and the others that had carried anything. */
  readonly main: string | undefined;
  readonly others: ReadonlySet<string>;
}

export class KeepsPlaying implements Judge, ReportListener {
  readonly #spec: ExpectationSpec<"playing">;
  readonly #context: Context;
  #sender: Side = "relay";
  #window: Window | undefined;
  /** The first object that it took in the window, and the first after that to start a group. */
  #took: Observation | undefined;
  #newGroup: Observation | undefined;
  #reported = false;
  #takenOnNewTracks = 0;
  #offered = 0;
  #firstOffered: Observation | undefined;
  /** The fault was in a session whose media all goes the other way, so any session may show that it goes on. */
  #anySession = false;
  #withheld = 0;
  #result: Judgement | undefined;

  constructor(spec: ExpectationSpec<"playing">, context: Context) {
    this.#spec = spec;
    this.#context = context;
  }

  get #receiver(): Side {
    return this.#sender === "client" ? "relay" : "client";
  }

  observe(seen: Observation): void {
    const window = this.#window;
    if (!window) {
      if (opensWindow(this.#spec.anchor, seen)) this.#open(seen);
      return;
    }
    const { site, signal, time, departed } = seen;
    if (this.#result || signal || (site !== "object" && site !== "datagram") || time < window.opensAt) return;
    if (seen.from !== this.#sender || seen.stream === "fetch" || time > window.closesAt || !this.#admits(window, seen))
      return;
    if (!departed) {
      this.#offered++;
      this.#firstOffered ??= seen;
    } else if (this.#context.delivery.untoldAliases.covers(seen)) this.#withheld++;
    else if (this.#took) this.#newGroup ??= this.#startsNewGroup(this.#took, seen) ? seen : undefined;
    else if (this.#isKnownTrack(window, seen) || ++this.#takenOnNewTracks >= OBJECTS_OF_A_NEW_TRACK) {
      this.#took = seen;
      this.#context.peers.survival(seen.session.id, time);
    }
  }

  /** The scenario's own faults kept `unit` from leaving. */
  withheld(unit: Observation): void {
    if (this.#window && unit.time >= this.#window.opensAt && this.#admits(this.#window, unit)) this.#withheld++;
  }

  received({ track, group }: Received): void {
    const took = this.#took;
    if (took?.group !== undefined && track === took.track?.name && group >= took.group) this.#reported = true;
  }

  judge(now: number): Judgement {
    const window = this.#window;
    if (this.#result || !window) return this.#result ?? neverOpened(this.#spec.anchor);
    const judgement = this.#took ? this.#judgeTaking(this.#took, window, now) : this.#judgeLack(window, now);
    // A report may still come, as from a client that writes them all as it exits.
    if (judgement.decided && !this.#took) this.#result = judgement;
    return judgement;
  }

  #open(cause: Observation): void {
    const { side, graceMs, withinMs } = this.#spec.check;
    const [{ track, namespace } = {}] = this.#spec.steps;
    if (side === "relay" || (side === "receiver" && cause.from === "client")) this.#sender = "client";
    const { delivery, wakeAt } = this.#context;
    const isFrom = (own: boolean, sender: boolean): boolean =>
      delivery.tracks.some(
        (each) => (each.session === cause.session) === own && (each.from === this.#sender) === sender,
      );
    this.#anySession = isFrom(true, false) && !isFrom(true, true) && isFrom(false, true);
    const playing = delivery.tracks.filter(
      (each) => each.from === this.#sender && each.objects > 0 && this.#isOwn(cause, each.session),
    );
    const main = playing.find(
      ({ sample, objects }) => objects > 1 && keysMatch({ track, namespace, mainTrack: true }, sample),
    );
    const opensAt = cause.time + graceMs;
    const others = new Set(playing.map(({ sample }) => trackKey(sample)));
    this.#window = {
      cause,
      opensAt,
      closesAt: opensAt + withinMs,
      main: main && trackKey(main.sample),
      others: main ? others : new Set(),
    };
    wakeAt(opensAt + withinMs, (now) => this.judge(now));
  }

  /** A session that is named; else the one of the fault and its redials, if it could have this media; else any. */
  #isOwn(cause: Observation, session: SessionFacts): boolean {
    const [{ session: named } = {}] = this.#spec.steps;
    if (named || this.#anySession || !this.#spec.anchor) return sessionMatches(named, session);
    return session === cause.session || isRedialOf(session, cause);
  }

  /** Whether any of the tracks that it names will do, and not only the main one among them. */
  #namesTrack(): boolean {
    const [{ track, namespace, mainTrack } = {}] = this.#spec.steps;
    return Boolean(track ?? namespace) && !mainTrack;
  }

  #admits(window: Window, seen: Observation): boolean {
    const [{ track, namespace } = {}] = this.#spec.steps;
    if (!this.#isOwn(window.cause, seen.session) || !keysMatch({ track, namespace }, seen)) return false;
    if (this.#namesTrack()) return true;
    const key = trackKey(seen);
    return key === window.main || !window.others.has(key);
  }

  #isKnownTrack(window: Window, seen: Observation): boolean {
    return this.#namesTrack() || trackKey(seen) === window.main;
  }

  #startsNewGroup(took: Observation, seen: Observation): boolean {
    return seen.session === took.session && seen.trackId === took.trackId && (seen.group ?? 0n) > (took.group ?? 0n);
  }

  #judgeTaking(took: Observation, window: Window, now: number): Judgement {
    const { peers, reports } = this.#context;
    const { withinMs } = this.#spec.check;
    const side = this.#receiver;
    const doubt = peers.survival(took.session.id, took.time);
    if (doubt) return doubt;
    const pass = passed(`it took ${describeUnit(took)} ${atTime(took.time)}`);
    if (this.#reported || side !== "client" || !reports.covers(took.track?.name ?? "")) return pass;

    // The rest of a group that a fault broke may be of no use, so a report is owed only for a new one.
    const owed = this.#newGroup;
    if (now < (owed ? owed.time + withinMs : window.closesAt))
      return doubted("the client has not yet reported new media");
    if (!owed) return pass;
    const what = `was sent ${describeUnit(owed)} ${atTime(owed.time)}, and reported nothing of that group or a later one`;
    return peers.blame(side, what, owed.time + withinMs);
  }

  #judgeLack(window: Window, now: number): Judgement {
    const { cause, opensAt, closesAt } = window;
    const { peers, delivery } = this.#context;
    const side = this.#receiver;
    if (now < closesAt) return doubted(`the run ended before the ${side} took new media`);
    const period = `from ${atTime(opensAt).slice(3)} to ${atTime(closesAt).slice(3)}`;
    const blame = (culprit: Side, what: string): Judgement => peers.blame(culprit, what, closesAt);
    const isHeld = this.#firstOffered && this.#context.holds(this.#firstOffered);
    if (this.#withheld > 0 || isHeld) return doubted(`the scenario's own faults held back the media ${period}`, true);
    if (this.#offered > 0) return blame(side, `took none of the ${this.#offered} objects that came for it ${period}`);

    const admitted = delivery.tracks.filter((each) => each.from === this.#sender && this.#admits(window, each.sample));
    // A track that had one object and no more is a catalog.
    const last =
      admitted.findLast((each) => this.#isKnownTrack(window, each.sample)) ??
      admitted.findLast(({ objects }) => objects !== 1);
    const session = last?.session ?? cause.session;
    const end = peers.endOf(session.id);
    if (last?.ended?.by === "publisher")
      return doubted(`${trackLabel(last.sample)} ended ${atTime(last.ended.at)}`, true);
    if (last?.ended?.by === "subscriber") {
      return blame(
        side,
        `unsubscribed from ${trackLabel(last.sample)} ${atTime(last.ended.at)}, and took no new media ${period}`,
      );
    }
    if (end?.by === "proxy")
      return blame("client", `did not come back for media ${period}, after the proxy ${end.what}`);
    if (end) return blame(end.by, `${end.what}, and no new media followed ${period}`);
    if (!last) return blame(side, `had no subscription, and took no new media ${period}`);

    // Media stops coming for a receiver that has died, too.
    return (
      peers.survival(session.id, closesAt) ??
      blame(this.#sender, `sent nothing on ${trackLabel(last.sample)} ${period}, though subscribed`)
    );
  }
}
