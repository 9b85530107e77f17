import { expect } from "vitest";
import { Sent } from "../../support/peer.js";
import { bytes, type Case, KIB, noise, quiet, times } from "./rig.js";

/** Enough streams for a path with 5% loss to hit the frame in question. */
const MANY = 100;

export const streamCases: Case[] = [
  {
    name: "bytes arrive whole and in order, on both kinds of stream, from both ends",
    async run(rig) {
      const { client, server } = await rig.connect();
      const sent = noise(300 * KIB);
      const writers = [client, server].flatMap((end) => [end.openUni().pour(sent, 1021), end.open("bidi").write(sent)]);
      writers[1]?.stream.finish();
      writers[3]?.stream.finish();
      for (const end of [client, server]) {
        await rig.until(() => end.streams.length === 2 && end.streams.every((reader) => reader.ending === "fin"));
        expect(end.streams.map((reader) => reader.buffer.equals(sent))).toEqual([true, true]);
      }
      await rig.until(() => writers.every((writer) => writer.outcome === "finished"));
    },
  },
  {
    name: "the halves of a bidirectional stream end independently",
    async run(rig) {
      const { client, server } = await rig.connect();
      const streams = times(3, () => client.openBidi());
      for (const { sent: writer } of streams) writer.write(bytes("ask"));
      await rig.until(() => server.streams.filter((reader) => reader.size === 3).length === 3);
      streams[0]?.sent.stream.finish();
      streams[1]?.sent.stream.reset(5n);
      server.streams[2]?.stop(6n);
      await rig.until(() => server.streams[0]?.ending === "fin" && server.streams[1]?.ending === 5n);
      await rig.until(() => streams[2]?.sent.outcome === 6n);
      for (const reply of server.replies) reply.write(bytes("answer")).stream.finish();
      await rig.until(() => streams.every(({ received: reader }) => reader.ending !== undefined));
      expect(streams.map(({ received: reader }) => [reader.text, reader.ending])).toEqual(
        times(3, () => ["answer", "fin"]),
      );
    },
  },
  {
    name: "streams are announced in the order opened, with unique IDs",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connect();
      const writers = times(20, () => client.openUni());
      for (const [index, writer] of [...writers.entries()].reverse()) writer.write(bytes(`${index}`)).stream.finish();
      await rig.until(() => server.streams.filter((reader) => reader.ending).length === 20);
      expect(server.streams.map((reader) => reader.text)).toEqual(times(20, String));
      client.open("bidi").write(bytes("x"));
      await rig.until(() => server.streams[20]);
      const all = [...server.streams, server.openBidi().received];
      expect(new Set(all.map((reader) => reader.stream.id)).size).toBe(22);
    },
  },
  {
    name: "an empty FIN arrives, alone or after acknowledged data",
    async run(rig) {
      const { client, server } = await rig.connect();
      const writers = times(MANY, () => client.openUni().write(bytes("x")));
      await rig.until(() => server.streams.filter((reader) => reader.size === 1).length === MANY);
      await quiet();
      for (const { stream } of [...writers, ...times(MANY, () => client.openUni().write(new Uint8Array()))]) {
        stream.finish();
        await Promise.race([stream.flushed(), quiet()]);
      }
      await rig.until(() => server.streams.filter((reader) => reader.ending).length === 2 * MANY);
      expect(new Set(server.streams.map((reader) => reader.ending))).toEqual(new Set(["fin"]));
      await rig.until(() => writers.every((writer) => writer.outcome === "finished"));
    },
  },
  ...(["uni", "bidi"] as const).map(
    (direction): Case => ({
      name: `a reset with no data arrives on a ${direction} stream, with its code`,
      async run(rig) {
        const { client, server } = await rig.connect();
        const codes = times(MANY, BigInt);
        for (const code of codes) client.open(direction).stream.reset(code);
        await rig.until(() => server.streams.filter((reader) => reader.ending !== undefined).length === MANY);
        expect(new Set(server.streams.map((reader) => reader.ending))).toEqual(new Set(codes));
      },
    }),
  ),
  {
    name: "a reset with unsent data arrives while paused, never as a FIN, and the data is lost",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { streamWindow: 16 * KIB } });
      server.readNothing();
      const writers = times(MANY, () => client.openUni().write(noise(64 * KIB)));
      await rig.until(() => server.streams.length === MANY);
      for (const writer of writers) writer.stream.reset(0n);
      await rig.until(() => server.streams.every((reader) => reader.ending !== undefined));
      for (const reader of server.streams) reader.resume();
      await quiet();
      expect(server.streams.map((reader) => [reader.ending, reader.size])).toEqual(times(MANY, () => [0n, 0]));
    },
  },
  {
    name: "a stop's code is seen on an idle stream",
    async run(rig) {
      const { client, server } = await rig.connect();
      const writers = times(MANY, (index) => client.openUni().write(Uint8Array.of(index)));
      await rig.until(() => server.streams.filter((reader) => reader.size === 1).length === MANY);
      await quiet();
      for (const reader of server.streams) reader.stop(BigInt(reader.buffer.readUint8()));
      await rig.until(() => writers.every((writer) => writer.outcome !== undefined));
      expect(writers.map((writer) => writer.outcome)).toEqual(times(MANY, BigInt));
    },
  },
  {
    name: "a stop's code is seen when it travels with an acknowledgement, and later writes are ignored",
    async run(rig) {
      const { client, server } = await rig.connect();
      server.onStream = (reader): void => {
        reader.resume().onEvent = (): void => reader.stop(9n);
      };
      const writers = times(MANY, () => client.openUni().write(noise(3000)));
      await rig.until(() => writers.every((writer) => writer.outcome !== undefined));
      for (const writer of writers) writer.write(bytes("late")).stream.finish();
      await Promise.all(writers.map((writer) => writer.stream.flushed()));
      await quiet();
      expect(writers.map((writer) => writer.outcome)).toEqual(times(MANY, () => 9n));
    },
  },
  {
    name: "a stop that overtakes a stalled FIN is seen as a stop",
    async run(rig) {
      const { client, server } = await rig.connect({ server: { streamWindow: 16 * KIB } });
      server.readNothing();
      const writer = client.openUni().write(noise(64 * KIB));
      writer.stream.finish();
      (await rig.until(() => server.streams[0])).stop(3n);
      expect(await rig.until(() => writer.outcome)).toBe(3n);
    },
  },
  {
    name: "the opener of a bidirectional stream can stop the way back at once",
    async run(rig) {
      const { client, server } = await rig.connect();
      const { sent: writer, received: reader } = client.openBidi();
      reader.stop(8n);
      writer.write(bytes("x"));
      expect(await rig.until(() => server.replies[0]?.outcome)).toBe(8n);
    },
  },
  {
    name: "a later listen replaces a sending stream's listener",
    async run(rig) {
      const { client, server } = await rig.connect();
      const first = client.openUni().write(bytes("x"));
      const reader = await rig.until(() => server.streams[0]);
      const second = new Sent(first.stream, rig);
      reader.stop(4n);
      expect([await rig.until(() => second.outcome), first.outcome]).toEqual([4n, undefined]);
    },
  },
  {
    name: "codes are exact up to the largest",
    async run(rig) {
      const { client, server } = await rig.connect();
      const max = client.connection.maxErrorCode;
      expect(max).toBe(rig.subject.kind === "quic" ? 2n ** 62n - 1n : 2n ** 32n - 1n);
      for (const [index, code] of [0n, 29n, 30n, 255n, 256n, 2n ** 30n, 2n ** 31n, max - 1n, max].entries()) {
        const { sent: writer, received: reader } = client.openBidi();
        writer.write(bytes("x"));
        const reply = await rig.until(() => server.replies[index]);
        writer.stream.reset(code);
        reader.stop(code);
        expect(await rig.until(() => server.streams[index]?.ending)).toBe(code);
        expect(await rig.until(() => reply.outcome)).toBe(code);
      }
    },
  },
  {
    name: "a negative, fractional or oversized code throws and changes nothing",
    async run(rig) {
      const { client, server } = await rig.connect();
      const { sent: writer, received: reader } = client.openBidi();
      const uses = [
        (code: bigint): void => writer.stream.reset(code),
        (code: bigint): void => reader.stop(code),
        (code: bigint): void => client.connection.close(code, bytes("")),
      ];
      for (const use of uses) {
        for (const code of [-1n, client.connection.maxErrorCode + 1n, 2n ** 64n]) {
          expect(() => use(code)).toThrow(RangeError);
        }
        expect(() => use(1.5 as unknown as bigint)).toThrow();
      }
      writer.write(bytes("x")).stream.finish();
      (await rig.until(() => server.replies[0])).stream.finish();
      expect(await rig.until(() => server.streams[0]?.ending)).toBe("fin");
      expect(await rig.until(() => reader.ending)).toBe("fin");
    },
  },
  {
    name: "a write after an ending throws, and the first ending stands",
    async run(rig) {
      const { client, server } = await rig.connect();
      const finished = client.openUni().write(bytes("all"));
      finished.stream.finish();
      const reset = client.open("bidi");
      reset.stream.reset(1n);
      for (const { stream } of [finished, reset]) {
        expect(() => stream.write(bytes("x"))).toThrow();
        stream.finish();
        stream.reset(2n);
      }
      await rig.until(() => server.streams.filter((reader) => reader.ending).length === 2);
      expect(server.streams.map((reader) => `${reader.ending} ${reader.text}`).sort()).toEqual(["1 ", "fin all"]);
      for (const reader of [...server.streams, ...server.streams]) reader.stop(3n);
      expect(await rig.until(() => finished.outcome)).toBe("finished");
    },
  },
  {
    name: "a stream starts paused, and a pause from inside data holds back the rest and the FIN",
    async run(rig) {
      const { client, server } = await rig.connect();
      server.readNothing();
      const writer = client.openUni().pour(noise(20 * KIB));
      await rig.until(() => writer.outcome);
      const reader = await rig.until(() => server.streams[0]);
      reader.onEvent = (): void => reader.pause();
      while (reader.ending === undefined) {
        const count = reader.chunks.length;
        reader.resume();
        await rig.until(() => reader.chunks.length > count || reader.ending);
      }
      expect([reader.buffer.equals(noise(20 * KIB)), reader.ending]).toEqual([true, "fin"]);
    },
  },
  {
    name: "what arrives before listen is held",
    async run(rig) {
      const { port } = await rig.listen();
      const { client, server } = await rig.join(port, {}, "moqt-16");
      const writer = client.listen().openUni().write(bytes("early"));
      writer.stream.finish();
      for (let count = 0; count < 10; count++) {
        client.connection.sendDatagram(bytes("too"));
        await client.connection.flushed();
      }
      await rig.until(() => writer.outcome);
      await quiet();
      server.listen();
      await rig.until(() => server.streams[0]?.ending === "fin" && server.datagrams.length > 0);
      expect(server.streams[0]?.text).toBe("early");
    },
  },
];
