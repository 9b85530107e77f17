// Streams that belong to nothing that the receiver knows of: cut short, not yet written, or of a past subscription.

import type { Side } from "@moqtap/engine";
import type { Codec, Site } from "../traffic/sites.js";
import { other } from "../traffic/unit.js";
import { doing, type Fault, type FaultKind, hexOf, ruleAt, SIDES } from "./fault.js";

const UNUSED_ALIAS = 0x3ff1n;

type Stray = Pick<Fault, "name" | "variant" | "harm"> & { readonly what: string; readonly stream: object };

function* straysOf(codec: Codec): Iterable<Stray> {
  const { requestStreams, aliasChosenBy, marksFirstObject, paddingStreamType, varint } = codec.traits;
  const place = { trackAlias: UNUSED_ALIAS, groupId: 0n, subgroupId: 0n, priority: 128 };
  const { header } = codec.createStreamWriter({
    streamKind: "subgroup",
    ...place,
    startsAtFirstObject: marksFirstObject,
  });
  const harm = "none";
  yield {
    name: "empty-reset",
    harm,
    what: "a stream that is reset before its first byte",
    stream: { kind: "uni", end: "reset" },
  };
  const cutHeader = { kind: "uni", hex: hexOf(header.subarray(0, 2)), end: "reset" };
  yield { name: "cut-header", harm, what: "a stream that is reset inside its header", stream: cutHeader };
  yield {
    name: "idle-stream",
    harm,
    what: "a stream on which nothing is written yet",
    stream: { kind: "uni", end: "open" },
  };
  if (requestStreams !== "none") {
    const what = "a bidirectional stream that is reset before its first byte";
    yield { name: "empty-bidi-reset", harm, what, stream: { kind: "bidi", end: "reset" } };
  }
  if (aliasChosenBy === "publisher") {
    const stream = { kind: "uni", hex: hexOf(header), end: "fin" };
    yield { name: "unknown-alias", harm, what: "a stream with an alias that it does not know", stream };
  }
  if (paddingStreamType !== undefined) {
    const stream = { kind: "uni", hex: `${hexOf(varint.encode(paddingStreamType))}00000000`, end: "fin" };
    yield { name: "padding", harm, what: "a padding stream", stream };
  }
  // The drafts let a receiver take this for a malformed header.
  yield {
    name: "empty-stream",
    harm: "session",
    what: "a stream that ends with no bytes",
    stream: { kind: "uni", end: "fin" },
  };
}

function beforeSetup(site: Site, to: Side, { what, stream, name }: Stray): Fault {
  return {
    name,
    variant: "before setup",
    words: `the ${to} gets ${what}, ahead of ${site.words}`,
    target: to,
    // No peer that keeps to the draft has an alias by then.
    harm: name === "empty-reset" ? "none" : "session",
    site,
    write: (own) => ({
      rules: [
        { ...ruleAt(site, `${own}-wait`, { delay: "100ms" }), optional: true },
        { name: own, when: { rule: `${own}-wait`, phase: "arrived" }, do: { openStream: { to, ...stream } } },
      ],
    }),
  };
}

export const stray: FaultKind = {
  name: "stray",
  isLawful: true,
  *derive(sites) {
    for (const site of sites.messages.filter(({ unit }) => unit.role === "setup")) {
      const early = [...straysOf(site.codec)].filter(({ name }) => name === "empty-reset" || name === "unknown-alias");
      for (const each of early) yield beforeSetup(site, other(site.unit.from), each);
    }
    for (const site of sites.moments.filter(({ phase }) => phase === "setup" || phase === "middle")) {
      for (const { what, stream, ...rest } of straysOf(site.codec)) {
        if (site.phase === "setup" && rest.name !== "empty-reset") continue;
        for (const to of SIDES) {
          const words = `the ${to} gets ${what}, along with ${site.words}`;
          yield { ...rest, words, target: to, weight: "light", ...doing(site, { openStream: { to, ...stream } }) };
        }
      }
    }
  },
};
