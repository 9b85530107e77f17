import { describe, expect, test } from "vitest";
import { connectedPair, memoryTransport, VirtualClock } from "../src/memory/index.js";

const bytes = (text) => new TextEncoder().encode(text);
const text = (data) => new TextDecoder().decode(data);

/** Logs all that a connection hears, as "time event". */
function watch(clock, connection, { paused = false } = {}) {
  const log = [];
  const streams = [];
  const note = (event) => log.push(`${clock.now()} ${event}`);
  const read = (stream) => {
    note(`stream ${stream.id}`);
    streams.push(stream);
    stream.listen({ data: (b) => note(text(b)), end: () => note("end"), reset: (code) => note(`reset ${code}`) });
    if (!paused) stream.resume();
  };
  connection.listen({
    uniStream: read,
    bidiStream: (stream) => read(stream.receive),
    datagram: (b) => note(`datagram ${text(b)}`),
    streamsBlocked: (direction) => note(`blocked ${direction}`),
    closed: (info) => note(`closed ${info.by} ${info.code} ${text(info.reason)}`),
  });
  return { log, streams };
}

describe("VirtualClock", () => {
  test("fires by time, equal times in the order set, and not what was cancelled", async () => {
    const clock = new VirtualClock();
    const fired = [];
    const set = (time, name) => clock.at(time, () => fired.push(`${name}@${clock.now()}`));
    set(5, "b");
    const cancelled = set(5, "x");
    set(0.5, "a");
    set(5, "c");
    set(11, "d");
    cancelled.cancel();
    cancelled.cancel();
    expect(clock.pendingTimers).toBe(4);
    await clock.advance(10);
    expect([fired, clock.now(), clock.pendingTimers]).toEqual([["a@0.5", "b@5", "c@5"], 10, 1]);
    set(3, "past");
    await clock.runUntilIdle();
    expect(fired.slice(3)).toEqual(["past@10", "d@11"]);
  });

  test("a promise chain settles before the next timer, and may set timers", async () => {
    const clock = new VirtualClock();
    const fired = [];
    clock.at(1, async () => {
      for (let i = 0; i < 500; i++) await null;
      fired.push("chain");
      for (let i = 0; i < 5; i++) await new Promise((resolve) => process.nextTick(resolve));
      clock.at(clock.now() + 1, () => fired.push(`set ${clock.now()}`));
    });
    clock.at(1, () => fired.push("next"));
    await clock.advance(9);
    expect(fired).toEqual(["chain", "next", "set 2"]);
  });

  test("endless timers and a throwing timer reject", async () => {
    const clock = new VirtualClock();
    clock.at(0, () => {
      throw new Error("boom");
    });
    await expect(clock.advance(0)).rejects.toThrow("boom");
    const again = () => clock.at(clock.now() + 1, again);
    again();
    await expect(clock.runUntilIdle(50)).rejects.toThrow("after 50 timers");
  });
});

describe("connectedPair", () => {
  test("keeps write boundaries and the latency, then holds no timer", async () => {
    const clock = new VirtualClock();
    const { client, server } = connectedPair({ clock, latencyMs: 7 });
    const { log } = watch(clock, server);
    const stream = client.openUni();
    stream.write(bytes("ab"));
    stream.write(bytes("c"));
    await clock.advance(3);
    stream.finish();
    await clock.runUntilIdle();
    expect(log).toEqual(["7 stream 2", "7 ab", "7 c", "10 end"]);
  });

  test.each(["streamWindow", "connectionWindow"])("%s cuts a write", async (window) => {
    const clock = new VirtualClock();
    const { client, server } = connectedPair({ clock, latencyMs: 1, server: { [window]: 3 } });
    const { log } = watch(clock, server);
    const stream = client.openUni();
    stream.write(bytes("abcde"));
    expect(stream.writable).toBe(false);
    await clock.runUntilIdle();
    expect([log, stream.writable]).toEqual([["1 stream 2", "1 abc", "3 de"], true]);
  });

  test("a reset discards what is unsent and what is unread", async () => {
    const clock = new VirtualClock();
    const { client, server } = connectedPair({ clock });
    const { log, streams } = watch(clock, server, { paused: true });
    const stream = client.openUni();
    stream.write(bytes("unread"));
    await clock.runUntilIdle();
    stream.write(bytes("unsent"));
    stream.reset(0n);
    await clock.runUntilIdle();
    streams[0].resume();
    await clock.runUntilIdle();
    expect(log).toEqual(["0 stream 2", "0 reset 0"]);
  });

  test.each([
    ["quic", []],
    ["webtransport", ["0 stream 2"]],
  ])("on %s a silent stream shows as %j until a later one speaks", async (kind, seen) => {
    const clock = new VirtualClock();
    const { client, server } = connectedPair({ clock, kind });
    const { log } = watch(clock, server);
    client.openUni();
    await clock.runUntilIdle();
    expect(log).toEqual(seen);
    client.openUni().write(bytes("x"));
    await clock.runUntilIdle();
    expect(log).toEqual(["0 stream 2", "0 stream 6", "0 x"]);
  });

  test("a close waits for a stalled stream only as long as it was told", async () => {
    const clock = new VirtualClock();
    const { client, server } = connectedPair({ clock, server: { streamWindow: 1 } });
    const { log } = watch(clock, server, { paused: true });
    client.openUni().write(bytes("ab"));
    client.close(4n, bytes("bye"), 40);
    await clock.runUntilIdle();
    expect(log).toEqual(["0 stream 2", "40 a", "40 closed peer 4 bye"]);
  });

  test("without keep-alives it times out after the last thing heard", async () => {
    const clock = new VirtualClock();
    const leg = { idleTimeoutMs: 100, keepAliveMs: 0 };
    const { client, server } = connectedPair({ clock, client: leg, server: leg });
    const { log } = watch(clock, server);
    await clock.advance(60);
    client.sendDatagram(bytes("d"));
    await clock.runUntilIdle();
    expect(log).toEqual(["60 datagram d", "160 closed transport 0 idle timeout"]);
  });

  test("cut closes both ends by transport", async () => {
    const clock = new VirtualClock();
    const { client, server, cut } = connectedPair({ clock });
    const logs = [watch(clock, client).log, watch(clock, server).log];
    cut("cable");
    await clock.runUntilIdle();
    expect(logs).toEqual([["0 closed transport 0 cable"], ["0 closed transport 0 cable"]]);
  });
});

