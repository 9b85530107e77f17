// A session may end at any point. Each peer takes that for the other's doing.

import { cueAt, doing, type FaultKind } from "./fault.js";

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
          const match = { session: site.unit.session.id, ...site.match };
          const { mark, moment } = cueAt({ ...site, match }, name, SOON_MS);
          return { marks: [mark], rules: [{ name, when: moment, do: { close: { code: 0 } } }] };
        },
      };
    }
  },
};
