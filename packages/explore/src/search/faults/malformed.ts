// Bytes that no draft allows. A peer may close the session, and must not crash or hang.

import { other } from "../traffic/unit.js";
import { doing, type FaultKind, hexOf, nounOf, SIDES } from "./fault.js";

const UNKNOWN_STREAM_TYPE = 0x3fbd;

export const malformed: FaultKind = {
  name: "malformed",
  isLawful: false,
  *derive(sites) {
    const harm = "session";
    for (const site of sites.messages) {
      const { event, from } = site.unit;
      if (event.type !== "ControlMessage" || !event.raw) continue;
      const replace = { hex: hexOf(Uint8Array.from(event.raw).fill(0xff, Math.ceil(event.raw.length / 2))) };
      const words = `the second half of ${site.words} is overwritten`;
      yield { name: `garbled-${nounOf(site)}`, words, target: other(from), harm, ...doing(site, { replace }) };
    }
    for (const { header, objects } of sites.streams) {
      for (const site of [header ?? [], objects.slice(-1)].flat().filter(({ unit }) => unit.site !== "datagram")) {
        const finish = { bytes: Math.max(2, Math.floor((site.unit.size ?? 0) / 2)) };
        const words = `a stream ends with FIN inside ${site === header ? "the header of " : ""}${site.words}`;
        yield {
          name: `fin-inside-${nounOf(site)}`,
          words,
          target: other(site.unit.from),
          harm,
          ...doing(site, { finish }),
        };
      }
    }
    for (const site of sites.moments.filter(({ phase }) => phase === "middle")) {
      const hex = hexOf(site.codec.traits.varint.encode(UNKNOWN_STREAM_TYPE));
      for (const to of SIDES) {
        const words = `the ${to} gets a stream of an unknown type, along with ${site.words}`;
        yield {
          name: "unknown-stream-type",
          words,
          target: to,
          harm,
          ...doing(site, { openStream: { to, kind: "uni", hex, end: "fin" } }),
        };
      }
    }
  },
};
