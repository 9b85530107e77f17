// Bytes that moq-rs 0.5.1 sent on moq-lite 06, as a publisher of the track "track" in "moqt-proxied" and its subscriber.

import { expect, test } from "vitest";
import { fromHex, join, text } from "./support/drafts.js";
import { framerOf, liteOf, messagesIn } from "./support/lite.js";

const codec = liteOf(6);
const path = "0c 6d6f71742d70726f78696564";
const track = { broadcastPath: text("moqt-proxied"), trackName: text("track") };
const hopId = 1015543965368567n;

// biome-ignore format: a table
test.each([
  [1, "opener", "01 0100", [{ type: "ANNOUNCE_REQUEST" }]],
  [1, "acceptor", `09 c0039ba1c14f40f7 01  00 10 ${path} 000000`, [{ hopId, activeCount: 1n }, { routePrefixSuffix: track.broadcastPath }]],
  [1, "acceptor", `09 c00038210891830f 01  00 18 ${path} 01 c0039ba1c14f40f7 0101`, [{ activeCount: 1n }, { hopIds: [hopId], coldRouteCost: 1n }]],
  [2, "opener", `02 1b 00 ${path} 05747261636b 00 5388 00000000`, [{ ...track, subscriberMaxAge: 5000n }]],
  [2, "acceptor", "000100", [{ type: "SUBSCRIBE_OK", group: 0n }]],
  [4, "acceptor", "06801c62414044 06801786a04053", [{ bitrate: 1860161n, rtt: 68n }, { rtt: 83n }]],
  [6, "opener", `06 13 ${path} 05747261636b`, [track]],
  [6, "acceptor", "07 7f 5388 800f4240", [{ publisherPriority: 127, timescale: 1_000_000n }]],
])("stream type %i, from its %s", (type, sender, hex, expected) => {
  const messages = messagesIn(framerOf(codec, type, sender), hex);
  expect(messages).toMatchObject(expected);
  expect(join(messages.map(codec.encodeMessage))).toEqual(fromHex(hex).subarray(sender === "opener" ? 1 : 0));
});

test("SETUP", () => {
  const [setup] = messagesIn(codec.createControlFramer(), "01 11 03 0508c0039ba1c14f40f7 010101 02012f");
  expect(setup.parameters.map(({ type }) => type)).toEqual(["HOP", "PROBE", "PATH"]);
  expect(codec.describe(setup).path).toEqual(text("/"));
});
