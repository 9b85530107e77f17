// A relay that has lost its subscription to a publisher, and what it then does for its viewers.

import { ms } from "../faults/fault.js";
import type { TrackNorm } from "../traffic/norm.js";
import { isSubscription, type Request } from "../traffic/requests.js";
import type { Unit } from "../traffic/unit.js";
import type { Evidence, Oracle, Strike, Symptom } from "./evidence.js";
import { PATIENCE_MS, REACTION_MS } from "./renewal.js";

/** The relay's subscription that a fault ended. */
interface Loss {
  readonly strike: Strike;
  readonly track: TrackNorm;
  readonly lost: Request;
  readonly viewers: readonly Request[];
  /** When the relay next had a subscription to the track. */
  readonly renewedAt: number;
}

function* lossesOf({ norm, strikes, requests }: Evidence): Iterable<Loss> {
  const strike = strikes.find(({ fault }) => fault.harm !== "none" && (fault.invitesRedial || fault.endsRequest));
  for (const track of strike ? norm.tracks.filter(({ from }) => from === "relay") : []) {
    const upstream = requests.filter((each) => isSubscription(each, "relay", track.name));
    const lost = upstream.find(
      ({ asked, endedAt, endedBy }) =>
        asked.session.id === strike?.session &&
        endedBy !== "relay" &&
        endedAt >= strike.time &&
        endedAt < strike.time + REACTION_MS,
    );
    if (!strike || !lost) continue;
    const renewedAt = upstream.find(({ endedAt }) => endedAt > lost.endedAt)?.asked.time ?? Number.POSITIVE_INFINITY;
    yield {
      strike,
      track,
      lost,
      renewedAt,
      viewers: requests.filter((each) => isSubscription(each, "client", track.name)),
    };
  }
}

/** When a publisher stood ready to be asked again, and for how long. */
function offerOf({ requests }: Evidence, { lost }: Loss): { from: number; to: number } | undefined {
  const namespace = lost.asked.track?.namespace ?? [];
  for (const { asked, units, endedAt } of requests) {
    const isOffer = asked.role === "publish-namespace" && asked.from === "client" && endedAt > lost.endedAt;
    const acceptedAt = units.find(({ role }) => role === "request-ok")?.time;
    if (isOffer && acceptedAt !== undefined && asked.track?.namespace.every((part, at) => part === namespace[at]))
      return { from: Math.max(acceptedAt, lost.endedAt), to: endedAt };
  }
  return undefined;
}

function symptomOf({ strike, track }: Loss, words: string, role: readonly string[], until: number): Symptom {
  const name = `the relay asks for ${track.name} again${role.length > 1 ? ", or tells its viewers" : ""}`;
  const expect = [{ name, from: "relay", role, ...track.match, within: ms(until - strike.time) }];
  return { kind: "loss", peer: "relay", detail: name, words, expect, expectsAfter: strike.fault };
}

/** It may keep viewers waiting for a publisher that has gone, but not once that is back, or has given its answer. */
export const leftWaiting: Oracle = (evidence) => {
  for (const loss of lossesOf(evidence)) {
    const { track, lost, viewers, renewedAt } = loss;
    const wasAnswered = lost.endedBy !== undefined;
    const offer = wasAnswered ? { from: lost.endedAt, to: Number.POSITIVE_INFINITY } : offerOf(evidence, loss);
    const until = (offer?.from ?? 0) + PATIENCE_MS;
    if (!offer || Math.min(offer.to, renewedAt, evidence.trace.endedAt) <= until) continue;
    const viewer = viewers.find(({ asked, endedAt }) => asked.time < lost.endedAt && endedAt > until);
    if (!viewer) continue;
    const words = `the relay neither asks for ${track.name} again, nor tells its viewer in session ${viewer.asked.session.id}`;
    return symptomOf(loss, words, ["subscribe", "publish-done", "request-error", "unsubscribe"], until);
  }
  return undefined;
};

const forbidsRetry = ({ event }: Unit): boolean =>
  event.type === "ControlMessage" && event.message.retryInterval === 0n;

/** A track that was not there may come, and a reset or a lost session says nothing of the track at all. */
export const neverAsksAgain: Oracle = (evidence) => {
  for (const loss of lossesOf(evidence)) {
    const { strike, track, lost, viewers, renewedAt } = loss;
    const offer = offerOf(evidence, loss);
    if (!offer || strike.fault.isLastWord || lost.units.some(forbidsRetry)) continue;
    const viewer = viewers.find(({ asked }) => asked.time > offer.from + PATIENCE_MS);
    const until = (viewer?.asked.time ?? 0) + REACTION_MS;
    if (!viewer || Math.min(offer.to, renewedAt, evidence.trace.endedAt) <= until) continue;
    const words = `the relay does not ask for ${track.name} again, though a viewer still wants it ${PATIENCE_MS / 1000} s later`;
    return symptomOf(loss, words, ["subscribe"], until);
  }
  return undefined;
};
