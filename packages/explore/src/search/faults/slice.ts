// A stream keeps no boundaries, so a read may end anywhere.

import { other } from "../traffic/unit.js";
import { doing, type Fault, type FaultKind } from "./fault.js";

/** More would make the unit late as well. */
const MAX_PIECES = 48;
/** An object up to this size is also tried byte by byte, which cuts each field of its header. */
const SMALL_BYTES = 256;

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
      const what = on === "stream-header" ? `the header of ${site.words}` : site.words;
      const sliced = (bytes: number, gap: string, variant?: string): Fault => ({
        name: `sliced-${on === "control" ? "message" : on === "object" ? on : "header"}`,
        variant,
        words: `${what} arrives ${bytes === 1 ? "one byte" : `${bytes} bytes`} at a time`,
        target: other(from),
        harm: "none",
        weight: "light",
        ...doing(site, { slice: { bytes, gap } }),
      });
      yield sliced(Math.max(1, Math.ceil(size / MAX_PIECES)), on === "stream-header" ? "5ms" : "2ms");
      if (size > MAX_PIECES && size <= SMALL_BYTES && site.phase === "middle") yield sliced(1, "1ms", "byte by byte");
    }
  },
};
