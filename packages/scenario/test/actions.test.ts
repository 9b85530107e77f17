import { describe, expect, test } from "vitest";
import { drafts, oneRule, playing, rig, text } from "./rig.js";

const endings = (peer) =>
  peer
    .eventsOf("streamEnd")
    .filter(({ streamKind }) => streamKind !== "request")
    .map(({ ending }) => ending);
const roles = (peer) => peer.eventsOf("control").map(({ facts }) => facts.role);

describe.each(drafts)("on draft %i", (draft) => {
  /** Plays groups 5 and 6 under one rule, which must fire. */
  async function under(rule, rest = "") {
    const r = await playing(oneRule(rule, rest), { draft });
    await r.play([5, 6]);
    await r.clock.advance(1000);
    expect(r.run.verdict()).toMatchObject({ outcome: "pass", reasons: [] });
    return r;
  }
  const onObject = (action) => under(`on: object, match: { group: 5, object: 1 }, do: ${action}`);
  const onHeader = (action, rest = "") => under(`on: stream-header, match: { groupIndex: 0 }, do: ${action}`, rest);
  const onOk = (action) => under(`on: control, match: { role: subscribe-ok, track: video }, do: ${action}`);
  const CUT = ["5.0", "6.0", "6.1", "6.2"];

  test("pass, drop and delay", async () => {
    expect((await onObject("pass")).received()).toHaveLength(6);
    expect((await onObject("drop")).received()).toEqual(["5.0", "5.2", "6.0", "6.1", "6.2"]);
    const { subscription, received } = await onObject("{ delay: 80ms }");
    expect(received()).toEqual([...CUT, "5.1", "5.2"]);
    expect(subscription.objects.map(({ time }) => time)).toEqual([0, 0, 0, 0, 80, 80]);
    expect((await onObject("{ delay: { by: 80ms, then: drop } }")).received()).toEqual([...CUT, "5.2"]);
  });

  test("new payloads, and slices", async () => {
    const payload = async (action) => text((await onObject(action)).subscription.objects[1].payload);
    expect(await payload("{ replacePayload: { hex: '7778797a' } }")).toBe("wxyz");
    expect(await payload("{ rewritePayload: { text: longer than before } }")).toBe("longer than before");
    const sliced = (await onObject("{ slice: { bytes: 2, gap: 10ms } }")).subscription.objects[4];
    expect([sliced.objectId, text(sliced.payload), sliced.time >= 20]).toEqual([1n, "abcd", true]);
  });

  test("the actions that end a stream", async () => {
    for (const [action, ending] of [
      ["{ reset: { code: 7 } }", 7n],
      ["{ truncate: { bytes: 3, code: 8 } }", 8n],
      ["{ finish: { bytes: 0 } }", "fin"],
    ]) {
      const { received, subscriber } = await onObject(action);
      expect(received()).toEqual(CUT);
      expect(subscriber.eventsOf("streamEnd").find(({ header }) => header?.groupId === 5n).ending).toBe(ending);
    }
    const r = await playing(oneRule("on: object, do: { stopSending: { code: 9 } }"), { draft });
    await r.feed.send({ groupId: 1, objectId: 0, payload: "a" });
    await r.clock.advance(100);
    expect(r.publisher.eventsOf("stopped")).toMatchObject([{ code: 9n, groupId: 1n }]);
  });

  test("the actions on a whole stream", async () => {
    const swapped = ["6.0", "6.1", "6.2", "5.0", "5.1", "5.2"];
    const mark = "marks: [{ name: six, on: stream-end, match: { group: 6 } }]";
    expect((await onHeader("{ openAfter: 50ms }")).received()).toEqual(swapped);
    expect((await onHeader("{ openWhen: six }", mark)).received()).toEqual(swapped);
    expect(endings((await onHeader("{ reject: { code: 3 } }")).subscriber)).toEqual([3n, "fin"]);
    expect((await onHeader("{ finish: { bytes: 0 } }")).subscriber.eventsOf("streamEnd")[0].size).toBe(0);
    const second = await under("on: stream-open, match: { from: relay }, skip: 1, do: { reject: { code: 3 } }");
    expect(second.received()).toEqual(["5.0", "5.1", "5.2"]);
  });

  test("serializeAfter keeps a stream behind the one before", async () => {
    const r = await playing(oneRule("on: stream-header, do: { serializeAfter: r }"), { draft });
    const first = r.feed.openSubgroup({ groupId: 1 });
    await r.clock.advance(0);
    await r.play([2], 1);
    await r.clock.advance(40);
    void first.write({ objectId: 0, payload: "a" });
    first.finish();
    await r.clock.advance(0);
    expect(r.received()).toEqual(["1.0", "2.0"]);
    expect(r.report("r")).toMatchObject({ hits: 2, fired: 1, missed: 1 });
  });

  test("a stream's end can be late, or become a reset", async () => {
    const onEnd = async (action) =>
      (await under(`on: stream-end, match: { group: 5, end: fin }, do: ${action}`)).subscriber;
    expect((await onEnd("{ delay: 30ms }")).eventsOf("streamEnd").map(({ time }) => time)).toEqual([0, 30]);
    expect(endings(await onEnd("{ reset: { code: 4 } }"))).toContain(4n);
  });

  test("control messages", async () => {
    expect(roles((await onOk("duplicate")).subscriber)).toEqual(["setup", "subscribe-ok", "subscribe-ok"]);
    expect(roles((await onOk("drop")).subscriber)).toEqual(["setup"]);
    expect(roles((await onOk("{ replace: { hex: '' } }")).subscriber)).toEqual(["setup"]);
  });

  test("datagrams", async () => {
    const r = await playing(
      `rules:
        - { name: a, on: datagram, match: { object: 0 }, do: drop }
        - { name: b, on: datagram, match: { object: 1 }, do: { delay: { by: 5ms, then: duplicate } } }
        - { name: c, on: datagram, match: { track: video }, do: { rewritePayload: { text: new } } }`,
      { draft },
    );
    for (const objectId of [0, 1, 2]) await r.feed.send({ groupId: 1, objectId, payload: "old" }, "datagram");
    await r.clock.advance(10);
    expect(r.subscription.objects.map(({ payload }) => text(payload))).toEqual(["new", "old", "old"]);
    expect(r.received()).toEqual(["1.2", "1.1", "1.1"]);
  });

  test("the actions on a session", async () => {
    const closed = await onObject("{ close: { code: protocol_violation, reason: no } }");
    expect(closed.subscriber.eventsOf("closed")).toMatchObject([{ code: 3n }]);
    expect((await onObject("{ blackhole: {} }")).received()).toEqual(["5.0"]);
    const injected = await under("when: { plus: 200ms }, do: { inject: { to: client, message: goaway } }");
    expect(injected.subscriber.eventsOf("control").at(-1)).toMatchObject({ time: 200, facts: { role: "goaway" } });
    const opened = await onObject("{ openStream: { to: relay, end: reset, code: 6 } }");
    expect([endings(opened.publisher), opened.received().length]).toEqual([[6n], 6]);
  });

  test("every match key picks out its unit", async () => {
    const keys = [
      "from: relay, session: 1, stream: subgroup, namespace: [live, { glob: 'c?m*' }], track: { hex: '766964656f' }",
      "alias: 1, group: 6.., groupIndex: [1, 9], subgroup: 2, object: ..0, priority: 7, size: 4, time: 0..1s",
    ].join(", ");
    const r = await playing(oneRule(`on: object, match: { ${keys} }, do: { rewritePayload: { text: hit } }`), {
      draft,
    });
    const audio = await r.subscribe("audio");
    for (const track of [r, audio]) await track.play([5, 6], 2, { subgroupId: 2, priority: 7 });
    await r.play([6], 1, { subgroupId: 3, priority: 7 });
    await r.clock.advance(2000);
    await r.play([6], 1, { subgroupId: 2, priority: 7 });
    const hits = r.subscriber.objects.flatMap(({ payload }, index) => (text(payload) === "hit" ? index : []));
    expect(hits).toEqual([2]);
  });

  test("a hold waits across streams until its target has been forwarded", async () => {
    const r = await playing(
      oneRule(
        "on: control, match: { role: subscribe-ok }, do: { hold: { until: { rule: data, count: 2, plus: 5ms } } }",
        "marks: [{ name: data, on: object, match: { track: video } }]",
      ),
      { draft },
    );
    await r.clock.advance(100);
    await r.play([1], 2);
    await r.clock.advance(100);
    const seen = r.subscriber.events.filter(({ type, facts }) => type === "object" || facts?.role === "subscribe-ok");
    expect(seen.map(({ type, time }) => `${type} ${time}`)).toEqual(["object 100", "object 100", "control 105"]);
  });

  test("unsubscribing has one role, whether it is a message or a cancelled stream", async () => {
    const r = await rig(
      `expect:
        - { role: unsubscribe, from: client, track: video, exactly: 1 }
        - { role: unsubscribe, to: relay, exactly: 1 }`,
      { draft },
    );
    const { subscription } = await (await r.connect()).subscribe();
    expect(r.run.verdict().outcome).toBe("fail");
    subscription.unsubscribe();
    await r.clock.advance(100);
    expect(r.run.verdict().reasons).toEqual([]);
  });
});
