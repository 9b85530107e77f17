import type { PacketPath } from "@moqtap/engine";
import { expect } from "vitest";
import type { Peer, Received, Sent } from "../../support/peer.js";
import { bytes, type Case, KIB, noise, quiet, type Rig, times } from "./rig.js";

const WINDOW = 64 * KIB;

function total(streams: readonly Received[]): number {
  return streams.reduce((sum, reader) => sum + reader.size, 0);
}

function outcomeOf(writer: Sent): Promise<void> {
  return new Promise((resolve) => {
    writer.onOutcome = resolve;
  });
}

/** Runs 10,000 streams through small limits, then checks that the limits are still there to be used. */
async function churn(rig: Rig, onStream: Peer["onStream"], use: (writer: Sent) => Promise<void>): Promise<void> {
  const { client, server } = await rig.connect({ server: { maxUniStreams: 200, connectionWindow: 256 * KIB } });
  server.onStream = onStream;
  const payload = noise(500);
  const work = async (): Promise<void> => {
    for (let count = 0; count < 100; count++) await use(client.openUni().write(payload));
  };
  await Promise.all(times(100, work));

  server.readNothing();
  // Half of each, because a receiver may save up credit before it returns any.
  await Promise.all(times(100, () => client.openUni().write(noise(KIB)).stream.flushed()));
  expect([client.closed, server.closed]).toEqual([undefined, undefined]);
}

