import { VirtualClock } from "@moqtap/engine/memory";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Network, networkPresets } from "../src/network/index.js";

/** One connection of a dialling end. Packets carry their number, from 1. */
function connection(settings, seed = 0) {
  const clock = new VirtualClock();
  const network = new Network({ clock, end: "dial", seed, settings });
  const path = network.path();
  const arrivals = [];
  let sent = 0;
  function send(count = 1, size = 125, way = "outbound") {
    for (let index = 0; index < count; index++) {
      const packet = Buffer.alloc(size);
      packet.writeUInt32BE(++sent);
      path[way](packet, (got) => arrivals.push({ number: got.readUInt32BE(), time: clock.now() }));
    }
  }
  async function sendEvery(ms, count) {
    for (let index = 0; index < count; index++) clock.at(clock.now() + index * ms, () => send());
    await clock.runUntilIdle();
  }
  const numbers = () => arrivals.map((arrival) => arrival.number);
  const times = () => arrivals.map((arrival) => arrival.time);
  return { clock, network, path, arrivals, send, sendEvery, numbers, times };
}

const ascending = (values) => values.toSorted((a, b) => a - b);

test("with no settings a packet passes at once, with no timer", () => {
  const { send, numbers, clock } = connection({});
  send(3);
  expect([numbers(), clock.pendingTimers]).toEqual([[1, 2, 3], 0]);
});

test("random loss has its rate, and the seed alone picks the packets", () => {
  const survivors = (seed, more = {}) => {
    const { send, numbers } = connection({ loss: 0.1, ...more }, seed);
    send(10_000);
    return [...new Set(numbers())];
  };
  expect(survivors(1).length / 10_000).toBeCloseTo(0.9, 1.7);
  expect(survivors(1, { duplicate: 0.5 })).toEqual(survivors(1));
  expect(survivors(2)).not.toEqual(survivors(1));
});

test("bursty loss has its share and its mean run", () => {
  const { send, numbers } = connection({ burstLoss: { probability: 0.2, meanLength: 5 } });
  send(30_000);
  const runs = numbers().filter((number, index, all) => number - (all[index - 1] ?? 0) > 1).length;
  const lost = 30_000 - numbers().length;
  expect(lost / 30_000).toBeCloseTo(0.2, 1.3);
  expect(lost / runs).toBeCloseTo(5, 0);
});

test("every nth packet is lost", () => {
  const { send, numbers } = connection({ dropEveryNth: 3 });
  send(7);
  expect(numbers()).toEqual([1, 2, 4, 5, 7]);
});

test("jitter spreads the delay both ways", async () => {
  const { sendEvery, arrivals } = connection({ delayMs: 50, jitterMs: 10 });
  await sendEvery(100, 200);
  const delays = ascending(arrivals.map(({ number, time }) => time - (number - 1) * 100));
  expect([Math.floor(delays[0]), Math.ceil(delays.at(-1))]).toEqual([40, 60]);
});

test("jitter never reorders", async () => {
  const { sendEvery, numbers } = connection({ delayMs: 5, jitterMs: 10 });
  await sendEvery(1, 200);
  expect(numbers()).toEqual(Array.from({ length: 200 }, (_, index) => index + 1));
});

test("a rate spaces packets out, and a full queue drops the tail", async () => {
  const { send, clock, times, network } = connection({ bitsPerSecond: 100_000, queueMs: 30, delayMs: 5 });
  send(6);
  await clock.advance(100);
  send();
  await clock.runUntilIdle();
  expect(times()).toEqual([15, 25, 35, 45, 115]);
  expect(network.counters().up.queueDropped).toBe(2);
});

