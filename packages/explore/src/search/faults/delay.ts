// A slow peer, a packet that had to be sent again, or a path that is down for a while.

import { other } from "../traffic/unit.js";
import { doing, type FaultKind, ms, nounOf } from "./fault.js";

const LATE_MS = 300;
/** Longer than most peers wait for an answer, and shorter than their idle timeouts. */
const OUTAGE_MS = 3000;
const AWAITED: readonly unknown[] = ["setup", "subscribe-ok", "fetch-ok"];

export const delay: FaultKind = {
  name: "delay",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.messages) {
      const words = `${site.words} is ${LATE_MS} ms late`;
      const target = other(site.unit.from);
      yield {
        name: `late-${nounOf(site)}`,
        variant: "by a fixed time",
        words,
        target,
        harm: "none",
        ...doing(site, { delay: ms(LATE_MS) }),
      };
    }
    for (const site of sites.moments.filter(({ stream }) => stream)) {
      const words = `nothing passes for ${LATE_MS} ms from ${site.words} on, and then all comes at once`;
      const harm = site.unit.site === "datagram" ? "group" : "none";
      yield {
        name: "burst",
        words,
        target: other(site.unit.from),
        harm,
        ...doing(site, { blackhole: { for: ms(LATE_MS) } }),
      };
    }
    const answers = sites.messages.filter(({ unit }) => AWAITED.includes(unit.role));
    for (const site of [...answers, ...sites.moments.filter(({ phase }) => phase === "middle")]) {
      yield {
        name: site.unit.role === "setup" ? "outage-at-setup" : "outage",
        words: `nothing passes for ${OUTAGE_MS / 1000} s from ${site.words} on`,
        target: other(site.unit.from),
        harm: "session",
        lasts: [site.unit.time, site.unit.time + OUTAGE_MS],
        ...doing(site, { blackhole: { for: ms(OUTAGE_MS) } }),
      };
    }
  },
};
