import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { simulate } from "@moqtap/explore";
import { Publisher, Subscriber } from "@moqtap/peers";
import { Recording } from "@moqtap/recording";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { afterJoining, broadcast, forever, sleep, watch } from "./simulated-peers.js";

const scratch = mkdtempSync(join(tmpdir(), "moqtap-simulate-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const dropping = (match) => ({ rules: [{ name: "lose", on: "object", match, do: "drop" }] });
const places = ({ objects }) => objects.map(({ groupId, objectId }) => `${groupId}/${objectId}`);

describe.each([14, 16, 18, "lite-05"])("on draft %s", (draft) => {
  test.each(["https://relay.test/", "moqt://relay.test:4443"])("a fault reaches the client of %s", async (url) => {
    let got: string[];
    const result = await simulate({
      scenario: dropping({ group: 0, object: 4 }),
      upstream: (session) => broadcast(session, draft),
      draft,
      url,
      async client(context) {
        const subscriber = await watch(context, { draft });
        await sleep(1300);
        got = places(subscriber);
        subscriber.close();
      },
    });
    expect(got).toEqual(["0/0", "0/1", "0/2", "0/3", "1/0"]);
    expect(result).toMatchObject({ outcome: "pass", endedBy: "exit", exit: { code: 0 }, rules: [{ fired: 1 }] });
    expect(result.events.find(({ type }) => type === "PeerClosed")).toMatchObject({ from: "client", failed: false });
  });
});

test("the same seed gives the same events, alone or among other runs, and another seed gives others", async () => {
  const scenario = { rules: [{ name: "lose", on: "object", probability: "30%", do: "drop" }] };
  const run = async (seed) => (await afterJoining(() => sleep(5000 + 1000 * Math.random()), { scenario, seed })).events;
  const alone = await run(1);
  const [first, other, second] = await Promise.all([run(1), run(2), run(1)]);
  expect(alone.length).toBeGreaterThan(30);
  expect([first, second]).toEqual([alone, alone]);
  expect(other).not.toEqual(alone);
});

test("the recording holds the run's events", async () => {
  const record = join(scratch, "run.jsonl");
  const { events } = await afterJoining(() => sleep(2000), { record, departures: true });
  const recording = await Recording.open(record);
  const lines = [];
  for await (const batch of recording.read(({ type, seq, time }) => ({ type, seq, time }))) lines.push(...batch);
  expect(recording.warnings()).toEqual([]);
  expect(lines).toEqual(events.map(({ type, seq, time }) => ({ type, seq, time: expect.closeTo(time) })));
});

describe("a replayed upstream", () => {
  const file = join(scratch, "replayed.jsonl");
  const onReplayNote = () => {};
  const sizes = ({ objects }) => objects.map(({ payload }) => payload.length);
  async function watchFor(ms, options) {
    let subscriber: Subscriber;
    const client = async (context) => {
      subscriber = await watch(context, { draft: options.draft });
      await sleep(ms);
      subscriber.close();
    };
    return { result: await simulate({ client, onReplayNote, ...options }), subscriber };
  }
  let recorded: Subscriber;
  beforeAll(async () => {
    recorded = (await watchFor(2100, { upstream: broadcast, draft: 16, record: file })).subscriber;
  });

  test.each([16, 18, "lite-05"])("sends what was recorded to a client of draft %s, less the fault", async (draft) => {
    const scenario = dropping({ group: 1, object: 4 });
    const { result, subscriber } = await watchFor(3000, { upstream: `replay:${file}`, draft, scenario });
    expect(recorded.objects.length).toBe(10);
    expect(places(subscriber)).toEqual(places(recorded).slice(0, -1));
    expect(sizes(subscriber)).toEqual(sizes(recorded).slice(0, -1));
    expect(result).toMatchObject({ outcome: "pass", rules: [{ fired: 1 }] });
  });

  test("loops at its pace, with the same events every time", async () => {
    const run = () => watchFor(20_100, { upstream: `replay:${file},loop`, draft: 16 });
    const [first, second, third] = [await run(), ...(await Promise.all([run(), run()]))];
    expect(first.subscriber.objects.length).toBeCloseTo(100, -1);
    expect([second.result.events, third.result.events]).toEqual([first.result.events, first.result.events]);
  });

  test("that is missing is refused by name", async () => {
    await expect(watchFor(0, { upstream: "replay:absent.jsonl" })).rejects.toThrow("absent.jsonl");
  });
});

describe("the client's ending", () => {
  const boom = new RangeError("boom");
  const explode = () => {
    throw boom;
  };

  test.each([
    ["throws", "threw", explode],
    ["throws in a timer", "threw", () => setTimeout(explode, 50) && forever()],
    ["throws in a microtask", "threw", () => queueMicrotask(explode) ?? forever()],
    ["throws in a tick", "threw", () => process.nextTick(explode) ?? forever()],
    ["leaves a rejection unhandled", "left a rejection unhandled", () => sleep(50).then(explode) && forever()],
    ["rejects as it returns", "left a rejection unhandled", () => void Promise.reject(boom)],
  ])("one that %s fails", async (_, how, misbehave) => {
    const result = await afterJoining(misbehave);
    expect(result).toMatchObject({ outcome: "fail", reasons: [`the client ${how}: RangeError: boom`], error: boom });
    expect(result.output[1]).toContain("simulate.test.ts");
  });

  test("one that throws in a connection's listener fails", async () => {
    const client = (context) => watch(context, { onEvent: ({ type }) => type === "object" && explode() }).then(forever);
    expect(await simulate({ upstream: broadcast, client })).toMatchObject({ outcome: "fail", error: boom });
  });

  test("one that hangs runs out of time", async () => {
    const result = await afterJoining(forever, { timeoutMs: 3000 });
    expect(result).toMatchObject({ outcome: "fail", reasons: ["the client was still running after 3000 ms"] });
  });

  test.each([
    ["success", ["fail", "fail"]],
    ["any", ["pass", "fail"]],
    ["optional", ["pass", "pass"]],
  ])("with exit: %s, one that throws and one that hangs give %o", async (exit, expected) => {
    const options = { scenario: { exit }, timeoutMs: 3000 };
    const results = [await afterJoining(explode, options), await afterJoining(forever, options)];
    expect(results.map(({ outcome }) => outcome)).toEqual(expected);
  });

  test("one that never dials is no test", async () => {
    const result = await simulate({ upstream: broadcast, client() {} });
    expect(result).toMatchObject({ outcome: "inconclusive", sessions: 0 });
  });

  test("nothing of it runs once it has ended", async () => {
    let [ticks, heard] = [0, 0];
    const client = async (context) => {
      await watch(context, { onEvent: ({ type }) => type === "closed" && heard++ });
      setInterval(() => ticks++, 10);
      await sleep(105);
    };
    await simulate({ upstream: broadcast, client });
    await sleep(30);
    expect([ticks, heard]).toEqual([10, 0]);
  });

  test("what it threw keeps no secret", async () => {
    const url = "https://relay.test/live?jwt=sesame-sesame";
    const { reasons, output } = await afterJoining((context) => Promise.reject(new Error(context.url)), { url });
    expect(reasons[0]).toContain("/live");
    expect([...reasons, ...output].join()).not.toContain("sesame");
  });

  describe("when it is stopped", () => {
    const scenario = { ...dropping({ group: 1 }), expect: [{ metric: "stalls", atMost: 1, optional: true }] };
    const onStop = (then) =>
      afterJoining(
        async (context) => {
          await new Promise((resolve) => context.signal.addEventListener("abort", resolve));
          await sleep(500);
          return then(context);
        },
        { scenario, until: "decided" },
      );

    test("its last report counts", async () => {
      const result = await onStop(({ report }) => report({ metric: "stalls", value: 2 }));
      expect(result).toMatchObject({ outcome: "fail", endedBy: "decided", reports: [{ metric: "stalls", value: 2 }] });
    });

    test("an AbortError is no failure, and any other error is a doubt", async () => {
      expect(await onStop(({ signal }) => signal.throwIfAborted())).toMatchObject({ outcome: "pass" });
      expect(await onStop(explode)).toMatchObject({
        outcome: "inconclusive",
        reasons: ["the client threw while it was being stopped: RangeError: boom"],
      });
    });

    test("it has two seconds", async () => {
      const result = await onStop(({ report }) => sleep(1600).then(() => report({ fail: "too late" })));
      expect(result).toMatchObject({ outcome: "pass", reports: [] });
    });
  });
});

test("a report of failure fails, and a malformed one is no pass", async () => {
  expect((await afterJoining(({ report }) => report({ fail: "no picture" }))).outcome).toBe("fail");
  expect(await afterJoining(({ report }) => report({ failed: true }))).toMatchObject({
    outcome: "inconclusive",
    reasons: [expect.stringContaining("a report could not be read: report 1")],
  });
});

describe("a scripted upstream", () => {
  test("relays between two sessions of one client, with new state in each run", async () => {
    const got = [];
    const upstream = {
      start() {
        let source: Subscriber;
        return async ({ connection }) => {
          if (!source) {
            source = new Subscriber(connection, { role: "server" });
            return;
          }
          const feed = await new Publisher(connection, { role: "server" }).track("live", "video").subscribed();
          source.subscribe("live", "video");
          await feed.send(await source.waitFor("object"));
        };
      },
    };
    const client = async (context) => {
      const track = new Publisher(await context.dial(), { role: "client" }).track("live", "video");
      const viewer = await watch(context);
      await (await track.subscribed()).send({ groupId: 7, objectId: 0, payload: "hello" });
      got.push(Buffer.from((await viewer.waitFor("object")).payload).toString());
    };
    const suite = await simulate({ scenario: [{}, {}], upstream, client });
    expect(suite).toMatchObject({ outcome: "pass", scenarios: [{ run: { sessions: 2 } }, { run: { sessions: 2 } }] });
    expect(got).toEqual(["hello", "hello"]);
  });

  test("that throws dies, and the client that starves is not blamed", async () => {
    const upstream = (session) => Promise.all([broadcast(session), sleep(500).then(() => null.field)]);
    const result = await afterJoining(() => sleep(3000).then(() => Promise.reject(new Error("starved"))), { upstream });
    expect(result).toMatchObject({ outcome: "inconclusive", upstreamError: expect.any(TypeError) });
    expect(result.reasons[0]).toMatch(/^the upstream threw: TypeError/);
    expect(result.reasons[1]).toMatch(/the relay stopped answering/);
  });

  test("that throws while it is under test fails, even where the verdict alone would be inconclusive", async () => {
    const upstream = (session) => Promise.all([broadcast(session), sleep(500).then(() => null.field)]);
    const scenario = { tests: "relay", rules: [{ name: "late", when: { plus: "20s" }, do: { blackhole: {} } }] };
    const result = await afterJoining(() => sleep(1000), { upstream, scenario });
    expect(result).toMatchObject({ outcome: "fail", reasons: [expect.stringMatching(/^the upstream threw/)] });
  });

  test("gets its head start, and the client's path", async () => {
    const seen = [];
    const start = () => (session) => seen.push(session.path, performance.now());
    const client = ({ connect }) => connect();
    await simulate({ upstream: { start, headStartMs: 1000 }, url: "https://a.test/b?c", latencyMs: 20, client });
    expect(seen).toEqual(["/b?c", 1040]);
  });
});

describe("WebTransport", () => {
  const echo = async ({ transport }) => {
    for await (const { readable, writable } of transport.incomingBidirectionalStreams) await readable.pipeTo(writable);
  };

  test("is a global that dials, any number of times", async () => {
    const seen = [];
    const client = async () => {
      for (const byte of [1, 2]) {
        const transport = new WebTransport("https://anywhere.test/", { protocols: ["echo"] });
        const { readable, writable } = await transport.createBidirectionalStream();
        const [reader, writer] = [readable.getReader({ mode: "byob" }), writable.getWriter()];
        await writer.write(new DataView(Uint8Array.of(0, byte).buffer, 1));
        void writer.close();
        const reads = [await reader.read(new Uint8Array(8)), await reader.read(new Uint8Array(8))];
        transport.close({ closeCode: byte });
        const { closeCode } = await transport.closed;
        seen.push([transport instanceof WebTransport, transport.protocol, ...reads[0].value, reads[1].done, closeCode]);
      }
    };
    expect(await simulate({ upstream: echo, client })).toMatchObject({ sessions: 2, exit: { code: 0 } });
    expect(seen).toEqual([1, 2].map((byte) => [true, "echo", byte, true, byte]));
  });

  test("is not ready if the relay speaks nothing that it offers", async () => {
    const client = ({ url }) => new WebTransport(url, { protocols: ["moqt-18"] }).ready;
    const { outcome, error } = await simulate({ upstream: broadcast, draft: 16, client });
    expect([outcome, error]).toMatchObject(["inconclusive", { name: "WebTransportError", source: "session" }]);
  });
});

test("a suite skips a member that does not apply, and records each run", async () => {
  const client = (context) => watch(context, { draft: "lite-05" }).then(forever);
  const record = join(scratch, "suite.jsonl");
  const suite = await simulate({ scenario: "builtin:relay", upstream: broadcast, draft: "lite-05", client, record });
  expect(suite.scenarios.map(({ outcome }) => outcome)).toContain("skipped");
  const ran = suite.scenarios.filter(({ run }) => run);
  expect(ran.length).toBeGreaterThan(1);
  for (const { recording } of ran) expect(readFileSync(recording, "utf8")).toContain("SessionEnded");
});

test.each([
  [14, 0],
  [16, 1],
  [undefined, 1],
])("with draft %s, a rule that later drafts cannot match gives %i warnings", async (draft, count) => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const scenario = { rules: [{ name: "r", on: "control", match: { message: "SUBSCRIBE_ERROR" }, do: "drop" }] };
  await simulate({ scenario, upstream: broadcast, draft, client() {} });
  expect(printed.mock.calls.filter(([line]) => /on drafts 15, 16.*could never match/.test(line))).toHaveLength(count);
});

test("a signal interrupts it", async () => {
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "Object" && stop.abort();
  const result = await afterJoining(forever, { signal: stop.signal, onEvent });
  expect(result).toMatchObject({ outcome: "inconclusive", endedBy: "interrupt" });
});

test.each([
  [{ network: "lte" }, /network cannot be simulated/],
  [{ scenario: { network: "lte" } }, /impair packets.*a simulation/],
  [{ scenario: [{ network: "lte" }] }, /impair packets.*a simulation/],
  [{ ui: true }, /ui cannot be simulated/],
  [{ upstream: "https://127.0.0.1:4443" }, /real upstream cannot be simulated/],
  [{ upstream: undefined }, /upstream must be/],
  [{ upstream: { start() {} } }, /start must return the function/],
  [{ upstream: { start: () => Promise.reject(new Error("no key")) } }, /could not start: no key/],
  [{ client: "node player.js" }, /client must be a function/],
  [{ timeoutMs: "30s" }, /timeoutMs must be a number/],
  [{ until: "never" }, /until must be/],
  [{ draft: 99 }, /Draft 99 is not loaded/],
  [{ scenario: [] }, /list of scenarios is empty/],
  [{ url: "relay" }, /URL "relay" is not valid/],
])("%o is refused", async (options, message) => {
  await expect(afterJoining(() => {}, options)).rejects.toThrow(message);
});
