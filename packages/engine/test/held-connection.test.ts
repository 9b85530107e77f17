import { expect, test } from "vitest";
import { holdConnection } from "../src/contract/held-connection.js";
import { connectedPair, VirtualClock } from "../src/memory/index.js";

test("a held connection tells whether a stream's end has arrived, and whether credit is spent", async () => {
  const clock = new VirtualClock();
  const { client, server } = connectedPair({ clock, server: { maxUniStreams: 1 } });
  const streams = [];
  const held = holdConnection(server, 1, {
    stream: (stream) => streams.push(stream),
    tooManyDatagrams() {},
    closed() {},
  });
  expect(held.streamCreditSpent("uni")).toBe(false);

  const sent = client.openUni();
  sent.write(Uint8Array.of(1));
  await clock.advance(1);
  expect([streams[0].endArrived, held.streamCreditSpent("uni")]).toEqual([false, true]);
  sent.finish();
  await clock.advance(1);
  expect(streams[0].endArrived).toBe(true);
});
