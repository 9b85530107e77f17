// A subscriber may ask for no more of a stream.

import { doing, type FaultKind, harmOfLosing } from "./fault.js";

export const stop: FaultKind = {
  name: "stop",
  isLawful: true,
  *derive(sites) {
    for (const { objects, words, isDispensable } of sites.streams) {
      // A stream of one object has ended before it could be stopped.
      const [site, next] = objects;
      if (site?.unit.site !== "object" || !next || !isDispensable) continue;
      yield {
        name: "stop-sending",
        words: `the ${site.unit.from} gets STOP_SENDING for ${words}`,
        target: site.unit.from,
        harm: harmOfLosing(site),
        ...doing(site, { stopSending: { code: 1 } }),
      };
    }
  },
};
