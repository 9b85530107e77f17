// On a slow leg, streams finish in the order that the drafts give.

import { describe, expect, test } from "vitest";
import { DRAFTS, established, utf8 } from "./rig.js";

const object = { objectId: 0n, payload: new Uint8Array(20_000) };

/** Fields where the draft has them, and parameters where it does not. */
function subscribeMessage({ codec }, id, { priority = 128, order = "ascending" }) {
  const intent = { role: "subscribe", requestId: id * 2n, namespace: [utf8("a")], trackName: utf8(`${id}`) };
  const { type, ...fields } = codec.compose({ ...intent, trackAlias: id });
  const asked =
    "groupOrder" in fields
      ? { subscriberPriority: priority, groupOrder: order }
      : { parameters: { SUBSCRIBER_PRIORITY: priority, GROUP_ORDER: order } };
  return codec.encodeMessage(codec.buildMessage(type, { ...fields, ...asked }));
}

async function subscribe(r, id, wishes = {}) {
  const own = r.codec.traits.requestStreams === "all";
  (own ? r.client.openBidi() : r.up).sent.write(subscribeMessage(r, id, wishes));
  await r.clock.advance(0);
  const reply = r.encode({ role: "subscribe-ok", requestId: id * 2n, trackAlias: id });
  return async () => {
    (own ? r.relay.bidi.at(-1) : r.down).sent.write(reply);
    await r.clock.advance(0);
  };
}

/** Publishes a stream for each header at once, and returns their indexes in the order in which they ended. */
async function finishingOrder(r, headers, meanwhile) {
  r.front.setRate("server", 100_000);
  for (const header of headers) r.publish([object], header);
  await r.clock.advance(0);
  await meanwhile?.();
  await r.clock.advance(60_000);
  const streams = r.data.toSorted((a, b) => Number(a.stream.id - b.stream.id));
  return [...streams.keys()].sort((a, b) => streams[a].end.at - streams[b].end.at);
}

describe.each([
  ["no observer", { observe: false }],
  ["a hook", { hook: { onObject() {} } }],
])("with %s", (_, options) => {
  test.each(DRAFTS)("draft %i: the subscriber's priority, the publisher's, the group, the subgroup", async (draft) => {
    const r = await established({ ...options, draft });
    await (await subscribe(r, 1n, { priority: 200, order: "descending" }))();
    await (await subscribe(r, 2n, { priority: 100 }))();
    const headers = [
      { trackAlias: 1n, priority: 1, groupId: 1n },
      { trackAlias: 1n, priority: 1, groupId: 2n, subgroupId: 2n },
      { trackAlias: 1n, priority: 1, groupId: 2n, subgroupId: 1n },
      { trackAlias: 1n, priority: 0, groupId: 0n },
      { trackAlias: 2n, priority: 255, groupId: 9n },
      { trackAlias: 2n, priority: 255, groupId: 8n },
    ];
    expect(await finishingOrder(r, headers)).toEqual([5, 4, 3, 2, 1, 0]);
  });
});

test("the publisher's priority counts with no subscription in sight", async () => {
  const r = await established();
  expect(await finishingOrder(r, [{ priority: 200 }, { priority: 1, trackAlias: 2n }])).toEqual([1, 0]);
});

test.each([2n, 2n ** 60n])("tracks with the aliases %s and the next keep their own priorities", async (alias) => {
  const r = await established();
  await (await subscribe(r, alias, { priority: 200 }))();
  await (await subscribe(r, alias + 1n, { priority: 100 }))();
  const headers = [alias, alias + 1n].map((trackAlias, group) => ({ trackAlias, groupId: BigInt(group) }));
  expect(await finishingOrder(r, headers)).toEqual([1, 0]);
});

test("a long backlog keeps the group order", async () => {
  const r = await established();
  await (await subscribe(r, 1n, { order: "descending" }))();
  const headers = Array.from({ length: 40 }, (_, group) => ({ groupId: BigInt(group) }));
  expect(await finishingOrder(r, headers)).toEqual([...headers.keys()].reverse());
});

test("streams that outran SUBSCRIBE_OK take their places when it comes", async () => {
  const r = await established({ draft: 16 });
  const answer = await subscribe(r, 1n, { order: "descending" });
  const headers = [0n, 1n, 2n].map((groupId) => ({ groupId }));
  expect(await finishingOrder(r, headers, answer)).toEqual([2, 1, 0]);
});

test("an update changes the priority of streams that are waiting", async () => {
  const r = await established({ draft: 16 });
  for (const [id, priority] of [
    [1n, 10],
    [2n, 20],
  ])
    await (await subscribe(r, id, { priority }))();
  const fields = { requestId: 6, existingRequestId: 4, parameters: { SUBSCRIBER_PRIORITY: 0 } };
  const update = () => r.up.sent.write(r.codec.encodeMessage(r.codec.buildMessage("REQUEST_UPDATE", fields)));
  expect(await finishingOrder(r, [{ trackAlias: 1n }, { trackAlias: 2n }], update)).toEqual([1, 0]);
});

test("groups keep their order behind many idle streams", async () => {
  const r = await established();
  const { type, ...f } = r.codec.compose({
    role: "subscribe",
    requestId: 0n,
    namespace: [utf8("a")],
    trackName: utf8("b"),
    trackAlias: 1n,
  });
  r.up.sent.write(r.codec.encodeMessage(r.codec.buildMessage(type, { ...f, groupOrder: "ascending" })));
  await r.clock.advance(0);
  r.down.sent.write(r.subscribeOkBytes);
  for (let g = 0n; g < 15n; g++) r.publish([0], { groupId: g, open: true });
  await r.clock.advance(10);
  r.front.setRate("server", 100_000);
  for (const groupId of [21n, 20n]) r.publish([{ objectId: 0n, payload: new Uint8Array(20000) }], { groupId });
  await r.clock.advance(5000);
  const [later, earlier] = r.data.slice(15).toSorted((a, b) => Number(a.stream.id - b.stream.id));
  expect(earlier.end.at).toBeLessThan(later.end.at - 100);
});