describe("a link with a rate", () => {
  /** One packet a millisecond. */
  const slow = (options = {}) => {
    const clock = new VirtualClock();
    return { clock, ...connectedPair({ clock, latencyMs: 10, bytesPerSecond: 1_200_000, ...options }) };
  };
  const packets = (letter, count) => bytes(letter.repeat(1200 * count));
  const firstLetters = (log) => log.filter((line) => line.length > 1000).map((line) => line.slice(0, 4));

  test("equals take turns, and a raised priority moves what is waiting", async () => {
    const { clock, client, server } = slow();
    const { log } = watch(clock, server);
    const [a, b] = [client.openUni(), client.openUni()];
    a.write(packets("a", 4));
    b.write(packets("b", 3));
    expect([a.writable, b.writable]).toEqual([false, true]);
    await clock.advance(3.5);
    a.setPriority(-1);
    await clock.runUntilIdle();
    expect(firstLetters(log)).toEqual(["10 a", "11 b", "12 a", "13 b", "14 b", "15 a", "16 a"]);
    expect([a.writable, a.undeliveredBytes, client.deliveredBytes]).toEqual([true, 0, 8400]);
  });

  test("a close at its deadline fixes what was lost of streams and datagrams", async () => {
    const { clock, client, setRate } = slow({ bytesPerSecond: 1 });
    setRate("client", 1_200_000);
    const stream = client.openUni();
    stream.write(packets("a", 100));
    await clock.advance(24.5);
    for (let count = 0; count < 10; count++) client.sendDatagram(packets("d", 1));
    client.close(0n, bytes(""), 3);
    await clock.runUntilIdle();
    expect([stream.undeliveredBytes, client.unsentDatagramBytes]).toEqual([92 * 1200, 7 * 1200]);
  });

  test("datagrams wait their turn up to a bound, and flushed waits for them", async () => {
    const { clock, client } = slow();
    const results = Array.from({ length: 1000 }, () => client.sendDatagram(packets("d", 1)));
    const flushedAt = client.flushed().then(() => clock.now());
    await clock.runUntilIdle();
    expect([results.indexOf("queue-full"), await flushedAt, client.unsentDatagramBytes]).toEqual([874, 873, 0]);
  });

  test("a reset keeps its reliable bytes, and counts the rest as lost", async () => {
    const { clock, client, server } = slow({ server: { streamWindow: 1200 } });
    const { log } = watch(clock, server, { paused: true });
    const stream = client.openUni();
    stream.write(packets("a", 10));
    stream.reset(1n, { reliableBytes: 2400 });
    await clock.runUntilIdle();
    expect([firstLetters(log), log.at(-1), stream.undeliveredBytes]).toEqual([["10 a", "30 a"], "30 reset 1", 9600]);
  });
});

describe("liveness", () => {
  test("is absent unless asked for, and a killed end is still noticed", async () => {
    const clock = new VirtualClock();
    const { client, kill } = connectedPair({ clock });
    const { log } = watch(clock, client);
    expect([client.liveness, client.ping, clock.pendingTimers]).toEqual([undefined, undefined, 0]);
    await clock.advance(100_000);
    kill("server");
    await clock.runUntilIdle();
    // The timeout runs from the first keep-alive that gets no answer.
    expect(log).toEqual(["140000 closed transport 0 idle timeout"]);
  });

  test("keep-alives hold a session, until their first unanswered one times out", async () => {
    const clock = new VirtualClock();
    const legs = { client: { idleTimeoutMs: 300 }, server: { keepAliveMs: 0 } };
    const { client, server, kill } = connectedPair({ clock, latencyMs: 5, liveness: true, ...legs });
    const { log } = watch(clock, client);
    await clock.advance(1120);
    expect(client.liveness()).toEqual({ idleTimeoutMs: 30_000, silentMs: 20, idleMs: 1120 });
    expect(server.liveness()).toEqual({ idleTimeoutMs: 300, silentMs: 25, idleMs: 25 });
    kill("server");
    await clock.runUntilIdle();
    expect(log).toEqual(["1500 closed transport 0 idle timeout"]);
  });
});

test("memoryTransport connects in one round trip of virtual time", async () => {
  const clock = new VirtualClock();
  const transport = memoryTransport({ clock, latencyMs: 5 });
  const { port } = await transport.listen({ host: "a", port: 0, cert: "", key: "" }, (request) => request.accept("p"));
  const dialled = transport.dial({ kind: "quic", host: "a", port, protocols: ["p"] });
  await clock.runUntilIdle();
  expect([(await dialled).protocol, clock.now()]).toEqual(["p", 10]);
});
