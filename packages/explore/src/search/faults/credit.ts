// A receiver may be slow to allow more streams.

import { type FaultKind, ms, ruleAt } from "./fault.js";

/** How long the sender has to wait once its credit is spent. */
const WAIT_MS = 200;
const LONGEST_STALL_MS = 10_000;

export const credit: FaultKind = {
  name: "credit",
  isLawful: true,
  *derive({ flows, sample }) {
    for (const { streams, isMain, periodMs } of flows) {
      const site = streams[0]?.header;
      if (!site || !isMain) continue;
      const { from, session, time } = site.unit;
      const headers = sample.units.filter(
        (unit) => unit.site === "stream-header" && unit.session === session && unit.from === from && unit.time >= time,
      );
      // One for each track, and one for a control stream.
      const maxUniStreams = new Set(headers.map(({ name }) => name)).size + 1;
      const stallMs =
        (headers[maxUniStreams]?.time ?? Number.POSITIVE_INFINITY) - time + Math.min(WAIT_MS, periodMs / 2);
      if (stallMs > LONGEST_STALL_MS || (headers.at(-1)?.time ?? 0) < time + stallMs) continue;
      yield {
        name: "no-stream-credit",
        words: `the ${from} may open ${maxUniStreams} streams, and then no more until ${ms(stallMs)} after ${site.words}`,
        target: from,
        harm: "none",
        weight: "sweeping",
        isUnique: true,
        site,
        write: (name) => ({
          transport: { [from]: { maxUniStreams } },
          rules: [ruleAt(site, name, { stallStreams: { from, for: ms(stallMs) } })],
        }),
      };
    }
  },
};
