import type { Timer } from "@moqtap/engine";
import { atTime, trackLabel } from "../matching/describe.js";
import { keysMatch } from "../matching/matching.js";
import type { Observation } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { CountingContext } from "./counting.js";
import type { Delivery, Flow, TrackDelivery } from "./delivery.js";
import { doubted, failed, type Judge, type Judgement, opensWindow, passed } from "./judge.js";
import type { Peers } from "./peers.js";

interface Measure {
  readonly ms: number;
  readonly endsAt: number;
  /** It is still growing. */
  readonly open?: boolean;
  /** It may yet prove to be no recovery. */
  readonly tentative?: boolean;
}

type TrackMeasure = Measure & { readonly track: TrackDelivery };

const WORDS = { firstObject: "waited for its first object", longestGap: "had a gap", recovery: "did not recover" };

/** Bounds one figure of delivery, on each track that the expectation admits. */
export class DeliveryBound implements Judge {
  readonly #spec: ExpectationSpec<"delivery">;
  readonly #delivery: Delivery;
  readonly #peers: Peers;
  readonly #wakeAt: CountingContext["wakeAt"];
  #alarm: Timer | undefined;
  /** Of a track that has been forgotten. */
  #failure: Judgement | undefined;

  constructor(spec: ExpectationSpec<"delivery">, delivery: Delivery, { peers, wakeAt }: CountingContext) {
    this.#spec = spec;
    this.#delivery = delivery;
    this.#peers = peers;
    this.#wakeAt = wakeAt;
    delivery.onForget.push((track, now) => {
      this.#failure ??= this.#excess(this.#measures([track], now)[0]);
    });
  }

  /** The peers are asked as the watch ends, whether or not anybody wants a verdict then. */
  observe(seen: Observation): void {
    const { windowMs } = this.#spec;
    if (windowMs === undefined || !opensWindow(undefined, seen)) return;
    this.#alarm ??= this.#wakeAt(windowMs, (now) => this.judge(now));
  }

  judge(now: number): Judgement {
    const { check, steps, windowMs = Number.POSITIVE_INFINITY } = this.#spec;
    const measures = this.#measures(this.#delivery.tracks, now);
    const [worst] = measures;
    const failure = this.#failure ?? this.#excess(worst);
    if (failure) return failure;
    if (!worst) return doubted("no track gave this figure", now >= windowMs);

    const figure = `${Math.round(worst.ms)} ms`;
    if (check.figure === "longestGap") return this.#doubtOfPeers(measures, now) ?? passed(figure, now >= windowMs);
    // A subscription that ended with nothing may have been made again.
    const served = new Set(measures.filter(({ open }) => !open).map(({ track }) => track.name));
    const unfinished = measures.find(({ open, track }) => open && !(track.ended && served.has(track.name)));
    if (unfinished) return doubted(`${trackLabel(unfinished.track.sample)} had no object yet when the run ended`);
    if (check.figure === "recovery")
      return passed(
        figure,
        measures.every(({ tentative }) => !tentative),
      );
    // A track with one object may be a catalog, with the subscriptions to media still to come.
    const isMedia = steps[0]?.track || measures.some(({ track }) => track.objects > 1);
    return passed(figure, Boolean(isMedia));
  }

  /** The proxy goes on writing to a dead peer for a while, so objects that leave show nothing by themselves. */
  #doubtOfPeers(measures: readonly TrackMeasure[], now: number): Judgement | undefined {
    const { windowMs = Number.POSITIVE_INFINITY } = this.#spec;
    const watched = measures.filter(({ track: { ended } }) => !ended || ended.by === "session");
    const doubts = [...new Set(watched.map(({ track }) => track.session.id))].map((id) =>
      now >= windowMs ? this.#peers.survival(id, windowMs) : this.#peers.death(id),
    );
    return doubts.find((doubt) => doubt?.outcome === "fail") ?? doubts.find(Boolean);
  }

  /** The worst first. */
  #measures(tracks: readonly TrackDelivery[], now: number): TrackMeasure[] {
    const [{ from, to, ...keys } = {}] = this.#spec.steps;
    return tracks
      .filter((track) => (from ?? track.from) === track.from && to !== track.from && keysMatch(keys, track.sample))
      .flatMap((track) => {
        const measure = this.#measure(track, from ? track.arrival : track.departure, now);
        return measure ? [{ ...measure, track }] : [];
      })
      .sort((a, b) => b.ms - a.ms);
  }

  #excess(measure: TrackMeasure | undefined): Judgement | undefined {
    const { figure, maxMs } = this.#spec.check;
    if (!measure || measure.ms <= maxMs) return undefined;
    const { ms, endsAt, track } = measure;
    const where = `${trackLabel(track.sample)} from the ${track.from} in session ${track.session.id}`;
    const detail = `${where} ${WORDS[figure]} for ${Math.round(ms)} ms, from ${atTime(endsAt - ms).slice(3)}`;
    return failed(detail, endsAt - ms + maxMs);
  }

  #measure(track: TrackDelivery, flow: Flow, now: number): Measure | undefined {
    const { check, anchor } = this.#spec;
    const rule = anchor?.rule ?? "";
    // A subscriber that has gone has not recovered, unless it was told that the track is over.
    const until = track.ended && (check.figure !== "recovery" || track.ended.by === "publisher") ? track.ended.at : now;
    const waitSince = (start: number): Measure => ({ ms: until - start, endsAt: until, open: true });
    if (check.figure === "longestGap") return flow.longestGap(track.watchedUntil(now));
    if (check.figure === "firstObject") {
      if (track.requestedAt === undefined) return undefined;
      return flow.firstAt === undefined
        ? waitSince(track.requestedAt)
        : { ms: flow.firstAt - track.requestedAt, endsAt: flow.firstAt };
    }
    const { ms, atMs = 0 } = flow.slowest(rule) ?? {};
    const pending = flow.pendingSince(rule);
    if (pending !== undefined && until - pending >= (ms ?? 0)) return waitSince(pending);
    return ms === undefined
      ? undefined
      : { ms, endsAt: atMs + ms, tentative: flow.isTentative(rule) && now < atMs + check.maxMs };
  }
}
