// A datagram may be lost, or come twice by way of two relays.

import { other } from "../traffic/unit.js";
import { doing, type FaultKind, harmOfLosing } from "./fault.js";

export const datagram: FaultKind = {
  name: "datagram",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.all.filter(({ unit }) => unit.site === "datagram")) {
      const target = other(site.unit.from);
      const variant = site === site.stream?.objects[0] ? "a group's first" : undefined;
      yield {
        name: "lost-datagram",
        variant,
        words: `${site.words} is lost`,
        target,
        harm: harmOfLosing(site),
        ...doing(site, "drop"),
      };
      yield {
        name: "datagram-twice",
        variant,
        words: `${site.words} comes twice`,
        target,
        harm: "none",
        ...doing(site, "duplicate"),
      };
    }
  },
};
