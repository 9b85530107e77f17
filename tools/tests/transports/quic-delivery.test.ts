// What QUIC owes on a path that stalls, loses or narrows: delivery at a close, priority, liveness and datagrams.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bytes, failureOf, KIB, noise, PROTOCOL, quiet, Rig, times } from "./contract/rig.js";

const skip = quicUnavailableReason();
const NONE = bytes("");
const LONG_MS = 60_000;
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

/** A path whose outbound packets are lost while `drops` says so, or wait between `hold` and `release`. */
class Valve {
  drops = (_packet) => false;
  #held;
  packets = () => ({
    inbound: (packet, deliver) => deliver(packet),
    outbound: (packet, deliver) => {
      if (this.drops(packet)) return;
      if (this.#held) this.#held.push(() => deliver(packet));
      else deliver(packet);
    },
  });

  hold() {
    this.#held = [];
  }

  release() {
    const held = this.#held;
    this.#held = undefined;
    for (const send of held) send();
  }
}

describe.skipIf(skip).each(["quic", "webtransport"])(skip ? `%s (skipped: ${skip})` : "%s", (kind) => {
  function newRig() {
    const rig = new Rig({ name: "quinn", transport: quicTransport, kind });
    onTestFinished(async () => {
      await rig.tearDown();
      expect(rig.breaches).toEqual([]);
    });
    return rig;
  }

  /** The client's packets go through `valve`. */
  async function connect(server = {}, client = {}) {
    const [rig, valve] = [newRig(), new Valve()];
    return { rig, valve, ...(await rig.connect({ server, client: { ...client, packets: valve.packets } })) };
  }

  describe("the end of a connection", () => {
    test.each([
      ["peer", "before"],
      ["peer", "after"],
      ["transport", "before"],
      ["transport", "after"],
    ])("by the %s delivers all to paused streams, with listen called %s it", async (by, when) => {
      const [rig, valve] = [newRig(), new Valve()];
      const { port } = await rig.listen();
      const options = { packets: valve.packets, idleTimeoutMs: by === "transport" ? 1500 : LONG_MS };
      const { client, server } = await rig.join(port, options, PROTOCOL);
      if (when === "before") server.readNothing();
      else server.onStream = (reader) => reader.pause();
      if (when === "before") server.listen();
      const sent = noise(100 * KIB);
      client.listen().connection.sendDatagram(bytes("datagram"));
      const [whole, cut] = [client.openUni().write(sent), client.openUni().write(sent)];
      whole.stream.finish();
      // It says nothing, so on WebTransport the next one is not announced at once.
      client.openBidi().sent.stream.setPriority(-1);
      client.openBidi().sent.write(bytes("last")).stream.finish();
      await eventually(() => expect([whole.outcome, cut.stream.undeliveredBytes]).toEqual(["finished", 0]));
      if (by === "peer") client.connection.close(7n, NONE, LONG_MS);
      else valve.drops = () => true;
      await rig.until(() => client.closed);
      if (when === "after") server.listen();

      expect((await rig.until(() => server.closed)).by).toBe(by);
      const got = server.streams.filter((each) => each.size > 0);
      const summary = got.map((each) => `${each.buffer.equals(sent) ? "all" : each.text} ${each.ending}`);
      expect(summary.sort()).toEqual(["all fin", "all undefined", "last fin"]);
      expect(server.datagrams.map((each) => each.bytes)).toEqual([bytes("datagram")]);
    });

    test("waits for streams without credit, resets and datagrams", async () => {
      const { rig, client, server } = await connect({ maxUniStreams: 1 });
      server.connection.withholdStreamCredit(true);
      const writers = times(3, (index) => client.openUni().write(bytes(`${index}`)));
      for (const writer of writers.slice(0, 2)) writer.stream.finish();
      writers[2].stream.reset(5n);
      times(100, () => client.connection.sendDatagram(noise(1000)));
      client.connection.close(1n, NONE, LONG_MS);
      await sleep(300);
      expect([server.closed, writers[1].stream.undeliveredBytes]).toEqual([undefined, 1]);
      server.connection.withholdStreamCredit(false);
      await rig.until(() => server.closed);
      expect(server.streams.map((each) => each.text + each.ending)).toEqual(["0fin", "1fin", "5"]);
      expect([server.datagrams.length, client.connection.unsentDatagramBytes]).toEqual([100, 0]);
      expect(client.connection.deliveredBytes).toBeGreaterThan(100_000);
    });

    test("waits for a stop that is lost at first", async () => {
      const { rig, valve, client, server } = await connect();
      const writer = server.openUni().write(bytes("x"));
      await eventually(() => expect(writer.stream.undeliveredBytes).toBe(0));
      await quiet();
      valve.drops = () => true;
      client.streams[0].stop(6n);
      client.connection.close(1n, NONE, LONG_MS);
      await sleep(20);
      valve.drops = () => false;
      await rig.until(() => server.closed);
      expect(writer.outcome).toBe(6n);
    });

    test("is not held up by a last datagram that is lost", async () => {
      const { rig, valve, client, server } = await connect();
      await quiet();
      valve.drops = (packet) => packet.length > 900;
      client.connection.sendDatagram(noise(1000));
      client.connection.close(1n, NONE, LONG_MS);
      expect((await rig.until(() => server.closed)).code).toBe(1n);
    });

    test.each(["a later call", "closing the server"])("is brought forward by %s, and counts the loss", async (how) => {
      const rig = newRig();
      const listener = await rig.listen();
      const { client, server } = await rig.join(listener.port, { streamWindow: 16 * KIB }, PROTOCOL);
      client.listen().readNothing();
      const { stream } = server
        .listen()
        .openUni()
        .write(noise(100 * KIB));
      server.connection.close(1n, NONE, LONG_MS);
      await eventually(() => expect(stream.undeliveredBytes).toBeLessThan(85 * KIB));
      if (how === "a later call") for (const ms of [10, LONG_MS]) server.connection.close(2n, NONE, ms);
      else await listener.close();
      expect((await rig.until(() => server.closed && client.closed)).code).toBe(1n);
      expect(stream.undeliveredBytes).toBe(100 * KIB - client.streams[0].size);
    });

    test("reaches a silent peer after a burst of loss", async () => {
      const { rig, valve, client, server } = await connect({ keepAliveMs: 0 });
      await quiet();
      let packets = 0;
      valve.drops = () => ++packets <= 4;
      client.connection.close(9n, NONE);
      expect(await rig.until(() => server.closed)).toMatchObject({ by: "peer", code: 9n });
    });
  });

  describe("on a congested path", () => {
    test("a writer is stalled after little, and a reset fixes what it lost", async () => {
      const { rig, valve, client } = await connect();
      valve.hold();
      const writer = client.openUni().pour(noise(1000 * KIB));
      await quiet();
      expect([writer.stream.writable, writer.written < 64 * KIB]).toEqual([false, true]);
      const { written } = writer;
      writer.stream.reset(1n);
      valve.release();
      const next = client.openUni().pour(noise(100 * KIB));
      await rig.until(() => next.outcome);
      expect([writer.stream.undeliveredBytes, next.stream.undeliveredBytes]).toEqual([written, 0]);
    });

    test.each([
      ["up", [1, 2 ** 31 - 1]],
      ["down", [-(2 ** 31), 0]],
    ])("waiting data moves %s", async (_, priorities) => {
      const { rig, valve, client, server } = await connect();
      valve.hold();
      const writers = times(2, () => client.openUni());
      writers[0].stream.setPriority(1);
      for (const writer of writers) writer.write(noise(500 * KIB)).stream.finish();
      await quiet();
      for (const [index, { stream }] of writers.entries()) stream.setPriority(priorities[index]);
      valve.release();
      const overtaken = await rig.until(() => server.streams[1]?.ending && server.streams[0].size);
      expect(overtaken).toBeLessThan(200 * KIB);
    });

    test("queued bytes do not use up the connection's credit ahead of an urgent stream", async () => {
      const { rig, valve, client, server } = await connect({ connectionWindow: 256 * KIB });
      server.onStream = (reader, reply) => reply && reader.resume();
      valve.hold();
      client.openUni().write(noise(1000 * KIB));
      await quiet();
      const urgent = client.open("bidi");
      urgent.stream.setPriority(1);
      urgent.write(noise(50 * KIB)).stream.finish();
      valve.release();
      expect((await rig.until(() => server.streams.find((each) => each.ending))).size).toBe(50 * KIB);
    });

    test("a flood of datagrams does not silence streams", async () => {
      const { rig, client, server } = await connect();
      times(900, () => client.connection.sendDatagram(noise(1100)));
      client.openUni().pour(noise(50 * KIB));
      await rig.until(() => server.streams[0]?.ending);
      expect(server.datagrams.length).toBeLessThan(600);
    });
  });

  describe("liveness", () => {
    test("an acknowledged ping ends silence, and only the peer's own packet ends idleness", async () => {
      const { rig, client, server } = await connect({ keepAliveMs: 0 }, { keepAliveMs: 0, idleTimeoutMs: 50_000 });
      expect([client, server].map((end) => end.connection.liveness().idleTimeoutMs)).toEqual([30_000, 50_000]);
      expect(rig.requests[0].idleTimeoutMs).toBe(50_000);
      await eventually(() => expect(client.connection.liveness().silentMs).toBeGreaterThan(400));
      client.connection.ping();
      await eventually(() => expect(client.connection.liveness().silentMs).toBeLessThan(400));
      expect(client.connection.liveness().idleMs).toBeGreaterThan(400);
      server.connection.ping();
      await eventually(() => expect(client.connection.liveness().idleMs).toBeLessThan(400));
    });

    test("accept announces an idle timeout, on WebTransport to the next client", async () => {
      const rig = newRig();
      const { port } = await rig.listen();
      const announced = [];
      for (const [index, ms] of [7000, undefined, 2 ** 62].entries()) {
        const dialled = rig.dial(port);
        await (await rig.until(() => rig.requests[index])).accept(PROTOCOL, ms);
        announced.push((await dialled).liveness().idleTimeoutMs);
      }
      expect(announced).toEqual(kind === "quic" ? [7000, 30_000, 2 ** 31 - 1] : [30_000, 7000, 7000]);
      expect((await failureOf(rig.requests[0].accept(PROTOCOL, -1))).message).toContain("idleTimeoutMs");
    });
  });

  describe("datagrams", () => {
    test("the largest is taken before the path is probed, and arrives", async () => {
      const [rig, valve] = [newRig(), new Valve()];
      valve.drops = (packet) => packet.length > 1200;
      const { client, server } = await rig.connect({ client: { packets: valve.packets } });
      const sent = noise(client.connection.maxDatagramSize);
      expect([sent.length > 1400, client.connection.sendDatagram(sent)]).toEqual([true, "sent"]);
      valve.drops = () => false;
      expect(sent.equals(await rig.until(() => server.datagrams[0]?.bytes))).toBe(true);
      expect([client.connection.maxDatagramSize, client.connection.unsentDatagramBytes]).toEqual([sent.length, 0]);
    });

    test("one that the path cannot carry is counted, and holds up no other", async () => {
      const [rig, valve] = [newRig(), new Valve()];
      valve.drops = (packet) => packet.length > 1280;
      const { client, server } = await rig.connect({ client: { packets: valve.packets } });
      for (const size of [1400, 100]) client.connection.sendDatagram(noise(size));
      await rig.until(() => server.datagrams[0]);
      await client.connection.flushed();
      expect([server.datagrams.length, client.connection.unsentDatagramBytes]).toEqual([1, 1400]);
    });

    test("when the MTU falls, each has either left or is counted", async () => {
      const { rig, valve, client, server } = await connect();
      client.connection.sendDatagram(noise(1400));
      await rig.until(() => server.datagrams[0]);
      let left = 0;
      valve.drops = (packet) => {
        // A probe of the MTU is never of this size.
        if (packet.length > 1360 && packet.length < 1385) left++;
        return packet.length > 1280;
      };
      times(300, () => [1340, 50].map((size) => client.connection.sendDatagram(noise(size))));
      await client.connection.flushed();
      const unsent = client.connection.unsentDatagramBytes / 1340;
      expect([Number.isInteger(unsent), unsent > 0, unsent + left <= 300]).toEqual([true, true, true]);
    });

    test("those that a close cuts off are counted", async () => {
      const { rig, valve, client, server } = await connect();
      await quiet();
      valve.hold();
      times(200, () => client.connection.sendDatagram(noise(1000)));
      client.connection.close(0n, NONE, 0);
      await quiet();
      valve.release();
      await rig.until(() => client.closed && (server.closed || kind === "quic"));
      await quiet();
      expect(client.connection.unsentDatagramBytes).toBe((200 - server.datagrams.length) * 1000);
    });
  });

  describe("memory", () => {
    setFlagsFromString("--expose-gc");
    const collect = runInNewContext("gc");
    const survivors = (references) => {
      collect();
      return references.filter((reference) => reference.deref()).length;
    };

    test("a stream reset without credit keeps neither bytes nor listener, and is flushed once it has left", async () => {
      const { rig, client, server } = await connect({ maxUniStreams: 1 });
      const first = client.openUni().write(bytes("x"));
      const stream = client.connection.openUni();
      const references = [{ drain() {}, stopped() {}, finished() {} }, noise(KIB)].map((each) => new WeakRef(each));
      stream.listen(references[0].deref());
      stream.write(references[1].deref());
      stream.reset(3n);
      let flushed = false;
      const flush = stream.flushed().then(() => (flushed = true));
      await quiet();
      expect([flushed, survivors(references)]).toEqual([false, 0]);
      first.stream.finish();
      await flush;
      expect(await rig.until(() => server.streams[1]?.ending)).toBe(3n);
    });

    test.each(["finish", "reset", "stop", "finish and stop", "reset and stop"])("%s frees a stream", async (how) => {
      const rig = newRig();
      const { port } = await rig.listen({ maxUniStreams: 10, connectionWindow: 8 * KIB });
      const dialled = rig.dial(port);
      const server = await rig.accept(await rig.until(() => rig.requests[0]), PROTOCOL);
      const client = await dialled;
      const references = [];
      const ignore = () => {};
      const rest = { bidiStream: ignore, datagram: ignore, streamsBlocked: ignore, closed: ignore };
      client.listen({ ...rest, uniStream: ignore });
      server.listen({
        ...rest,
        uniStream(stream) {
          references.push(new WeakRef(stream));
          stream.listen({ data: ignore, end: ignore, reset: ignore });
          if (how.includes("stop")) stream.stop(1n);
          else stream.resume();
        },
      });
      times(50, () => {
        const stream = client.openUni();
        references.push(new WeakRef(stream));
        stream.listen({ drain: ignore, stopped: ignore, finished: ignore });
        stream.write(noise(5 * KIB));
        if (how.includes("finish")) stream.finish();
        if (how.includes("reset")) stream.reset(2n);
        void stream.flushed();
      });
      await eventually(() => expect(references).toHaveLength(100));
      await eventually(() => expect(survivors(references)).toBe(0));
    });
  });
});
