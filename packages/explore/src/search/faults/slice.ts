// A stream keeps no boundaries, so a read may end anywhere.

import { other } from "../traffic/trace.js";
import { doing, type FaultKind } from "./fault.js";

/** More would make the unit late as well. */
const MAX_PIECES = 48;

export const slice: FaultKind = {
  name: "slice",
  isLawful: true,
  *derive(sites) {
    const data = sites.streams.flatMap(({ header, objects }) =>
      [header ?? [], objects.at(1) ?? objects.at(0) ?? []].flat(),
    );
    for (const site of [...sites.messages, ...data]) {
      const { site: on, size = 1, from } = site.unit;
      if (on === "stream-end" || on === "datagram") continue;
      const bytes = Math.max(1, Math.ceil(size / MAX_PIECES));
      const what = on === "stream-header" ? `the header of ${site.words}` : site.words;
      yield {
        name: `sliced-${on === "control" ? "message" : on === "object" ? on : "header"}`,
        words: `${what} arrives ${bytes === 1 ? "one byte" : `${bytes} bytes`} at a time`,
        target: other(from),
        harm: "none",
        weight: "light",
        ...doing(site, { slice: { bytes, gap: on === "stream-header" ? "5ms" : "2ms" } }),
      };
    }
  },
};
