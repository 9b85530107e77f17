// The probe must notice a transport that breaks the rules, or the contract would hold of any.

import { expect, test } from "vitest";
import { Peer } from "../support/peer.js";
import { Probe } from "./contract/probe.js";

const BYTE = Uint8Array.of(1);

/** A watched peer on a connection whose listeners the test calls, with one bidirectional stream that is not read. */
function puppet() {
  const heard = {};
  const part = (name, more) => ({ listen: (listener) => Object.assign(heard, { [name]: listener }), ...more });
  const breaches = [];
  const probe = new Probe(part("connection", { ping: () => heard.connection.datagram(BYTE) }), (rule) =>
    breaches.push(rule),
  );
  const peer = new Peer(probe.connection).listen();
  peer.readNothing();
  heard.connection.bidiStream({ send: part("send"), receive: part("receive", { resume() {}, stop() {} }) });
  const close = (by) => heard.connection.closed({ by, code: 0n, reason: BYTE });
  return { ...heard, peer, probe, breaches, close, received: peer.streams[0] };
}

test.each([
  ["datagram was called from inside a method", [(p) => p.peer.connection.ping()]],
  ["datagram came after closed", [(p) => p.close("peer"), (p) => p.connection.datagram(BYTE)]],
  ["drain came while unwritable", [(p) => p.send.drain()]],
  ["finished came after 1", [(p) => p.send.stopped(1n), (p) => p.send.finished()]],
  ["data was empty", [(p) => p.receive.data(new Uint8Array())]],
  ["reset came after the stream was over", [(p) => p.receive.end(), (p) => p.receive.reset(1n)]],
  ["data came after the stream was over", [(p) => p.received.stop(1n), (p) => p.receive.data(BYTE)]],
])("it notes that %s", (rule, steps) => {
  const p = puppet();
  for (const step of steps) step(p);
  expect(p.breaches).toEqual([rule]);
});

test.each([
  ["nothing", 1, () => {}],
  ["a local close", 1, (p) => p.close("local")],
  ["a plain reset", 1, (p) => p.receive.reset(1n)],
  ["the peer's close", 0, (p) => p.close("peer")],
  ["a reliable reset", 0, (p) => p.receive.reset(1n, { reliableBytes: 1 })],
])("data while paused, and then %s, leaves %i streams overrun", (_name, count, follow) => {
  const p = puppet();
  p.receive.data(BYTE);
  follow(p);
  expect(p.probe.overrun.size).toBe(count);
});
