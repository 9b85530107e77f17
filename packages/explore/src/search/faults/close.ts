// A session may end at any point. Each peer takes that for the other's doing.

import { doing, type FaultKind } from "./fault.js";

export const close: FaultKind = {
  name: "close",
  isLawful: true,
  *derive(sites) {
    const setups = sites.messages.filter(({ unit }) => unit.role === "setup" && unit.from === "relay");
    for (const site of [...sites.moments.filter(({ phase }) => phase === "setup" || phase === "middle"), ...setups]) {
      yield {
        name: "close",
        variant: site.unit.role,
        words: `the session is closed in place of ${site.words}`,
        target: "client",
        harm: "session",
        reachesBoth: true,
        invitesRedial: true,
        ...doing(site, { close: { code: 0 } }),
      };
    }
  },
};