test("a reordered packet comes late by reorderMs, and the others do not wait for it", async () => {
  const { sendEvery, arrivals, numbers, network } = connection({ reorder: 0.2, reorderMs: 7 });
  await sendEvery(1, 200);
  const delays = arrivals.map(({ number, time }) => time - (number - 1));
  expect(new Set(delays)).toEqual(new Set([0, 7]));
  expect(delays.filter(Boolean)).toHaveLength(network.counters().up.reordered);
  expect(numbers()).not.toEqual(ascending(numbers()));
});

test("duplicates arrive twice, and packets over the MTU never", () => {
  const { send, numbers } = connection({ duplicate: 1, mtu: 1200 });
  send(1, 1200);
  send(1, 1201);
  expect(numbers()).toEqual([1, 1]);
});

test("a blackout repeats, and counts from the last change of settings", async () => {
  const { sendEvery, times, network, clock } = connection({});
  await clock.advance(1000);
  network.set({ blackout: { afterMs: 20, forMs: 20, everyMs: 50 } });
  await sendEvery(10, 10);
  expect(times()).toEqual([1000, 1010, 1040, 1050, 1060, 1090]);
});

test("up is what the dialling end sends, whichever end has the network", () => {
  for (const [end, passes] of [
    ["dial", ["inbound"]],
    ["listen", ["outbound"]],
  ]) {
    const path = new Network({ clock: new VirtualClock(), end, settings: { loss: 1, down: { loss: 0 } } }).path();
    const passed = [];
    for (const way of ["inbound", "outbound"]) path[way](new Uint8Array(1), () => passed.push(way));
    expect(passed).toEqual(passes);
  }
});

test("new settings reach a live path, and its packets keep their order", async () => {
  const { send, network, clock, arrivals } = connection({ delayMs: 50 });
  send();
  network.set({});
  send();
  await clock.advance(60);
  send();
  expect(arrivals.map(Object.values)).toEqual([
    [1, 50],
    [2, 50],
    [3, 60],
  ]);
});

test("a path is needed from its first setting until its last packet is out", async () => {
  const { send, network, clock, path } = connection({ up: {}, down: {} });
  const said = [];
  path.watchNeed((needed) => said.push([needed, clock.now()]));
  await clock.advance(10);
  network.set({ up: { delayMs: 50 } });
  send();
  network.set({});
  await clock.runUntilIdle();
  path.close();
  network.set({ loss: 1 });
  expect(said).toEqual([
    [false, 0],
    [true, 10],
    [false, 60],
  ]);
});

test.each([
  [{ loss: 5 }, "network.loss must be a probability from 0 to 1, not 5"],
  [{ up: { delayMs: "10" } }, 'network.up.delayMs must be zero or more milliseconds, not "10"'],
  [{ jitterMs: Number.NaN }, "network.jitterMs must be zero or more milliseconds, not NaN"],
  [{ delay: 10 }, 'network has no setting "delay"'],
  [{ blackout: { afterMs: 0 } }, "network.blackout.forMs must be"],
  [{ burstLoss: { probability: 0.9, meanLength: 1 } }, "at most 0.5"],
  [null, "network must be an object"],
])("%j is refused, and changes nothing", (settings, message) => {
  const { network } = connection({ mtu: 1300 });
  expect(() => network.set(settings)).toThrow(message);
  expect(network.settings).toEqual({ mtu: 1300 });
});

test("under every preset the counters account for every packet, and closing leaves no timer", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.values(networkPresets)),
      fc.nat(),
      fc.nat(400),
      async (preset, seed, ms) => {
        const { send, clock, path, network, arrivals } = connection({ ...preset, duplicate: 0.1, reorder: 0.1 }, seed);
        send(100, 1200);
        await clock.advance(ms);
        path.close();
        const { seen, duplicated, delivered, inFlight, lost, queueDropped, abandoned } = network.counters().up;
        expect([seen, delivered, inFlight, clock.pendingTimers]).toEqual([100, arrivals.length, 0, 0]);
        expect(delivered + lost + queueDropped + abandoned).toBe(seen + duplicated);
      },
    ),
    { numRuns: 20 },
  );
});
