import { connectedPair } from "@moqtap/engine/memory";
import { expect, test } from "vitest";
import { playing, rig } from "./rig.js";

const MARKS = `marks:
  - { name: first, on: object, match: { group: 0, object: 0 } }
  - { name: head, on: stream-header }
  - { name: absent, on: datagram }
rules: [{ name: lose, on: object, match: { object: 2 }, do: drop }]`;

// Groups 0, 1 and 2 of three objects arrive at 0, 100 and 400 ms. The run is judged at 1,000 ms.
test.each([
  ["{ track: video, from: relay, exactly: 9 }", "pass"],
  ["{ track: video, to: client, exactly: 6 }", "pass"],
  ["{ track: video, to: relay }", "fail"],
  ["{ fired: lose, atLeast: 3, atMost: 3 }", "pass"],
  ["{ fired: lose, atMost: 2 }", "fail"],
  ["{ group: 1, after: first, within: 150ms }", "pass"],
  ["{ group: 2, after: first, within: 150ms }", "fail"],
  ["{ group: 0, object: 0, after: first }", "fail"],
  ["{ group: 7, after: first, within: 2s }", "inconclusive"],
  ["{ group: 1, after: absent }", "inconclusive"],
  ["{ never: { group: 2 }, after: first, for: 300ms }", "pass"],
  ["{ never: { group: 2 }, after: first, for: 500ms }", "fail"],
  ["{ never: { event: SessionEnded }, for: 3s }", "inconclusive"],
  ["{ never: absent }", "pass"],
  ["{ on: object, exactly: 3, afterEach: head, within: 50ms }", "pass"],
  ["{ on: object, exactly: 3, afterEach: head, within: 150ms }", "fail"],
  ["{ group: 1, afterEach: head }", "fail"],
  ["{ order: [first, lose, { group: 2 }] }", "pass"],
  ["{ order: [lose, first] }", "fail"],
  ["{ order: [first, absent] }", "fail"],
  ["{ event: StreamEnded, group: 2, time: 300ms..500ms }", "pass"],
])("%s is a %s", async (expectation, outcome) => {
  const r = await playing(`${MARKS}\nexpect: [${expectation}]`);
  for (const [group, pause] of [100, 300, 600].entries()) {
    await r.play([group]);
    await r.clock.advance(pause);
  }
  expect(r.run.verdict().outcome).toBe(outcome);
});

test.each([
  ["{ role: subscribe }", "pass"],
  ["{ role: subscribe, scope: session }", "fail"],
  ["{ role: subscribe, scope: session, session: 1 }", "pass"],
])("with a second, idle session %s is a %s", async (expectation, outcome) => {
  const r = await playing(`expect: [${expectation}]`);
  (await r.connect()).subscriber.close();
  await r.clock.advance(500);
  expect(r.run.verdict().outcome).toBe(outcome);
});

test("no client, a relay that is down and a wrong draft are inconclusive, whatever else failed", async () => {
  const empty = await rig({});
  expect(empty.run.verdict(["exit 1"])).toMatchObject({ outcome: "inconclusive", decided: false });
  const down = await playing({});
  down.engine.reportRefused("127.0.0.1:1", "unreachable", "no answer");
  expect(down.run.verdict().reasons).toEqual(["the relay was not available: no answer"]);
  const wrong = await playing({ drafts: "17..20" });
  expect(wrong.run.verdict()).toMatchObject({ outcome: "inconclusive", reasons: [expect.stringMatching(/draft 16/)] });
});

test("a fault must happen unless it is optional, and a failure after one fault is a fail", async () => {
  const scenario = (optional) => `rules:
    - { name: a, on: object, do: drop }
    - { name: b, on: datagram, optional: ${optional}, do: drop }`;
  const [strict, lenient] = [await playing(scenario(false)), await playing(scenario(true))];
  expect(strict.run.verdict(["exit 1"]).outcome).toBe("inconclusive");
  for (const r of [strict, lenient]) await r.play([0]);
  expect([strict, lenient].map(({ run }) => run.verdict().outcome)).toEqual(["inconclusive", "pass"]);
  expect(strict.run.verdict(["exit 1"]).outcome).toBe("fail");
});

test("the proxy's own shutdown does not count", async () => {
  const r = await playing("expect: [{ event: SessionEnded }]");
  r.run.stop();
  void r.engine.close("done");
  await r.clock.advance(1000);
  expect(r.run.verdict().outcome).toBe("fail");
});

