// A message that comes twice, which no draft allows.

import { other } from "../traffic/unit.js";
import { doing, type FaultKind, nounOf } from "./fault.js";

export const repeat: FaultKind = {
  name: "repeat",
  isLawful: false,
  *derive(sites) {
    for (const site of sites.messages.filter(({ unit }) => unit.site === "control")) {
      const target = other(site.unit.from);
      yield {
        name: `${nounOf(site)}-twice`,
        words: `${site.words} comes twice`,
        target,
        harm: "session",
        ...doing(site, "duplicate"),
      };
    }
  },
};
