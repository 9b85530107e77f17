import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { afterSetup, established, fromHex, join, objectsOf, utf8 } from "./rig.js";
import { chunked, cuts, RUNS } from "./traffic.js";

const range = { start: { group: 0n, object: 0n }, end: { group: 99n } };
const fetchOf = (r, groupOrder) =>
  r.encode({ role: "fetch", requestId: 2n, namespace: [utf8("vod")], trackName: utf8("clip"), groupOrder, range });

function request(r, bytes) {
  const sent = r.codec.traits.requestStreams === "all" ? r.client.openBidi().sent : r.up.sent;
  sent.write(bytes);
}

function fetchStream(r, records, groupOrder) {
  const writer = r.codec.createStreamWriter({ streamKind: "fetch", requestId: 2n }, { groupOrder });
  return join([writer.header, ...records.map((record) => writer.encode(record))]);
}

const record = (groupId, objectId) => ({ groupId, objectId, subgroupId: 0n, priority: 1, payload: utf8("x") });

test("after any drops, every survivor of a fetch keeps the fields that it inherited", async () => {
  const small = fc.bigInt(0n, 2n);
  const step = fc.record({ group: small, object: small, subgroupId: small, priority: fc.nat(1), drop: fc.boolean() });
  const order = fc.constantFrom("ascending", "descending");
  const draft = fc.constantFrom(14, 16, 18, 20, 23);
  const property = fc.asyncProperty(draft, order, fc.array(step), cuts, async (draft, groupOrder, steps, cuts) => {
    let [groupId, objectId] = [50n, 0n];
    const records = steps.map(({ group, object, subgroupId, priority }) => {
      groupId += groupOrder === "ascending" ? group : -group;
      objectId = group > 0n ? object : objectId + object + 1n;
      return { groupId, subgroupId, objectId, priority, payload: utf8(`${groupId}/${objectId}`) };
    });
    const onObject = ({ indexInStream }) => (steps[indexInStream].drop ? Action.drop() : undefined);
    const r = await established({ draft, hook: { onObject } });
    request(r, fetchOf(r, groupOrder));
    await r.clock.advance(0);
    r.relay.openUni().write(...chunked(fetchStream(r, records, groupOrder), cuts));
    await r.clock.advance(0);
    expect(objectsOf(r.codec, r.data[0], groupOrder)).toMatchObject(records.filter((_, index) => !steps[index].drop));
    expect(r.ofType("Object").every(({ track }) => track.name === "clip")).toBe(true);
  });
  await fc.assert(property, RUNS);
});

test("where REQUEST_OK accepts a fetch, only the first one has the role fetch-ok", async () => {
  const r = await established({ draft: 23 });
  request(r, fetchOf(r, "ascending"));
  await r.clock.advance(0);
  r.relay.bidi[0].sent.write(fromHex("07 01 00  07 01 00"));
  await r.clock.advance(0);
  expect(r.ofType("ControlMessage").map(({ role }) => role)).toEqual(["fetch", "fetch-ok", "request-ok"]);
});

describe("a descending fill on draft 23", () => {
  const publish = (order) => fromHex(`1d 0c 01 010161 0162 09 01 23 01 22 0${order}`);
  const subscribeOk = (order) => fromHex(`04 04 07 00 22 0${order}`);
  const SUBSCRIBE = fromHex("03 09 00 010161 0162 01 23 00");
  const UPDATE = fromHex("02 04 02 01 23 00");
  const fillOf = (requestId) => fromHex(`05 0${requestId}  1c 05 00 80 00  0c 00 00 00`);
  const answering = (role, action) => ({
    onControlMessage: (_, ctx) => (ctx.role === role ? action : undefined),
    onObject() {},
  });

  async function play(hook, ...steps) {
    const r = await established({ draft: 23, hook });
    for (const step of steps) {
      step(r);
      await r.clock.advance(1);
    }
    await r.clock.advance(200);
    return { r, seen: r.ofType("Object").map(({ groupId, track }) => `${track.name} ${groupId}`) };
  }
  const subscribes =
    (...messages) =>
    (r) =>
      r.client.openBidi().sent.write(...messages);
  const accepts = (r) => r.relay.bidi[0].sent.write(subscribeOk(2));
  const fills = (requestId) => (r) => r.relay.openUni().write(fillOf(requestId));

  test.each([
    ["only observed", undefined],
    ["delayed", answering("publish", Action.pass().delayed(50))],
    ["replaced by an ascending one", answering("publish", Action.replace(publish(1)))],
  ])("has the track and order of its PUBLISH, which is %s", async (_, hook) => {
    const { seen } = await play(hook, (r) => r.relay.openBidi().sent.write(publish(2)), fills(1));
    expect(seen).toEqual(["b 5", "b 4"]);
  });

  test.each([
    ["comes first", { onObject() {} }, [subscribes(SUBSCRIBE), accepts, fills(0)]],
    ["comes after the fill", { onObject() {} }, [subscribes(SUBSCRIBE), fills(0), accepts]],
    ["comes after the update", { onObject() {} }, [subscribes(SUBSCRIBE, UPDATE), accepts, fills(2)]],
    ["comes after the update's fill", { onObject() {} }, [subscribes(SUBSCRIBE, UPDATE), fills(2), accepts]],
    [
      "is replaced by an ascending one",
      answering("subscribe-ok", Action.replace(subscribeOk(1))),
      [subscribes(SUBSCRIBE), accepts, fills(0)],
    ],
  ])("has the order of a SUBSCRIBE_OK that %s", async (_, hook, steps) => {
    expect((await play(hook, ...steps)).seen).toEqual(["b 5", "b 4"]);
  });

  test("is forwarded unparsed, with a report, if no answer comes", async () => {
    const { r, seen } = await play({ onObject() {} }, subscribes(SUBSCRIBE), fills(0));
    expect([seen, r.data[0].bytes]).toEqual([[], fillOf(0)]);
    expect(r.impairments()).toEqual([{ kind: "FramerBypass", reason: "GroupOrderUnknown" }]);
  });
});

describe("on a draft whose fetch streams need the group order", () => {
  const descending = [record(9n, 0n), record(7n, 0n)];

  async function groupsSeen(r) {
    const stream = fetchStream(r, descending, "descending");
    r.relay.openUni().write(stream);
    await r.clock.advance(0);
    expect(r.data[0].bytes).toEqual(stream);
    return r.ofType("Object").map(({ groupId }) => groupId);
  }

  test("it comes from the request as forwarded, even if that was replaced and delayed", async () => {
    const template = await established({ draft: 18 });
    const r = await established({
      draft: 18,
      hook: afterSetup(Action.replace(fetchOf(template, "descending")).delayed(20)),
    });
    request(r, fetchOf(r, "ascending"));
    await r.clock.advance(20);
    expect(await groupsSeen(r)).toEqual([9n, 7n]);
  });

  test.each([
    ["dropped", Action.drop()],
    ["still held", Action.pass().delayed(500)],
  ])("it is not guessed when the request was %s", async (_, action) => {
    const r = await established({ draft: 18, hook: { ...afterSetup(action), onObject: () => Action.drop() } });
    request(r, fetchOf(r, "descending"));
    await r.clock.advance(0);
    expect(await groupsSeen(r)).toEqual([]);
    expect(r.impairments()).toEqual([{ kind: "FramerBypass", reason: "GroupOrderUnknown" }]);
  });
});