test("waitFor sees the past and the future, and rejects once it cannot be met", async () => {
  const r = await playing({});
  expect(await r.run.waitFor({ message: "subscribe_ok" })).toMatchObject({ type: "ControlMessage", from: "relay" });
  const third = r.run.waitFor({ to: "client", atLeast: 3 });
  const late = r.run.waitFor({ group: 9, within: "1s" }).catch(String);
  const never = r.run.waitFor({ group: 9 }).catch(String);
  await r.play([4]);
  expect(await third).toMatchObject({ groupId: 4n, objectId: 2n });
  await r.clock.advance(1000);
  expect(await late).toMatch(/saw 0 within 1000 ms/);
  r.run.stop();
  expect(await never).toMatch(/the proxy closed/);
  await expect(r.run.waitFor({ fired: "nobody" })).rejects.toThrow(/no rule or mark is named "nobody"/);
});

test("waitFor forgets old media and keeps control messages, while expectations count everything", async () => {
  const r = await playing("expect: [{ to: client, exactly: 6000 }]");
  await r.play([0], 6000);
  r.run.stop();
  expect(r.run.verdict().outcome).toBe("pass");
  await expect(r.run.waitFor({ role: "setup" })).resolves.toBeDefined();
  await expect(r.run.waitFor({ object: 5999 })).resolves.toBeDefined();
  await expect(r.run.waitFor({ object: 0 })).rejects.toThrow();
});

test("a rule for a track that never came names the tracks that did", async () => {
  const r = await playing("rules: [{ name: lose, on: object, match: { track: vidoe }, do: drop }]");
  await r.play([0]);
  expect(r.run.verdict().reasons).toEqual([
    'rule "lose" did not reproduce its fault: nothing matched it; the tracks were "video" in live/cam',
  ]);
});

test.each([
  ["expect: [{ never: { role: goaway } }]", "inconclusive"],
  ["expect: [{ track: video, atMost: 3 }]", "inconclusive"],
  ["expect: [{ never: { on: stream-end, track: video } }]", "inconclusive"],
  ["rules: [{ name: lose, on: object, do: drop }]", "inconclusive"],
  ["expect: [{ never: { event: SessionEnded, by: relay } }]", "pass"],
])("on a session that is not decoded, %s is a %s", async (scenario, outcome) => {
  const { clock, engine, run } = await rig(scenario);
  const [front, back] = [0, 1].map(() => connectedPair({ clock, protocol: "moq-lite-07-wip" }));
  engine.startSession({ client: front.server, relay: back.client });
  await clock.advance(10);
  const expected = { outcome, reasons: outcome === "pass" ? [] : [expect.stringContaining("installed draft")] };
  expect(run.verdict()).toMatchObject(expected);
  front.client.close(0n, new Uint8Array());
  await clock.advance(1000);
  expect(engine.sessions()).toEqual([]);
  expect(run.verdict()).toMatchObject(expected);
});

test.each([
  ["{ fired: gone, scope: session }", "pass"],
  ["{ never: gone, scope: session }", "fail"],
  ["{ order: [{ role: setup }, gone], scope: session }", "pass"],
  ["{ event: SessionEnded, exactly: 1, scope: session }", "pass"],
  ["{ event: SessionEnded, exactly: 1 }", "pass"],
])("with a mark on the session's end, %s is a %s", async (expectation, outcome) => {
  const r = await playing(`marks: [{ name: gone, event: SessionEnded }]\nexpect: [${expectation}]`);
  r.subscriber.close();
  await r.clock.advance(1000);
  expect(r.run.verdict().outcome).toBe(outcome);
});

test.each([
  ["[{ role: subscribe, session: viewer }, { role: setup, from: relay }]", "fail"],
  ["[{ role: setup, session: 1 }, { role: subscribe }]", "pass"],
])("an order in each session binds only those that it names: %s", async (order, outcome) => {
  const r = await playing(`sessions: { viewer: { sends: subscribe } }\nexpect: [{ order: ${order}, scope: session }]`);
  await (await r.connect()).subscribe();
  expect(r.run.verdict()).toMatchObject({ outcome });
});

test("a window that its session's end closed says so", async () => {
  const r = await playing("expect: [{ role: fetch, within: 5s, scope: session }]");
  r.subscriber.close();
  await r.clock.advance(1000);
  expect(r.run.verdict().expectations[0].detail).toBe("saw 0 before session 1 ended, and wanted 1 at least");
});

test("a client that is refused does not start waitFor's time", async () => {
  const r = await rig({});
  const quiet = r.run.waitFor({ never: { role: "subscribe" }, for: "1s" }).catch(String);
  r.engine.reportRefused("127.0.0.1:1", "client-failed", "no certificate");
  await r.clock.advance(2000);
  await (await r.connect()).subscribe();
  expect(await quiet).toMatch(/saw 1, and wanted none/);
});

