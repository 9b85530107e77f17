import { atTime, trackLabel } from "../matching/describe.js";
import { keysMatch } from "../matching/matching.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { Delivery, Flow, TrackDelivery } from "./delivery.js";
import { doubted, failed, type Judge, type Judgement, passed } from "./judge.js";

interface Measure {
  readonly ms: number;
  readonly endsAt: number;
  /** It is still growing. */
  readonly open?: boolean;
}

const WORDS = { firstObject: "waited for its first object", longestGap: "had a gap", recovery: "did not recover" };

/** Bounds one figure of delivery, on each track that the expectation admits. */
export class DeliveryBound implements Judge {
  readonly #spec: ExpectationSpec<"delivery">;
  readonly #delivery: Delivery;

  constructor(spec: ExpectationSpec<"delivery">, delivery: Delivery) {
    this.#spec = spec;
    this.#delivery = delivery;
  }

  judge(now: number): Judgement {
    const { check, steps, windowMs } = this.#spec;
    const [{ from, to, ...keys } = {}] = steps;
    const measures = this.#delivery.tracks
      .filter((track) => (from ?? track.from) === track.from && to !== track.from && keysMatch(keys, track.sample))
      .flatMap((track) => {
        const measure = this.#measure(track, from ? track.arrival : track.departure, now);
        return measure ? [{ ...measure, track }] : [];
      });
    const [worst] = measures.sort((a, b) => b.ms - a.ms);
    if (!worst) return doubted("no track gave this figure");

    const { ms, endsAt, track } = worst;
    if (ms > check.maxMs) {
      const where = `${trackLabel(track.sample)} from the ${track.from} in session ${track.session.id}`;
      const detail = `${where} ${WORDS[check.figure]} for ${Math.round(ms)} ms, from ${atTime(endsAt - ms).slice(3)}`;
      return failed(detail, endsAt - ms + check.maxMs);
    }
    const unfinished = measures.find(({ open }) => open);
    if (unfinished) return doubted(`${trackLabel(unfinished.track.sample)} had no object yet when the run ended`);
    return passed(
      `${Math.round(ms)} ms`,
      check.figure !== "longestGap" || now >= (windowMs ?? Number.POSITIVE_INFINITY),
    );
  }

  #measure(track: TrackDelivery, flow: Flow, now: number): Measure | undefined {
    const { check, anchor } = this.#spec;
    const rule = anchor?.rule ?? "";
    // A subscriber that is cut off is still waiting. One that leaves, or is told that the track is over, is not.
    const until = track.ended && (check.figure !== "recovery" || track.ended.by === "publisher") ? track.ended.at : now;
    const waitSince = (start: number): Measure => ({ ms: until - start, endsAt: until, open: true });
    if (check.figure === "longestGap") return flow.longestGap(track.watchedUntil(now));
    if (check.figure === "firstObject") {
      if (track.requestedAt === undefined) return undefined;
      return flow.firstAt === undefined
        ? waitSince(track.requestedAt)
        : { ms: flow.firstAt - track.requestedAt, endsAt: flow.firstAt };
    }
    const { ms, atMs = 0 } = flow.slowest.get(rule) ?? {};
    const pending = flow.pendingSince(rule);
    if (pending !== undefined && until - pending >= (ms ?? 0)) return waitSince(pending);
    return ms === undefined ? undefined : { ms, endsAt: atMs + ms };
  }
}
