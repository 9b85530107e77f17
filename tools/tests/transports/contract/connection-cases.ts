import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { bytes, type Case, failureOf, KIB, noise, PROTOCOL, quiet, times } from "./rig.js";

const text = (data: Uint8Array): string => Buffer.from(data).toString();

export const connectionCases: Case[] = [
  {
    name: "datagrams arrive whole up to the stated size, and a larger one is refused",
    async run(rig) {
      const { client, server } = await rig.connect();
      for (const [from, to] of [
        [client, server],
        [server, client],
      ] as const) {
        const { connection } = from;
        expect(connection.maxDatagramSize).toBeGreaterThanOrEqual(1000);
        expect(connection.sendDatagram(noise(connection.maxDatagramSize + 1))).toBe("too-large");
        for (const sent of [noise(connection.maxDatagramSize), noise(1), Buffer.alloc(0)]) {
          expect(connection.sendDatagram(sent)).toBe("sent");
          await connection.flushed();
          await rig.insist(
            () => connection.sendDatagram(sent),
            () => to.datagrams.some((datagram) => sent.equals(datagram.bytes)),
          );
        }
        if (!rig.lossy) expect(to.datagrams).toHaveLength(3);
      }
    },
  },
  {
    name: "stats give a round-trip time",
    async run(rig) {
      const { client } = await rig.connect();
      const writer = client.openUni().pour(noise(10 * KIB));
      await rig.until(() => writer.outcome);
      const { rttMs, sentPackets, lostPackets } = client.connection.stats();
      expect(rttMs).toBeGreaterThanOrEqual(0);
      expect(rttMs).toBeLessThan(30_000);
      if (sentPackets !== undefined) expect(sentPackets).toBeGreaterThan(lostPackets ?? 0);
    },
  },
  ...(["client", "server"] as const).map(
    (closing): Case => ({
      name: `a close by the ${closing} drains first, and carries its code and reason`,
      async run(rig) {
        const pair = await rig.connect({ client: { streamWindow: 64 * KIB }, server: { streamWindow: 64 * KIB } });
        const [from, to] = closing === "client" ? [pair.client, pair.server] : [pair.server, pair.client];
        const sent = noise(200 * KIB);
        from.openUni().write(sent).stream.finish();
        const code = from.connection.maxErrorCode;
        from.connection.close(code, bytes("adiós: 1"), 30_000);
        const info = await rig.closeOf(to);
        expect([info.by, info.code, text(info.reason)]).toEqual(["peer", code, "adiós: 1"]);
        expect([to.streams[0]?.buffer.equals(sent), to.streams[0]?.ending]).toEqual([true, "fin"]);
        const own = await rig.until(() => from.closeInfo);
        expect([own.by, own.code, text(own.reason)]).toEqual(["local", code, "adiós: 1"]);
      },
    }),
  ),
  {
    name: "a close with code zero and no reason is still the peer's",
    async run(rig) {
      const { client, server } = await rig.connect();
      client.connection.close(0n, bytes(""));
      const info = await rig.closeOf(server);
      expect([info.by, info.code, info.reason.length]).toEqual(["peer", 0n, 0]);
    },
  },
  {
    name: "a long reason is cut to fit",
    async run(rig) {
      const { client, server } = await rig.connect();
      const reason = noise(5000).toString("hex");
      client.connection.close(2n, bytes(reason));
      const info = await rig.closeOf(server);
      expect([info.by, info.code]).toEqual(["peer", 2n]);
      expect(info.reason.length).toBeGreaterThan(500);
      expect(text(info.reason)).toBe(reason.slice(0, info.reason.length));
    },
  },
  {
    name: "a close does not wait for ever on a stalled stream, and cut streams get no ending",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { streamWindow: 16 * KIB } });
      const open = client.openBidi();
      open.sent.write(bytes("open"));
      await rig.until(() => server.streams[0]?.size === 4);
      server.readNothing();
      client
        .openUni()
        .write(noise(64 * KIB))
        .stream.finish();
      await rig.until(() => server.streams[1]);
      client.connection.close(1n, bytes(""));
      expect((await rig.closeOf(server)).code).toBe(1n);
      server.streams[1]?.resume();
      await rig.until(() => client.closed);
      await quiet();
      expect([...server.streams, open.received].map((reader) => reader.ending)).toEqual(times(3, () => undefined));
      expect([open.sent.outcome, server.replies[0]?.outcome]).toEqual([undefined, undefined]);
    },
  },
  {
    name: "opening after one's own close throws, and what races with the peer's close is ignored",
    async run(rig) {
      const { client, server } = await rig.connect();
      const { sent: writer, received: reader } = server.openBidi();
      client.connection.close(1n, bytes("first"));
      client.connection.close(2n, bytes("second"));
      expect(() => client.connection.openUni()).toThrow();
      expect(() => client.connection.openBidi()).toThrow();
      expect(client.connection.sendDatagram(bytes("x"))).toBe("closed");
      expect((await rig.closeOf(server)).code).toBe(1n);

      for (const each of [writer, server.openUni(), server.open("bidi")]) {
        each.write(bytes("x")).stream.setPriority(1);
        each.stream.finish();
        await each.stream.flushed();
      }
      reader.stop(0n);
      expect(server.connection.sendDatagram(bytes("x"))).toBe("closed");
      await server.connection.flushed();
      server.connection.withholdStreamCredit(true);
      expect(server.connection.stats().rttMs).toBeGreaterThanOrEqual(0);
      server.connection.close(3n, bytes(""));
      await quiet();
    },
  },
  {
    name: "a close that arrives before listen is held",
    cleanOnly: true,
    async run(rig) {
      const { port } = await rig.listen();
      const { client, server } = await rig.join(port, {}, PROTOCOL);
      server.listen().connection.close(4n, bytes("full"));
      await rig.until(() => server.closed);
      await quiet();
      const info = await rig.closeOf(client.listen());
      expect([info.by, info.code]).toEqual(["peer", 4n]);
    },
  },
  {
    name: "without keep-alives a silent connection times out, and with them it lives",
    cleanOnly: true,
    async run(rig) {
      const kept = await rig.connect({ client: { idleTimeoutMs: 2000, keepAliveMs: 100 }, server: { keepAliveMs: 0 } });
      await sleep(300);
      const silent = await rig.connect({ client: { idleTimeoutMs: 2000, keepAliveMs: 0 }, server: { keepAliveMs: 0 } });
      for (const end of [silent.client, silent.server]) {
        const info = await rig.until(() => end.closeInfo);
        expect([info.by, info.code, info.reason.length > 0]).toEqual(["transport", 0n, true]);
      }
      expect([kept.client.closed, kept.server.closed]).toEqual([undefined, undefined]);
    },
  },
  {
    name: "closing a server lets a closing connection finish, cuts the rest and frees the port",
    cleanOnly: true,
    async run(rig) {
      const listener = await rig.listen();
      const closing = await rig.join(listener.port, {}, PROTOCOL);
      const cut = await rig.join(listener.port, {}, PROTOCOL);
      for (const end of [closing.client, closing.server, cut.client, cut.server]) end.listen();
      closing.server.openUni().write(noise(100 * KIB));
      closing.server.connection.close(5n, bytes(""), 30_000);
      await listener.close();
      expect((await rig.closeOf(closing.client)).code).toBe(5n);
      expect(closing.client.streams[0]?.size).toBe(100 * KIB);
      await rig.until(() => cut.client.closed && cut.server.closed);
      expect((await rig.listen({ port: listener.port })).port).toBe(listener.port);
    },
  },
  {
    name: "packets can be impaired, or the option is rejected",
    cleanOnly: true,
    async run(rig) {
      const seen = { paths: 0, inbound: 0, outbound: 0, closed: 0 };
      const pass = (way: "inbound" | "outbound") => (packet: Uint8Array, deliver: (packet: Uint8Array) => void) => {
        seen[way]++;
        deliver(packet);
      };
      const close = (): void => {
        seen.closed++;
        rig.changed();
      };
      const packets = () => {
        seen.paths++;
        return { inbound: pass("inbound"), outbound: pass("outbound"), close };
      };
      if (rig.subject.cannot?.packets !== undefined) {
        expect((await failureOf(rig.listen({ packets }))).failure).toBe("unsupported");
        expect((await failureOf(rig.dial((await rig.listen()).port, { packets }))).failure).toBe("unsupported");
        return;
      }
      const { client } = await rig.connect({ client: { packets }, server: { packets } });
      client.connection.close(0n, bytes(""));
      await rig.until(() => seen.closed === 2);
      expect([seen.paths, seen.inbound > 0, seen.outbound > 0]).toEqual([2, true, true]);
    },
  },
];
