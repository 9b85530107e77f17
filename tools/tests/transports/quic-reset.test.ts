// Resets that keep a stream's start, and how much a stream holds while nobody reads it.
import { createRequire } from "node:module";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bytes, KIB, noise, quiet, Rig, times } from "./contract/rig.js";

const skip = quicUnavailableReason();
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

/** A path on which `outbound` decides what becomes of this end's packets. */
function path(outbound) {
  return { packets: () => ({ inbound: (packet, deliver) => deliver(packet), outbound }) };
}

/** Makes the binding answer as it does to a peer that has not announced RESET_STREAM_AT. */
function withoutResetStreamAt() {
  const binding = createRequire(import.meta.resolve("@moqtap/quic"))(
    `../prebuilt/${process.platform}-${process.arch}.node`,
  );
  const { prototype } = binding.Connection;
  const { reset } = prototype;
  prototype.reset = function (id, code, reliableSize) {
    return reliableSize === 0 && reset.call(this, id, code, 0);
  };
  onTestFinished(() => {
    prototype.reset = reset;
  });
}

describe.skipIf(skip).each(["quic", "webtransport"])(skip ? `%s (skipped: ${skip})` : "%s", (kind) => {
  async function connect(legs) {
    const rig = new Rig({ name: "quinn", transport: quicTransport, kind });
    onTestFinished(async () => {
      await rig.tearDown();
      expect(rig.breaches).toEqual([]);
    });
    return { rig, ...(await rig.connect(legs)) };
  }

  test.each([0, 1, 30_000, 50_000, 99_999])(
    "a paused reader gets %i reliable bytes, and the size of the rest",
    async (asked) => {
      const { rig, client, server } = await connect();
      server.readNothing();
      const payload = noise(50_000);
      const { stream } = client.openUni().write(payload);
      await eventually(() => expect(stream.undeliveredBytes).toBe(0));
      const reader = await rig.until(() => server.streams[0]);
      expect([reader.stream.id, reader.stream.unreadBytes]).toEqual([stream.streamId, payload.length]);
      stream.reset(7n, { reliableBytes: asked });
      expect(await rig.until(() => server.streams[0]?.ending)).toBe(7n);
      const kept = Math.min(asked, payload.length);
      expect(server.streams[0].resetDetails).toEqual({
        reliableBytes: kept || undefined,
        unreadBytes: payload.length - kept,
      });
      expect(server.streams[0].buffer.equals(payload.subarray(0, kept))).toBe(true);
    },
  );

  describe.each(["with", "without"])("%s RESET_STREAM_AT", (support) => {
    test("reliable bytes arrive through loss and small windows, and all credit returns", async () => {
      if (support === "without") withoutResetStreamAt();
      let count = 0;
      const { rig, client, server } = await connect({
        client: path((packet, deliver) => ++count % 7 && deliver(packet)),
        server: { streamWindow: 8 * KIB, connectionWindow: 32 * KIB, maxUniStreams: 4 },
      });
      const payload = noise(20_000);
      const sizes = times(40, (index) => (index * 7919) % payload.length);
      for (const [index, reliableBytes] of sizes.entries()) {
        const writer = client.openUni();
        for (let at = 0; at < payload.length; at += 1500) writer.write(payload.subarray(at, at + 1500));
        writer.stream.reset(BigInt(index), { reliableBytes });
      }
      await rig.until(() => server.streams.filter((reader) => reader.resetDetails).length === sizes.length);
      for (const { ending, buffer: bytes, resetDetails } of server.streams) {
        const size = sizes[Number(ending)];
        expect(bytes.subarray(0, size).equals(payload.subarray(0, size))).toBe(true);
        expect(resetDetails.reliableBytes).toBe((support === "with" && size) || undefined);
      }
    });

    test("a close waits for reliable bytes, and they are lost only if it cannot", async () => {
      if (support === "without") withoutResetStreamAt();
      for (const arrives of [true, false]) {
        let passing = true;
        const { rig, client, server } = await connect({
          client: path((packet, deliver) => passing && deliver(packet)),
        });
        passing = false;
        const writer = client.openUni();
        for (const piece of times(5, () => noise(500))) writer.write(piece);
        writer.stream.reset(7n, { reliableBytes: 700 });
        await quiet();
        expect(writer.stream.undeliveredBytes).toBe(1800);
        passing = arrives;
        client.connection.close(0n, bytes(""), arrives ? 30_000 : 0);
        await rig.until(() => client.closed);
        expect(writer.stream.undeliveredBytes).toBe(arrives ? 1800 : 2500);
        if (arrives)
          expect(await rig.until(() => server.streams[0]?.ending && server.streams[0].size)).toBeGreaterThanOrEqual(
            700,
          );
      }
    });
  });

  test("a stop ends the wait for reliable bytes, and frees the stream", async () => {
    const { rig, client, server } = await connect({ server: { streamWindow: KIB, maxUniStreams: 1 } });
    server.readNothing();
    const { stream } = client.openUni().write(noise(10 * KIB));
    stream.reset(7n, { reliableBytes: 5 * KIB });
    client.openUni().write(bytes("next"));
    (await rig.until(() => server.streams[0])).stop(1n);
    await rig.until(() => server.streams[1]);
    await stream.flushed();
    expect(stream.undeliveredBytes).toBeGreaterThanOrEqual(9 * KIB);
  });

  test.each([-1, 0.5, Number.NaN])("%d is refused as reliableBytes", async (reliableBytes) => {
    const { client } = await connect();
    expect(() => client.openUni().stream.reset(0n, { reliableBytes })).toThrow(RangeError);
  });

  test("a stream that is never read holds 256 KiB", async () => {
    const { rig, client, server } = await connect();
    server.readNothing();
    const { stream } = client.openUni().write(noise(2048 * KIB));
    await eventually(() => expect(stream.undeliveredBytes).toBeLessThan(1800 * KIB));
    await quiet();
    stream.reset(0n);
    const { unreadBytes } = await rig.until(() => server.streams[0]?.resetDetails);
    expect(unreadBytes).toBeGreaterThan(248 * KIB);
    expect(unreadBytes).toBeLessThanOrEqual(256 * KIB);
  });

  test.each([
    ["grows to 1 MiB by default", undefined, 1024 * KIB],
    ["stays as it was set", 256 * KIB, 256 * KIB],
  ])("on a long path the window %s", async (_, streamWindow, window) => {
    const { rig, client, server } = await connect({
      client: path((packet, deliver) => setTimeout(deliver, 200, packet)),
      server: { streamWindow },
    });
    server.onStream = (reader) => {
      reader.resume().onEvent = () => reader.size >= 2048 * KIB && reader.pause();
    };
    const { stream } = client.openUni().write(noise(4096 * KIB));
    const held = () => 4096 * KIB - stream.undeliveredBytes - server.streams[0].size;
    await rig.until(() => server.streams[0]?.size >= 2048 * KIB);
    await eventually(() => expect(held()).toBeGreaterThan(window / 2));
    await quiet();
    expect(held()).toBeLessThanOrEqual(window);
  });
});
