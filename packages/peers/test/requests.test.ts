// The peers against a server that is played by hand.

import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { describe, expect, test } from "vitest";
import { Publisher, Subscriber } from "../src/index.js";

const drafts = await loadInstalledDrafts({ from: import.meta.url });
const typeFor = (codec, role) => [...codec.messages].find(([, { roles }]) => roles.includes(role));
const draftsWith = (role) => drafts.filter((draft) => typeFor(codecFor(draft), role));
const payloads = ({ objects }) => objects.map(({ payload }) => new TextDecoder().decode(payload));

async function start(draft, Peer = Subscriber, setup = {}) {
  const codec = codecFor(draft);
  const clock = new VirtualClock();
  const { client, server } = connectedPair({ clock, latencyMs: 5 });
  const peer = new Peer(client, { draft, clock, role: "client" });
  const settle = () => clock.runUntilIdle();
  /** Each message, with the way back on its stream. */
  const heard = [];
  const read = ({ send, receive }) => {
    const framer = codec.createControlFramer();
    const data = (bytes) => {
      framer.push(bytes);
      for (let frame = framer.next(); frame; frame = framer.next()) {
        heard.push({ ...codec.describe(frame.message), message: frame.message, send });
      }
    };
    receive.listen({ data, end() {}, reset() {} });
    receive.resume();
  };
  server.listen({ uniStream: (receive) => read({ receive }), bidiStream: read, closed() {} });
  await settle();
  const control = heard.pop().send ?? server.openUni();
  const say = (message, stream = control) => stream.write(codec.encodeMessage(message));
  say(codec.compose({ role: "setup", from: "server", ...setup }));
  await settle();
  return { codec, server, peer, settle, heard, read, say };
}

describe.each(draftsWith("publish"))("draft %i", (draft) => {
  test.each([Subscriber, Publisher])("a %o refuses a PUBLISH", async (Peer) => {
    const { codec, server, settle, heard, read, say } = await start(draft, Peer);
    const stream = codec.traits.requestStreams === "all" ? server.openBidi() : undefined;
    if (stream) read(stream);
    const order = codec.messages.get("PUBLISH").fields.includes("groupOrder") ? { groupOrder: 1 } : {};
    say(codec.buildMessage("PUBLISH", { requestId: 1, trackNamespace: ["a"], trackName: "b", ...order }), stream?.send);
    await settle();
    expect(heard.map(({ role, requestId }) => [role, requestId])).toEqual([["request-error", stream ? undefined : 1n]]);
    expect(codec.codes.byMessage.get(heard[0].message.type).get(heard[0].code)).toBe("UNINTERESTED");
  });
});

test.each(draftsWith("max-request-id"))("on draft %i, requests wait for MAX_REQUEST_ID", async (draft) => {
  const { codec, peer, settle, heard, say } = await start(draft, Subscriber, { maxRequestId: 0n });
  const [grant, { fields }] = typeFor(codec, "max-request-id");
  const blockedAt = (limit) => (draft === 7 ? [] : [`requests-blocked ${limit}`]);
  const news = async (limit) => {
    if (limit !== undefined) say(codec.buildMessage(grant, { [fields[0]]: limit }));
    await settle();
    return heard.splice(0).map(({ role, requestId, message }) => `${role} ${requestId ?? Object.values(message)[1]}`);
  };
  peer.subscribe("a", "1");
  const second = peer.subscribe("a", "2");
  const id = second.requestId;
  second.unsubscribe();
  expect(await news()).toEqual(blockedAt(0));
  expect(await news(id)).toEqual(["subscribe 0", ...blockedAt(id)]);
  expect(await news(id + 1n)).toEqual([`subscribe ${id}`, `unsubscribe ${id}`]);
  const third = peer.subscribe("a", "3");
  expect(await news()).toEqual(blockedAt(id + 1n));
  peer.close();
  await settle();
  await expect(third.accepted).rejects.toThrow("closed");
});

const aliasByPublisher = drafts.filter((draft) => codecFor(draft).traits.aliasChosenBy === "publisher");

describe.each(aliasByPublisher)("an alias that is used again on draft %i", (draft) => {
  async function afterFirstSubscription() {
    const { codec, server, peer, settle, heard, say } = await start(draft);
    const subscribe = async () => {
      const subscription = peer.subscribe("a", "b");
      await settle();
      const { requestId, send } = heard.findLast(({ role }) => role === "subscribe");
      const answer = (intent) => {
        say(codec.compose({ requestId, ...intent }), send);
        return settle();
      };
      const state = { done: false };
      subscription.done.then(() => Object.assign(state, { done: true })).catch(() => {});
      return { subscription, answer, state };
    };
    const sendStream = (payload) => {
      const header = { streamKind: "subgroup", trackAlias: 9n, groupId: 0n, subgroupId: 0n, priority: 0 };
      const writer = codec.createStreamWriter(header);
      const stream = server.openUni();
      stream.write(writer.header);
      stream.write(writer.encode({ objectId: 0n, payload: new TextEncoder().encode(payload) }));
      stream.finish();
      return settle();
    };
    const first = await subscribe();
    await first.answer({ role: "subscribe-ok", trackAlias: 9n });
    await sendStream("old");
    return { first, subscribe, sendStream };
  }

  test.each(["PUBLISH_DONE", "unsubscribing"])("after %s has objects and a stream count of its own", async (ending) => {
    const { first, subscribe, sendStream } = await afterFirstSubscription();
    if (ending === "unsubscribing") first.subscription.unsubscribe();
    else await first.answer({ role: "publish-done", streamCount: 1n });
    const second = await subscribe();
    await sendStream("early");
    await second.answer({ role: "subscribe-ok", trackAlias: 9n });
    await second.answer({ role: "publish-done", streamCount: 2n });
    expect(second.state.done).toBe(false);
    await sendStream("new");
    expect([payloads(first.subscription), payloads(second.subscription)]).toEqual([["old"], ["early", "new"]]);
    expect(second.state.done).toBe(true);
  });

  test("is not assumed: late streams stay with the ended subscription", async () => {
    const { first, subscribe, sendStream } = await afterFirstSubscription();
    await first.answer({ role: "publish-done", streamCount: 2n });
    const second = await subscribe();
    await sendStream("counted");
    await sendStream("late");
    await second.answer({ role: "subscribe-ok", trackAlias: 10n });
    expect([payloads(first.subscription), payloads(second.subscription)]).toEqual([["old", "counted", "late"], []]);
    expect(first.state.done).toBe(true);
  });
});
