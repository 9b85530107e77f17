// A receiver may be slow to allow more streams, or more requests.

import { factsOf, type Site, type Sites } from "../traffic/sites.js";
import { other } from "../traffic/unit.js";
import { type Fault, type FaultKind, LONGEST_HOLD_MS, ms, ruleAt } from "./fault.js";

/** How long the sender has to wait once its credit is spent. */
const WAIT_MS = 200;
const LONGEST_STALL_MS = 10_000;

/** No pair can say this, since the sender has sent nothing that could cue the close. */
function closedDuring(stall: Fault, afterMs: number): Fault {
  return {
    ...stall,
    name: "close-without-credit",
    words: `${stall.words}, and the session is closed while it waits`,
    harm: "session",
    invitesRedial: true,
    lasts: undefined,
    plainer: "close",
    write(name) {
      const parts = stall.write(name);
      const when = { rule: name, phase: "arrived", plus: ms(afterMs) };
      return { ...parts, rules: [...parts.rules, { name: `${name}-close`, when, do: { close: { code: 0 } } }] };
    },
  };
}

/** SETUP allows one request, and the usual limit comes once the second has had to wait. */
function* oneRequestAtFirst(setup: Site, { requests, sample }: Sites): Iterable<Fault> {
  const { unit, codec } = setup;
  const to = other(unit.from);
  const usual = factsOf(unit)?.maxRequestId;
  const [, second] = requests.filter(({ asked }) => asked.session === unit.session && asked.from === to);
  const limit = second && factsOf(second.asked)?.requestId;
  // SETUP's parameter has the name of the message that raises it.
  const [message, type] = [...codec.messages].find(([, { roles }]) => roles.includes("max-request-id")) ?? [];
  if (!second || !limit || !usual || usual <= limit || !message) return;
  const plus = ms(second.asked.time - unit.time + WAIT_MS);
  // A limit may never fall, so a peer that raises it by itself is only made to wait.
  const raises = sample.units.some(({ role, from }) => role === "max-request-id" && from === unit.from);
  const raising = (when: object): object =>
    raises
      ? {
          on: "control",
          match: { ...setup.match, role: "max-request-id" },
          do: { hold: { until: when, letPass: true } },
        }
      : { when, do: { inject: { to, message, fields: { [type?.fields[0] ?? ""]: usual } } } };
  yield {
    name: "no-request-credit",
    words: `${setup.words} allows one request, and ${message} allows more ${plus} later`,
    target: to,
    // A library may refuse its application a request that is not allowed yet.
    harm: "session",
    site: setup,
    write: (name) => ({
      rules: [
        ruleAt(setup, name, { edit: { parameters: { [message]: limit } } }),
        { name: `${name}-more`, optional: true, ...raising({ rule: name, plus }) },
      ],
    }),
  };
}

export const credit: FaultKind = {
  name: "credit",
  isLawful: true,
  *derive(sites) {
    const { flows, sample, messages } = sites;
    for (const site of messages) if (site.unit.role === "setup") yield* oneRequestAtFirst(site, sites);
    for (const { streams, isMain, periodMs } of flows) {
      const site = streams[0]?.header;
      if (!site || !isMain) continue;
      const { from, session, time } = site.unit;
      const headers = sample.units.filter(
        (unit) => unit.site === "stream-header" && unit.session === session && unit.from === from && unit.time >= time,
      );
      // One for each track, and one for a control stream.
      const maxUniStreams = new Set(headers.map(({ name }) => name)).size + 1;
      const spentAfterMs = (headers[maxUniStreams]?.time ?? Number.POSITIVE_INFINITY) - time;
      const moment = Math.min(WAIT_MS, periodMs / 2);
      const stall = (waitMs: number): Fault | undefined => {
        const stallMs = spentAfterMs + waitMs;
        const isTooLong = waitMs > LONGEST_HOLD_MS || stallMs > LONGEST_STALL_MS;
        if (isTooLong || (headers.at(-1)?.time ?? 0) < time + stallMs) return undefined;
        return {
          name: "no-stream-credit",
          words: `the ${from} may open ${maxUniStreams} streams, and then no more until ${ms(stallMs)} after ${site.words}`,
          target: from,
          harm: "none",
          weight: "sweeping",
          isUnique: true,
          lasts: [time + spentAfterMs, time + stallMs],
          site,
          write: (name) => ({
            transport: { [from]: { maxUniStreams } },
            rules: [ruleAt(site, name, { stallStreams: { from, for: ms(stallMs) } })],
          }),
        };
      };
      const [short, long] = [stall(moment), stall(2 * periodMs + moment)];
      if (short) yield short;
      // Groups queue up behind each other, and a sender may then give up on its receiver.
      if (long) yield { ...long, variant: "for two groups", harm: "session" };
      if (short) yield closedDuring(short, spentAfterMs + moment / 2);
    }
  },
};