test.each([
  ['event: SessionEnded, fields: { reason: { glob: "*timed*" } }', "pass"],
  ["event: SessionEnded, fields: { reason: Read timed-out }", "pass"],
  ["event: SessionEnded, fields: { reason: read timed out }", "fail"],
  ["event: ActionApplied, fields: { rule: lose_it }", "fail"],
  ["event: ActionApplied, fields: { rule: lose-it, site: object, effect: { kind: elided } }", "pass"],
  ["on: object, fields: { track: { name: { hex: '766964656f' }, namespace: [live, cam] } }", "pass"],
  ["on: object, fields: { track: { name: Video } }", "fail"],
  ["on: object, fields: { track: { namespace: [live, CAM] } }", "fail"],
])("an event's text is matched as a name is, and its tags in any case: { %s } is a %s", async (selector, outcome) => {
  const r = await playing(`rules: [{ name: lose-it, on: object, do: drop }]\nexpect: [{ ${selector} }]`);
  await r.play([0]);
  r.engine.sessions()[0].close({ code: 1, reason: "Read timed-out" });
  await r.clock.advance(1000);
  expect(r.run.verdict().outcome).toBe(outcome);
});

test.each([
  [
    "on: object, match: { track: video }, skip: 5, do: drop",
    "it matched 3 times, and skip, every or probability declined each",
  ],
  ["when: { plus: 1h }, do: { close: {} }", "its moment never came"],
  ["when: { plus: 0s }, match: { session: 2 }, do: { close: {} }", "its moment came, but its match ruled that out"],
  ["when: { plus: 0s }, enabled: false, do: { close: {} }", "it is not enabled"],
])("a rule with no hits says why: { %s }", async (rule, why) => {
  const r = await playing(`rules: [{ name: r, ${rule} }]`);
  await r.play([0]);
  expect(r.run.verdict().reasons).toEqual([`rule "r" did not reproduce its fault: ${why}`]);
});

test("a run that can only be inconclusive is decided", async () => {
  const rules = [{ name: "lose", on: "object", do: "drop" }];
  const down = await rig({ rules });
  down.engine.reportRefused("127.0.0.1:1", "unreachable", "no answer");
  const wrong = await playing({ rules, drafts: "17.." });
  for (const { run } of [down, wrong]) expect(run.verdict()).toMatchObject({ outcome: "inconclusive", decided: true });
});

test("a draft that is only offered decides nothing, since the relay may choose another", async () => {
  const { run } = await rig({ drafts: 14, rules: [{ name: "lose", on: "object", do: "drop" }] });
  const tell = (event) => run.onEvent({ ...event, sessionId: 1, seq: 1, time: 0 });
  const states = [
    { type: "SessionStarted", client: {} },
    { type: "DraftDetected", draft: 13, source: "client-setup" },
    { type: "DraftDetected", draft: 12, source: "server-setup" },
    { type: "DraftAgreed", draft: 12 },
  ].map((event) => {
    tell(event);
    return run.verdict().decided;
  });
  expect([states, run.verdict().outcome]).toEqual([[false, false, false, true], "inconclusive"]);
});

test("waitFor refuses what no draft could match, which would hang or meet any never", async () => {
  const r = await playing({});
  await r.clock.advance(2000);
  const misspelt = { never: { message: "SUBSCRIEB" }, for: "1s" };
  await expect(r.run.waitFor(misspelt)).rejects.toThrow(/could never match.*Did you mean "SUBSCRIBE"/);
  const waits = [{ message: "GOAWAY" }, { message: "ANNOUNCE" }, { track: "vidoe" }].map((never) =>
    r.run.waitFor({ never, for: "1s" }).catch(({ message }) => message),
  );
  await r.clock.advance(1);
  expect(await Promise.all(waits)).toEqual([
    undefined,
    expect.stringContaining("could not match on this draft"),
    expect.stringContaining('the tracks were "video"'),
  ]);
});

test("a close inside a window fails it, though the other peer takes long to get what came before", async () => {
  const r = await playing(`expect:
  - { never: { event: SessionEnded, by: relay }, for: 1s }
  - { event: SessionEnded, exactly: 1 }
  - { order: [{ group: 1, object: 2, to: client }, { event: SessionEnded }] }`);
  r.front.setRate("server", 1000);
  await r.play([0, 1], 3, { payload: new Uint8Array(1000) });
  r.back.server.close(0n, new Uint8Array());
  await r.clock.advance(2000);
  expect(r.events.at(-1).type).not.toBe("SessionEnded");
  expect(r.run.verdict().expectations[0].outcome).toBe("fail");
  await r.clock.advance(10_000);
  expect(r.run.verdict().expectations.map(({ outcome }) => outcome)).toEqual(["fail", "pass", "pass"]);
});
