// Nothing that was taken goes missing in silence: it arrives, or it is counted.

import { expect } from "vitest";
import type { Received, Sent } from "../../support/peer.js";
import { bytes, type Case, KIB, noise, PROTOCOL, quiet, type Rig, times } from "./rig.js";

const WINDOW = 16 * KIB;

function acknowledged(rig: Rig, writer: Sent): Promise<boolean> {
  return rig.poll(() => writer.stream.undeliveredBytes === 0);
}

export const deliveryCases: Case[] = [
  ...(["client", "server"] as const).map(
    (closing): Case => ({
      name: `paused streams get all that had arrived when the ${closing} closes`,
      async run(rig) {
        const pair = await rig.connect();
        const [from, to] = closing === "client" ? [pair.client, pair.server] : [pair.server, pair.client];
        to.readNothing();
        const sent = noise(200 * KIB);
        from.openUni().write(sent).stream.finish();
        from.open("bidi").write(sent.subarray(0, 1000));
        from.connection.close(1n, bytes(""), 30_000);
        await rig.closeOf(to);
        const readers = to.streams.toSorted((a, b) => b.size - a.size);
        expect(readers.map(({ size, ending }) => [size, ending])).toEqual([
          [sent.length, "fin"],
          [1000, undefined],
        ]);
        expect(readers[0]?.buffer.equals(sent)).toBe(true);
      },
    }),
  ),
  {
    name: "streams that arrived before a close and before listen are delivered",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.join((await rig.listen()).port, {}, PROTOCOL);
      server.listen().openUni().write(bytes("last words")).stream.finish();
      server.connection.close(0n, bytes(""), 30_000);
      await rig.until(() => server.closed);
      await quiet();
      client.readNothing();
      await rig.closeOf(client.listen());
      expect(client.streams.map(({ text, ending }) => [text, ending])).toEqual([["last words", "fin"]]);
    },
  },
  {
    name: "a paused stream gets what had arrived when the connection times out",
    cleanOnly: true,
    async run(rig) {
      const leg = { idleTimeoutMs: 1500, keepAliveMs: 0 };
      const { client, server } = await rig.connect({ client: { ...leg, idleTimeoutMs: 3000 }, server: leg });
      server.readNothing();
      client.openUni().write(bytes("kept")).stream.finish();
      expect((await rig.until(() => server.closed)).by).toBe("transport");
      expect(server.streams.map(({ text, ending }) => [text, ending])).toEqual([["kept", "fin"]]);
    },
  },
  {
    name: "on a slow link a close waits for data, resets and stops to arrive",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connectSlowly();
      const { sent: writer, received: reader } = client.openBidi();
      writer.write(bytes("x"));
      const reply = await rig.until(() => server.replies[0]);
      const bulk = client.openUni().write(noise(150 * KIB));
      bulk.stream.finish();
      writer.stream.reset(2n);
      reader.stop(3n);
      client.connection.close(1n, bytes(""), 30_000);
      await rig.until(() => client.closed);
      expect(bulk.stream.undeliveredBytes).toBe(0);
      await rig.closeOf(server);
      const [reset, whole] = server.streams;
      expect([whole?.size, whole?.ending, reset?.ending, reply.outcome]).toEqual([150 * KIB, "fin", 2n, 3n]);
    },
  },
  {
    name: "a close waits for datagrams to leave",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connect();
      times(100, () => client.connection.sendDatagram(noise(1000)));
      client.connection.close(0n, bytes(""), 30_000);
      await rig.until(() => server.closed && client.closed);
      expect([server.datagrams.length, client.connection.unsentDatagramBytes]).toEqual([100, 0]);
    },
  },
  {
    name: "a second close brings the deadline forward, never back, and the first code stands",
    async run(rig) {
      for (const deadlines of [
        [600_000, 50],
        [600_000, 0],
        [50, 600_000],
      ]) {
        const { client, server } = await rig.connect({ server: { streamWindow: WINDOW } });
        server.readNothing();
        client.openUni().write(noise(4 * WINDOW));
        await rig.until(() => server.streams[0]);
        client.connection.close(1n, bytes(""), deadlines[0]);
        if (deadlines[0] === 600_000) expect(await quiet().then(() => client.closed)).toBeUndefined();
        client.connection.close(2n, bytes(""), deadlines[1]);
        expect((await rig.closeOf(server)).code).toBe(1n);
      }
    },
  },
  {
    name: "written bytes are undelivered until they arrive, read or not, and progress shows",
    async run(rig) {
      const { client, server } = await rig.connect();
      server.readNothing();
      const before = client.connection.deliveredBytes as number;
      const writer = client.openUni().write(noise(50 * KIB));
      expect(writer.stream.undeliveredBytes).toBe(50 * KIB);
      await acknowledged(rig, writer);
      const after = client.connection.deliveredBytes as number;
      expect(after).toBeGreaterThan(before);
      client.connection.sendDatagram(noise(1000));
      await rig.poll(() => (client.connection.deliveredBytes as number) > after);
    },
  },
  ...(["reset", "stop", "close", "peer's close"] as const).map(
    (ending): Case => ({
      name: `a ${ending} fixes the undelivered bytes of a stalled stream`,
      async run(rig) {
        const { client, server } = await rig.connect({ server: { streamWindow: WINDOW } });
        server.readNothing();
        const writer = client.openUni().write(noise(4 * WINDOW));
        const reader = await rig.until(() => server.streams[0]);
        // WebTransport's stream prefix may take a few bytes of the window.
        const most = 3 * WINDOW + 16;
        await rig.poll(() => (writer.stream.undeliveredBytes as number) <= most);
        if (ending === "reset") writer.stream.reset(1n);
        else if (ending === "stop") reader.stop(1n);
        else (ending === "close" ? client : server).connection.close(0n, bytes(""), 0);
        await (ending.endsWith("close") ? rig.closeOf(client) : rig.until(() => reader.ending ?? writer.outcome));
        await quiet();
        expect(writer.stream.undeliveredBytes).toBeGreaterThanOrEqual(3 * WINDOW);
        expect(writer.stream.undeliveredBytes).toBeLessThanOrEqual(most);
      },
    }),
  ),
  {
    name: "on a slow link a hasty close counts the stream bytes and datagrams that it leaves behind",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connectSlowly();
      const writer = client.openUni().write(noise(800 * KIB));
      const reader = await rig.until(() => server.streams.find(({ size }) => size > 20 * KIB));
      expect(new Set(times(500, () => client.connection.sendDatagram(noise(1000))))).toEqual(new Set(["sent"]));
      client.connection.close(0n, bytes(""), 0);
      await rig.closeOf(server);
      const { undeliveredBytes = 0 } = writer.stream;
      expect(reader.size + undeliveredBytes).toBeGreaterThanOrEqual(800 * KIB);
      expect(undeliveredBytes).toBeLessThanOrEqual(800 * KIB);
      expect(client.connection.unsentDatagramBytes).toBeGreaterThan(250_000);
      expect(client.connection.unsentDatagramBytes).toBeLessThanOrEqual((500 - server.datagrams.length) * 1000);
    },
  },
  {
    name: "a reset tells how much had arrived unread",
    async run(rig) {
      const { client, server } = await rig.connect();
      const writer = client.openUni().write(noise(1000));
      const reader = await rig.until(() => server.streams.find(({ size }) => size === 1000));
      reader.pause();
      await acknowledged(rig, writer.write(noise(30 * KIB)));
      writer.stream.reset(1n);
      await rig.until(() => reader.ending);
      expect([reader.size, reader.resetDetails?.unreadBytes]).toEqual([1000, 30 * KIB]);
      expect([reader.resetDetails?.reliableBytes ?? 0, writer.stream.undeliveredBytes]).toEqual([0, 0]);
    },
  },
  {
    name: "a FIN is known to have arrived while data before it is unread, and inside `data`",
    async run(rig) {
      const { client, server } = await rig.connect();
      const writer = client.openUni().write(bytes("a"));
      const reader = await rig.until(() => server.streams.find(({ size }) => size === 1));
      reader.pause();
      await acknowledged(rig, writer.write(noise(30 * KIB)));
      expect(reader.stream.endArrived).toBe(false);
      writer.stream.finish();
      await rig.poll(() => reader.stream.endArrived);
      expect([reader.size, reader.ending]).toEqual([1, undefined]);
      const seen = new Set<boolean | undefined>();
      reader.onEvent = (): void => void seen.add(reader.stream.endArrived);
      reader.resume();
      await rig.until(() => reader.ending);
      expect([...seen]).toEqual([true]);
    },
  },
  {
    name: "a reset is known to have arrived while its reliable bytes are delivered, and a stop is no ending",
    async run(rig) {
      const { client, server } = await rig.connect();
      server.readNothing();
      const [reset] = await Promise.all(
        times(2, () => client.openUni().write(bytes("ab"))).map((writer) =>
          acknowledged(rig, writer).then(() => writer),
        ),
      );
      await rig.until(() => server.streams.length === 2);
      const [first, second] = server.streams.toSorted((a, b) => Number(a.stream.id - b.stream.id)) as [
        Received,
        Received,
      ];
      second.stop(1n);
      expect([first.stream.endArrived, second.stream.endArrived]).toEqual([false, false]);
      const seen: unknown[] = [];
      first.onEvent = (): void => void seen.push([first.ending, first.stream.endArrived]);
      reset?.stream.reset(2n, { reliableBytes: 2 });
      await rig.until(() => first.ending);
      expect(seen).toEqual([
        [undefined, true],
        [2n, true],
      ]);
    },
  },
  ...(["have arrived", "are unsent", "wait for stream credit"] as const).map(
    (state): Case => ({
      name: `reliable bytes that ${state} reach a paused reader before their reset`,
      async run(rig) {
        const { client, server } = await rig.connect({ server: { maxUniStreams: 1 } });
        server.onStream = (reader): void => {
          if (blocker !== undefined && server.streams.length === 1) reader.resume();
        };
        const blocker = state === "wait for stream credit" ? client.openUni().write(bytes("x")) : undefined;
        const sent = noise(50 * KIB);
        const writer = client.openUni().write(sent);
        if (state === "have arrived") await acknowledged(rig, writer);
        writer.stream.reset(5n, { reliableBytes: 20_000 });
        blocker?.stream.finish();
        const reader: Received = await rig.until(() => server.streams.find(({ ending }) => ending === 5n));
        expect([reader.size, reader.resetDetails?.reliableBytes]).toEqual([20_000, 20_000]);
        expect(reader.buffer.equals(sent.subarray(0, 20_000))).toBe(true);
        const counted = (reader.resetDetails?.unreadBytes ?? 0) + (writer.stream.undeliveredBytes ?? 0);
        expect(counted).toBeGreaterThanOrEqual(sent.length - 20_000);
      },
    }),
  ),
  {
    name: "a stream that is reset while it waits for credit is flushed only once the reset has left",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { maxUniStreams: 1 } });
      const blocker = client.openUni().write(bytes("x"));
      const waiting = client.openUni().write(noise(10 * KIB));
      waiting.stream.reset(7n);
      let flushed = false;
      const done = waiting.stream.flushed().then(() => {
        flushed = true;
      });
      await rig.until(() => server.streams[0]?.size === 1);
      await quiet();
      expect([flushed, waiting.stream.undeliveredBytes]).toEqual([false, 10 * KIB]);
      blocker.stream.finish();
      await done;
      expect(await rig.until(() => server.streams[1]?.ending)).toBe(7n);
    },
  },
  {
    name: "on a slow link little is buffered, and a raised priority moves what is waiting",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connectSlowly();
      const bulk = client.openUni().pour(noise(1000 * KIB));
      const urgent = client.openUni();
      urgent.stream.setPriority(-1);
      expect(urgent.write(noise(100 * KIB)).stream.writable).toBe(false);
      urgent.stream.finish();
      const reader = await rig.until(() => server.streams.find(({ size }) => size >= 200 * KIB));
      const before = reader.size;
      expect(bulk.written - before).toBeLessThan(200 * KIB);
      urgent.stream.setPriority(1);
      await rig.until(() => server.streams.find(({ ending }) => ending));
      expect(reader.size - before).toBeLessThan(200 * KIB);
    },
  },
];
