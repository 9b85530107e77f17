// A session may end at any point. Each peer takes that for the other's doing.

import { doing, type FaultKind, ms } from "./fault.js";

/** Time for the receiver to act on an object, and less than a swap leaves before it lets the held unit go. */
const SOON_MS = 20;
const CLOSING = { name: "close", target: "client", harm: "session", reachesBoth: true, invitesRedial: true } as const;

export const close: FaultKind = {
  name: "close",
  isLawful: true,
  *derive(sites) {
    const setups = sites.messages.filter(({ unit }) => unit.role === "setup" && unit.from === "relay");
    for (const site of [...sites.moments.filter(({ phase }) => phase === "setup" || phase === "middle"), ...setups]) {
      const words = `the session is closed in place of ${site.words}`;
      yield { ...CLOSING, variant: site.unit.role, words, ...doing(site, { close: { code: 0 } }) };
    }
    // A new group is when a peer starts to wait for an old one, or for a stream. The close comes while it does.
    for (const { flow, objects } of sites.streams) {
      const [site] = objects;
      if (!flow.isMain || site?.phase !== "middle") continue;
      yield {
        ...CLOSING,
        variant: "as a group starts",
        words: `the session is closed just after ${site.words}`,
        site,
        isAfterSite: true,
        write(name) {
          const when = { rule: `${name}-cue`, ...(site.skip > 0 && { count: site.skip + 1 }), plus: ms(SOON_MS) };
          return {
            marks: [{ name: when.rule, on: site.unit.site, match: { session: site.unit.session.id, ...site.match } }],
            rules: [{ name, when, do: { close: { code: 0 } } }],
          };
        },
      };
    }
  },
};
