// A relay says that it will restart, and goes on serving meanwhile.

import { doing, type FaultKind } from "./fault.js";

export const goaway: FaultKind = {
  name: "goaway",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.moments) {
      const { stream, codec, unit } = site;
      const message = codec.compose({ role: "goaway" })?.type;
      // A client that moves needs time to come back before the track is over.
      const isLate = stream?.flow.ends && stream.position > stream.flow.streams.length / 3;
      const hasOne = sites.sample.units.some(({ role, session }) => role === "goaway" && session === unit.session);
      if (message === undefined || isLate || hasOne) continue;
      yield {
        name: "goaway",
        words: `the client gets ${message} along with ${site.words}`,
        target: "client",
        // It may make no new requests after this.
        harm: stream && !sites.precedesRequest(unit) ? "none" : "session",
        weight: "sweeping",
        isUnique: true,
        // A client that moves has two sessions with the relay for a while.
        reachesBoth: true,
        invitesRedial: true,
        ...doing(site, { inject: { to: "client", message } }),
      };
    }
  },
};
