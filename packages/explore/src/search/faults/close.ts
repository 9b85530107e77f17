// A session may end at any point. Each peer takes that for the other's doing.

import { isSubscription } from "../traffic/requests.js";
import type { Site, Sites } from "../traffic/sites.js";
import { cueAt, doing, type Fault, type FaultKind } from "./fault.js";

/** Time for the receiver to act on a unit, and less than a swap leaves before it lets the held unit go. */
const SOON_MS = { data: 20, message: 50 };
/** Every draft has it as an internal error. */
const ERROR_CODE = 1;
/** The messages that another fault may turn into a wait. */
const STEPS: readonly unknown[] = ["subscribe", "subscribe-ok", "fetch-ok", "publish-done"];
const CLOSING = { name: "close", target: "client", harm: "session", reachesBoth: true, invitesRedial: true } as const;

function closedAfter(site: Site, session: number, variant: string): Fault {
  const own = site.unit.session.id;
  return {
    ...CLOSING,
    variant,
    words: `${session === own ? "the session" : `session ${session}`} is closed just after ${site.words}`,
    site,
    closesAfterSite: session,
    write(name) {
      const match = { session: own, ...site.match };
      const { mark, moment } = cueAt({ ...site, match }, name, site.stream ? SOON_MS.data : SOON_MS.message);
      // Another fault may keep the message from ever leaving.
      const when = { ...moment, ...(!site.stream && { phase: "arrived" }) };
      const elsewhere = session !== own && { match: { session }, scope: "run" };
      return { marks: [mark], rules: [{ name, when, ...elsewhere, do: { close: { code: 0 } } }] };
    },
  };
}

function* inWaits(sites: Sites): Iterable<Fault> {
  // A new group is when a peer starts to wait for an old one, or for a stream.
  for (const { flow, objects } of sites.streams) {
    const [site] = objects;
    if (!flow.isMain || !site || site.phase === "last") continue;
    const isOnlyForPairs = site.phase === "first";
    yield { ...closedAfter(site, site.unit.session.id, "as a group starts"), isOnlyForPairs };
  }
  for (const site of sites.messages.filter(({ unit }) => STEPS.includes(unit.role))) {
    const { session, role, from, name, time } = site.unit;
    yield { ...closedAfter(site, session.id, "after a message"), isOnlyForPairs: true };
    if (role !== "subscribe-ok" || from !== "client") continue;
    const viewer = sites.requests.find((each) => isSubscription(each, "client", name) && each.asked.time < time);
    if (viewer) yield { ...closedAfter(site, viewer.asked.session.id, "of a viewer"), isOnlyForPairs: true };
  }
}

/** A relay that has sent GOAWAY need not wait for the client to leave. */
function* duringHandover({ flows, sample }: Sites): Iterable<Fault> {
  const site = flows[0]?.streams[0]?.objects[0];
  const [left] = sample.hits;
  const endedAt = left && sample.endedSessions.get(left.session);
  if (
    !site ||
    !left ||
    left.session === site.unit.session.id ||
    (endedAt ?? Number.POSITIVE_INFINITY) < site.unit.time + SOON_MS.message
  )
    return;
  const { write, words } = closedAfter(site, left.session, "");
  yield { ...CLOSING, name: "close-old-session", harm: "none", weight: "sweeping", site, words, write };
}

export const close: FaultKind = {
  name: "close",
  isLawful: true,
  *derive(sites) {
    const setups = sites.messages.filter(({ unit }) => unit.role === "setup" && unit.from === "relay");
    for (const site of [...sites.moments.filter(({ phase }) => phase === "setup" || phase === "middle"), ...setups]) {
      const words = `the session is closed in place of ${site.words}`;
      yield { ...CLOSING, variant: site.unit.role, words, ...doing(site, { close: { code: 0 } }) };
      if (!site.stream) continue;
      yield {
        ...CLOSING,
        name: "error-close",
        plainer: "close",
        words: `the session is closed with an error in place of ${site.words}`,
        ...doing(site, { close: { code: ERROR_CODE } }),
      };
      yield { ...closedAfter(site, site.unit.session.id, "in a group"), isOnlyForPairs: true };
    }
    yield* inWaits(sites);
    yield* duringHandover(sites);
  },
};
