// Where the client's leg is the bottleneck, the proxy decides what goes first, and it decides as the relay would.

import { expect, onTestFinished, test } from "vitest";
import { SETUP, subgroup } from "../support/differential/content.js";
import { openStage } from "../support/differential/stage.js";
import { describeUnless, Log, noQuic, ROUTES, record } from "../support/rig.js";

const VIDEO = { trackAlias: 1, priority: 200 };
const AUDIO = { trackAlias: 2, priority: 1 };
/** All streams are of one size, so that taking turns would leave the audio for last. */
const SIZE = 48_000;
const VIDEO_GROUPS = 12;

/** A client's packet path that can keep what arrives, so that the proxy's congestion window stays shut. */
function valve() {
  let kept: unknown[][] | undefined;
  return {
    packets: () => ({
      inbound: (packet, deliver) => (kept ? kept.push([Buffer.from(packet), deliver]) : deliver(packet)),
      outbound: (packet, deliver) => deliver(packet),
    }),
    shut() {
      kept = [];
    },
    open() {
      const packets = kept;
      kept = undefined;
      for (const [packet, deliver] of packets) deliver(packet);
    },
  };
}

function acknowledged(connection, bytes) {
  return new Promise((finished) => {
    const stream = connection.openUni();
    stream.listen({ drain() {}, stopped() {}, finished });
    stream.write(bytes);
    stream.finish();
  });
}

async function exchangeSetup(client, relay) {
  const streams = new Log();
  relay.listen({ uniStream() {}, bidiStream: streams.add, datagram() {}, streamsBlocked() {}, closed() {} });
  const { send, receive } = client.openBidi();
  send.write(SETUP.client);
  (await streams.at(0)).send.write(SETUP.relay);
  await new Promise((data) => {
    receive.listen({ data, end() {}, reset() {} });
    receive.resume();
  });
}

for (const route of ["raw", "h3"]) {
  describeUnless(noQuic, ROUTES[route].name, () => {
    test.for(["observer", "bare", "hook"])("urgent audio overtakes queued video on a slow leg: %s", async (proxy) => {
      const { packets, shut, open } = valve();
      const { client, relay, close } = await openStage({
        plan: { route, proxy, path: { leg: "client", delayMs: 5, bitsPerSecond: 10e6 } },
        proxied: true,
        legs: { client: { packets }, relay: {} },
        onEvent: proxy === "bare" ? undefined : () => {},
      });
      onTestFinished(close);
      const heard = record(client);
      await exchangeSetup(client, relay);

      shut();
      const video = Array.from({ length: VIDEO_GROUPS }, (_, group) => subgroup(group, SIZE, VIDEO));
      await Promise.all(video.map((bytes) => acknowledged(relay, bytes)));
      await acknowledged(relay, subgroup(0, SIZE, AUDIO));
      open();

      const audioEnd = await heard.first("end", ({ bytes }) => bytes[1] === AUDIO.trackAlias);
      const earlier = heard.items.slice(0, heard.items.indexOf(audioEnd));
      const videoSoFar = new Map(
        earlier.filter(({ bytes }) => bytes[1] === VIDEO.trackAlias).map(({ bytes }) => [bytes[3], bytes.length]),
      );
      // Only what had left before the audio came may be ahead of it.
      expect([...videoSoFar.values()].reduce((sum, length) => sum + length, 0)).toBeLessThan(2 * SIZE);
      await heard.first("end", () => heard.of("end").length === VIDEO_GROUPS + 1);
    });
  });
}
