// Either peer may end a subscription at any time.

import type { Request } from "../traffic/requests.js";
import { factsOf, type Site, type Sites, type Stream } from "../traffic/sites.js";
import { harmOfEnding, numbersOf, requestIdOf, silencing } from "./ending.js";
import { cueAt, type Fault, type FaultKind } from "./fault.js";

/** What PUBLISH_DONE says where its sender cannot count the streams. */
const UNCOUNTED = 2n ** 62n - 1n;
/** More than any message has. */
const WHOLE_MESSAGE = "100kB";

/** A subscription that is playing, on a draft that ends one by a message on the control stream. */
interface Playing {
  readonly request: Request;
  readonly requestId: bigint;
  readonly asked: Site;
  readonly answer: Site;
  /** From the middle of the track. */
  readonly stream: Stream;
}

function* byPublisher({ request, requestId, answer, stream }: Playing, sites: Sites): Iterable<Fault> {
  const site = stream.header ?? stream.objects[0];
  if (!site) return;
  const key = ["liveIndex", "group"].find((each) => each in site.match) ?? "groupIndex";
  const isEarlier = ({ site: on, event }: Request["asked"]): boolean =>
    on === "stream-header" && event.seq < site.unit.event.seq;
  const streamCount = key === "liveIndex" ? UNCOUNTED : BigInt(request.units.filter(isEarlier).length);
  const to = request.asked.from;
  const endings = [
    { name: "track-end", code: undefined, how: "as the track's end" },
    { name: "cut-subscription", code: ["TOO_FAR_BEHIND", "INTERNAL_ERROR"], how: "with an error" },
  ];
  for (const { name, code, how } of endings) {
    const done = site.codec.compose({ role: "publish-done", requestId, streamCount, code });
    if (!done) continue;
    yield {
      name,
      words: `the ${to} gets ${done.type} ${how}, in place of ${stream.words}`,
      target: to,
      harm: harmOfEnding(answer.unit, sites),
      weight: "sweeping",
      endsRequest: "itself",
      isLastWord: code === undefined,
      site,
      write(own) {
        const rules = silencing(answer, sites, own, { [key]: `${site.match[key]}..` });
        const when = { rule: rules[0]?.name, phase: "arrived" };
        return {
          rules: [{ name: own, when, do: { inject: { to, message: done.type, fields: numbersOf(done) } } }, ...rules],
        };
      },
    };
  }
}

function* bySubscriber({ requestId, asked, answer, stream }: Playing, sites: Sites): Iterable<Fault> {
  const message = asked.codec.compose({ role: "unsubscribe", requestId });
  const to = answer.unit.from;
  for (const site of [stream.objects[0], asked]) {
    if (!site || !message) continue;
    yield {
      name: "unsubscribe",
      variant: site === asked ? "before the answer" : undefined,
      words: `the ${to} gets ${message.type} for ${answer.unit.name} just after ${site.words}`,
      target: to,
      harm: harmOfEnding(answer.unit, sites),
      weight: "sweeping",
      site,
      write(name) {
        const { mark, moment } = cueAt(site, name, 0);
        const inject = { to, message: message.type, fields: numbersOf(message) };
        return { marks: [mark], rules: [{ name, when: moment, do: { inject } }] };
      },
    };
  }
}

/** Only the drafts that have a rule for an early FIN say that a subscriber's FIN cancels nothing. */
function* halfClosed(asked: Site, { units }: Request, target: Fault["target"]): Iterable<Fault> {
  const saysMore = units.some((unit) => unit !== asked.unit && unit.from !== target && factsOf(unit));
  if (saysMore || !asked.codec.rules["request-fin-early"]) return;
  yield {
    name: "half-close",
    words: `the ${asked.unit.from} ends its side of the stream with ${asked.words}, which cancels nothing`,
    target,
    harm: "none",
    site: asked,
    // A peer that does so does it for a second request too.
    write: (name) => ({
      rules: [{ name, on: "control", match: asked.match, do: { finish: { bytes: WHOLE_MESSAGE } } }],
    }),
  };
}

export const end: FaultKind = {
  name: "end",
  isLawful: true,
  *derive(sites) {
    for (const answer of sites.messages.filter(({ unit }) => unit.role === "subscribe-ok")) {
      const request = sites.requestOf(answer.unit);
      const asked = sites.messages.find(({ unit }) => unit === request?.asked);
      if (!request || !asked) continue;
      yield* halfClosed(asked, request, answer.unit.from);
      const requestId = requestIdOf(answer, sites);
      const middle = sites.streams.filter(
        ({ objects: [first] }) => first?.phase === "middle" && request.units.includes(first.unit),
      );
      const stream = middle[Math.floor(middle.length / 3)];
      if (answer.unit.stream !== "control" || requestId === undefined || !stream) continue;
      const playing = { request, requestId, asked, answer, stream };
      yield* byPublisher(playing, sites);
      yield* bySubscriber(playing, sites);
    }
  },
};