export const flowCases: Case[] = [
  ...(["client", "server"] as const).map(
    (reading): Case => ({
      name: `a paused reader at the ${reading} stalls the writer at the stream's window, and no other stream`,
      async run(rig) {
        const pair = await rig.connect({ [reading]: { streamWindow: WINDOW } });
        const [from, to] = reading === "server" ? [pair.client, pair.server] : [pair.server, pair.client];
        to.readNothing();
        const sent = noise(10 * WINDOW);
        const writer = from.openUni().pour(sent);
        await rig.until(() => writer.written >= WINDOW - 4 * KIB && to.streams[0]);

        to.onStream = (reader): void => void reader.resume();
        from.openUni().pour(noise(2 * WINDOW));
        await rig.until(() => to.streams[1]?.ending);
        expect(writer.stream.writable).toBe(false);
        expect(writer.written).toBeLessThanOrEqual(WINDOW + 8 * KIB);

        to.streams[0]?.resume();
        await rig.until(() => to.streams[0]?.ending);
        expect(to.streams[0]?.buffer.equals(sent)).toBe(true);
      },
    }),
  ),
  {
    name: "paused readers stall the writers at the connection's window",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { connectionWindow: WINDOW } });
      server.readNothing();
      let left = 0;
      const writers = times(4, () => client.openUni());
      const send = async (writer: Sent): Promise<void> => {
        while (writer.written < 2 * WINDOW) {
          writer.write(noise(4 * KIB));
          rig.changed();
          await writer.stream.flushed();
          left += 4 * KIB;
          rig.changed();
        }
      };
      for (const writer of writers) void send(writer);
      await rig.until(() => left >= WINDOW - 5 * 4 * KIB && writers.every(({ stream }) => !stream.writable));
      await quiet();
      expect(left).toBeLessThanOrEqual(WINDOW);
      server.onStream = (reader): void => void reader.resume();
      for (const reader of server.streams) reader.resume();
      await rig.until(() => total(server.streams) === 8 * WINDOW);
    },
  },
  ...(["uni", "bidi"] as const).map(
    (direction): Case => ({
      name: `${direction} streams past the limit wait, say so, and open in order`,
      async run(rig) {
        const limit = direction === "uni" ? { maxUniStreams: 2 } : { maxBidiStreams: 2 };
        const { client, server } = await rig.connect({ server: limit });
        const writers = times(5, (index) => client.open(direction).write(bytes(`${index}`)));
        await rig.until(() => total(server.streams) >= 2 && client.blocked.length > 0);
        await quiet();
        expect(server.streams).toHaveLength(2);
        expect(client.blocked[0]).toBe(direction);
        expect(writers.map((writer) => writer.stream.writable)).toEqual([true, true, false, false, false]);

        // A stream can be ended while it waits.
        writers[3]?.stream.finish();
        writers[4]?.stream.reset(7n);
        server.onStream = (reader, reply): void => {
          reader.resume();
          reply?.stream.finish();
        };
        for (const reply of server.replies) reply.stream.finish();
        for (const writer of writers.slice(0, 2)) writer.stream.finish();
        await rig.until(() => writers[2]?.drains !== 0);
        writers[2]?.stream.finish();
        await rig.until(() => server.streams.filter((reader) => reader.ending).length === 5);
        const byId = server.streams.toSorted((a, b) => Number(a.stream.id - b.stream.id));
        expect(byId.map((reader) => reader.text + reader.ending)).toEqual(["0fin", "1fin", "2fin", "3fin", "7"]);
      },
    }),
  ),
  {
    name: "withheld stream credit is given only on release",
    needs: "withheld stream credit",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { maxUniStreams: 4 } });
      expect(server.connection.withholdStreamCredit(true)).toBe(true);
      for (let count = 0; count < 12; count++) client.openUni().write(bytes("x")).stream.finish();
      await rig.until(() => server.streams.filter((reader) => reader.ending).length >= 4);
      await quiet();
      expect(server.streams).toHaveLength(4);
      server.connection.withholdStreamCredit(false);
      await rig.until(() => total(server.streams) === 12);
    },
  },
  ...(["uni", "bidi"] as const).map(
    (direction): Case => ({
      name: `${direction} stream credit is spent exactly when the peer can open no more`,
      needs: "withheld stream credit",
      async run(rig) {
        const { client, server } = await rig.connect({ server: { maxUniStreams: 4, maxBidiStreams: 4 } });
        const spent = (which = direction): boolean | undefined => server.connection.streamCreditSpent?.(which);
        server.connection.withholdStreamCredit(true);
        // HTTP/3 leaves room for streams of its own, which a peer need not use.
        for (let count = 0; ; count++) {
          const before = spent();
          const { stream } = client.open(direction);
          expect(before).toBe(!stream.writable);
          if (before) break;
          stream.write(bytes("x"));
          stream.finish();
          await rig.until(() => server.streams[count]?.ending);
          server.replies[count]?.stream.finish();
        }
        expect(server.streams.length).toBeGreaterThanOrEqual(4);
        expect(spent(direction === "uni" ? "bidi" : "uni")).toBe(false);
        server.connection.withholdStreamCredit(false);
        await rig.poll(() => spent() === false);
      },
    }),
  ),
  {
    name: "stream credit and the connection's window come back after 10,000 stopped streams",
    run: (rig) => churn(rig, (reader) => reader.stop(1n), outcomeOf),
  },
  {
    name: "stream credit and the connection's window come back after 10,000 streams reset unread",
    run: (rig) =>
      churn(
        rig,
        () => {},
        (writer) => writer.stream.flushed().then(() => writer.stream.reset(1n)),
      ),
  },
  ...[undefined, 2 * WINDOW].flatMap((connectionWindow): Case[] => {
    const when = connectionWindow === undefined ? "with room in the window" : "when the connection's window is short";
    const server = connectionWindow === undefined ? {} : { connectionWindow };
    return [
      {
        name: `streams of equal priority share fairly, ${when}`,
        async run(rig) {
          const pair = await rig.connect({ server });
          const size = 1000 * KIB;
          times(3, () => pair.client.openUni().pour(noise(size), 8 * KIB));
          const { streams: readers } = pair.server;
          const sizes = await rig.until(() => readers.some((each) => each.ending) && readers.map((each) => each.size));
          expect(sizes).toHaveLength(3);
          expect(Math.min(...sizes)).toBeGreaterThan(size / 4);
        },
      },
      {
        name: `a higher priority goes first, ${when}`,
        async run(rig) {
          const pair = await rig.connect({ server });
          const size = 1000 * KIB;
          times(4, () => pair.client.openUni().write(noise(size)));
          const control = pair.client.open("bidi");
          control.stream.setPriority(1);
          control.pour(noise(size), size);
          const { streams: readers } = pair.server;
          const isControl = (reader: Received): boolean => reader.ending === "fin";
          const bulk = await rig.until(() => readers.some(isControl) && total(readers) - size);
          expect(bulk).toBeLessThan(2 * size);
        },
      },
    ];
  }),
  {
    name: "flushed waits for flow control, and resolves when the bytes never can leave",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { streamWindow: WINDOW } });
      server.readNothing();
      const flushed: string[] = [];
      const stall = async (name: string): Promise<[Sent, Received]> => {
        const index = server.streams.length;
        const writer = client.openUni().write(noise(2 * WINDOW));
        void writer.stream.flushed().then(() => {
          flushed.push(name);
          rig.changed();
        });
        return [writer, await rig.until(() => server.streams[index])];
      };
      const [, read] = await stall("read");
      const [, stopped] = await stall("stopped");
      const [reset] = await stall("reset");
      await stall("closed");
      await quiet();
      expect(flushed).toEqual([]);
      read.resume();
      await rig.until(() => flushed[0]);
      stopped.stop(0n);
      await rig.until(() => flushed[1]);
      reset.stream.reset(0n);
      await rig.until(() => flushed[2]);
      client.connection.close(0n, bytes(""), 0);
      await rig.until(() => flushed[3]);
      expect(flushed).toEqual(["read", "stopped", "reset", "closed"]);
    },
  },
  {
    name: "flushed bytes cannot be overtaken",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connect();
      await client
        .openUni()
        .write(noise(40 * KIB))
        .stream.flushed();
      const urgent = client.openUni();
      urgent.stream.setPriority(1);
      urgent.write(bytes("!"));
      expect(await rig.until(() => server.streams[1]?.size === 1 && server.streams[0]?.size)).toBe(40 * KIB);
    },
  },
  {
    name: "flushed resolves only after the packets have gone out",
    needs: "packets",
    cleanOnly: true,
    async run(rig) {
      let sent = 0;
      const path: PacketPath = {
        inbound: (packet, deliver) => deliver(packet),
        outbound(packet, deliver) {
          sent += packet.length;
          deliver(packet);
        },
      };
      const { client } = await rig.connect({ client: { packets: () => path } });
      sent = 0;
      await client
        .openUni()
        .write(noise(500 * KIB))
        .stream.flushed();
      expect(sent).toBeGreaterThan(500 * KIB);
      sent = 0;
      times(10, () => client.connection.sendDatagram(noise(1000)));
      await client.connection.flushed();
      expect(sent).toBeGreaterThan(10_000);
    },
  },
];
