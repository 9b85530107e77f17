// A request may be refused, or given up by the peer that is to answer it.

import type { Request } from "../traffic/requests.js";
import { factsOf, type Site, type Sites } from "../traffic/sites.js";
import { other } from "../traffic/unit.js";
import { harmOfEnding, requestIdOf, silencing } from "./ending.js";
import { doing, type Fault, type FaultKind, hexOf, ruleAt } from "./fault.js";

/** The requests that can be refused in place of their acceptance, each with its name in a sentence. */
const NOUNS: Readonly<Record<string, string>> = {
  subscribe: "subscription to",
  fetch: "fetch of",
  publish: "offer of",
  "publish-namespace": "announcement",
};
const ACCEPTANCES: readonly unknown[] = ["subscribe-ok", "fetch-ok", "request-ok"];

/** A retry has a request ID that is not known in advance, so the publisher itself is made to refuse. */
function* askingInVain(site: Site, sites: Sites): Iterable<Fault> {
  const { unit } = site;
  if (unit.event.type !== "ControlMessage") return;
  const { trackName } = factsOf(unit) ?? {};
  const [field] = Object.entries(unit.event.message).find(([, value]) => trackName && value === trackName) ?? [];
  if (field === undefined) return;
  yield {
    name: "missing-track",
    words: `the ${other(unit.from)} does not have ${unit.name}, the first two times that the ${unit.from} asks`,
    target: unit.from,
    harm: harmOfEnding(unit, sites),
    weight: "sweeping",
    endsRequest: "through its peer",
    site,
    write: (name) => ({ rules: [{ ...ruleAt(site, name, { edit: { [field]: "no-such-track" } }), times: 2 }] }),
  };
}

function* inPlaceOfAcceptance(site: Site, request: Request, sites: Sites): Iterable<Fault> {
  const { unit, codec } = site;
  const { role: answers, namespace } = factsOf(request.asked) ?? {};
  const requestId = requestIdOf(site, sites);
  if (!answers || !NOUNS[answers] || requestId === undefined || unit.event.type !== "ControlMessage") return;
  const target = request.asked.from;
  const isSubscription = answers === "subscribe";
  const harm = isSubscription ? harmOfEnding(unit, sites) : "session";
  const common = { target, harm, weight: "sweeping", endsRequest: "itself", site } as const;
  const words = [`the ${target}'s`, NOUNS[answers], unit.name].join(" ").trim();
  const suffix = isSubscription ? "" : `-of-${answers}`;
  const answering =
    (messages: readonly Uint8Array[]): Fault["write"] =>
    (name) => ({
      rules: [ruleAt(site, name, { replace: { hex: messages.map(hexOf).join("") } }), ...silencing(site, sites, name)],
    });

  const refusal = codec.compose({ role: "request-error", answers, requestId, namespace, reason: new Uint8Array() });
  if (refusal) {
    const write = answering([codec.encodeMessage(refusal)]);
    yield {
      ...common,
      isLastWord: true,
      name: `refusal${suffix}`,
      words: `${words} is refused with ${refusal.type}`,
      write,
    };
  }
  if (unit.stream === "request") {
    const reset = { ...common, name: `reset-request${suffix}` };
    const stream = `the stream of ${words}`;
    yield { ...reset, words: `${stream} is reset in place of an answer`, ...doing(site, { reset: { code: 0 } }) };
    if (isSubscription) {
      yield {
        ...reset,
        variant: "after its answer",
        words: `${stream} is stopped just after its answer`,
        // To the publisher, this is a subscriber that leaves at once.
        reachesBoth: true,
        endsRequest: "through its peer",
        ...doing(site, { stopSending: { code: 1 } }),
      };
    }
  }
  const done = codec.compose({ role: "publish-done", requestId, streamCount: 0n, groupAfterLast: 0n });
  if (isSubscription && done && unit.event.raw && codec.traits.requestsEndBy === "message") {
    const write = answering([unit.event.raw, codec.encodeMessage(done)]);
    yield {
      ...common,
      isLastWord: true,
      name: "empty-track",
      words: `${words} is accepted, and ended at once with ${done.type}`,
      write,
    };
  }
}

export const refuse: FaultKind = {
  name: "refuse",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.messages) if (site.unit.role === "subscribe") yield* askingInVain(site, sites);
    for (const site of sites.messages) {
      const request = sites.requestOf(site.unit);
      const acceptance = request?.units.find(({ role }) => ACCEPTANCES.includes(role));
      if (request && acceptance === site.unit) yield* inPlaceOfAcceptance(site, request, sites);
    }
  },
};
