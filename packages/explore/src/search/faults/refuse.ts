// A request may be refused, and a track may end at any time.

import type { Site, Sites } from "../traffic/sites.js";
import { other, requestOf } from "../traffic/trace.js";
import { doing, type Fault, type FaultKind, type Harm, hexOf, type Parts, ruleAt } from "./fault.js";

/** Longer than a run goes on. */
const NEVER = "30s";

/** A peer can do without a track, unless that is its main one or leads it to others. */
function harmOfEnding({ unit }: Site, sites: Sites): Harm {
  const flow = sites.flows.find(
    ({ name, streams }) => name === unit.name && streams[0]?.objects[0]?.unit.session === unit.session,
  );
  return flow && !flow.isMain && flow.streams.every(({ isDispensable }) => isDispensable) ? "track" : "session";
}

/** Answers with `messages`, and keeps back all that the publisher goes on to send. */
function answering(site: Site, messages: readonly Uint8Array[]): Fault["write"] {
  const { role: _, ...match } = site.match;
  return (name): Parts => ({
    rules: [
      ruleAt(site, name, { replace: { hex: messages.map(hexOf).join("") } }),
      { name: `${name}-no-data`, on: "stream-header", match, optional: true, do: { openAfter: NEVER } },
      { name: `${name}-no-end`, on: "control", match: { ...match, role: "publish-done" }, optional: true, do: "drop" },
    ],
  });
}

/** A retry has a request ID that is not known in advance, so the publisher itself is made to refuse. */
function* askingInVain(site: Site, sites: Sites): Iterable<Fault> {
  const { unit, codec } = site;
  if (unit.event.type !== "ControlMessage") return;
  const { trackName } = codec.describe(unit.event.message);
  const [field] = Object.entries(unit.event.message).find(([, value]) => trackName && value === trackName) ?? [];
  if (field === undefined) return;
  yield {
    name: "missing-track",
    words: `the ${other(unit.from)} does not have ${unit.name}, the first two times that the ${unit.from} asks`,
    target: unit.from,
    harm: harmOfEnding(site, sites),
    weight: "sweeping",
    site,
    write: (name) => ({ rules: [{ ...ruleAt(site, name, { edit: { [field]: "no-such-track" } }), times: 2 }] }),
  };
}

export const refuse: FaultKind = {
  name: "refuse",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.messages) if (site.unit.role === "subscribe") yield* askingInVain(site, sites);
    for (const site of sites.messages.filter(({ unit }) => unit.role === "subscribe-ok")) {
      const { unit, codec } = site;
      const asked = sites.sample.units.find(
        (each) => each.session === unit.session && requestOf(each) === requestOf(unit),
      );
      if (asked?.event.type !== "ControlMessage" || unit.event.type !== "ControlMessage") continue;
      const { requestId = 0n } = codec.describe(asked.event.message);
      const common = { target: other(unit.from), harm: harmOfEnding(site, sites), weight: "sweeping", site } as const;
      const refusal = codec.compose({
        role: "request-error",
        answers: "subscribe",
        requestId,
        reason: new Uint8Array(),
      });
      const done = codec.compose({ role: "publish-done", requestId, streamCount: 0n, groupAfterLast: 0n });
      const words = `the ${common.target}'s subscription to ${unit.name}`;
      if (refusal) {
        const write = answering(site, [codec.encodeMessage(refusal)]);
        yield { ...common, name: "refusal", words: `${words} is refused with ${refusal.type}`, write };
      }
      if (unit.stream === "request") {
        const { write } = doing(site, { reset: { code: 0 } });
        yield {
          ...common,
          name: "reset-request",
          words: `the stream of ${words} is reset in place of an answer`,
          write,
        };
      }
      if (done && unit.event.raw && codec.traits.requestsEndBy === "message") {
        const write = answering(site, [unit.event.raw, codec.encodeMessage(done)]);
        yield {
          ...common,
          name: "empty-track",
          words: `${words} is accepted, and ended at once with ${done.type}`,
          write,
        };
      }
    }
  },
};
