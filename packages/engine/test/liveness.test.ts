import { expect, test } from "vitest";
import { Action } from "../src/index.js";
import { established } from "./rig.js";

const SILENT = { keepAliveMs: 0 };
const PROXY = { idleTimeoutMs: 600_000, keepAliveMs: 0 };

const between = (client, relay, options = {}) =>
  established({
    clientLeg: { liveness: true, client, server: PROXY },
    relayLeg: { liveness: true, client: PROXY, server: relay },
    ...options,
  });

function expectEndNear(peer, time) {
  expect(peer.closed.at).toBeGreaterThanOrEqual(time);
  expect(peer.closed.at).toBeLessThanOrEqual(time + 400);
}

test("a client with keep-alives notices a dead relay by its own timeout", async () => {
  const r = await between({ idleTimeoutMs: 3000 }, { idleTimeoutMs: 30_000 });
  r.back.kill("server");
  await r.clock.advance(60_000);
  expectEndNear(r.client, 3000);
  expect(r.ofType("SessionEnded")).toMatchObject([{ by: "relay", failed: true }]);
});

test.each([
  [2000, 30_000],
  [30_000, 2000],
])("silent peers with timeouts of %i and %i ms both end at the lower", async (client, relay) => {
  const r = await between({ ...SILENT, idleTimeoutMs: client }, { ...SILENT, idleTimeoutMs: relay });
  await r.clock.advance(60_000);
  for (const peer of [r.client, r.relay]) expectEndNear(peer, 2000);
});

test.each([200, 1000, 1800])("either peer's keep-alives, every %i ms, keep both alive", async (keepAliveMs) => {
  const [quiet, lively] = [
    { ...SILENT, idleTimeoutMs: 2000 },
    { keepAliveMs, idleTimeoutMs: 30_000 },
  ];
  for (const r of [await between(quiet, lively), await between(lively, quiet)]) {
    await r.clock.advance(60_000);
    expect([r.client.closed, r.relay.closed]).toEqual([undefined, undefined]);
  }
});

test("peers with no timeout outlive the proxy's own", async () => {
  const r = await between({ ...SILENT, idleTimeoutMs: 0 }, { ...SILENT, idleTimeoutMs: 0 });
  await r.clock.advance(2_000_000);
  expect([r.client.closed, r.relay.closed]).toEqual([undefined, undefined]);
});

test("silence that a fault causes ends nothing until the fault is over", async () => {
  const quiet = { ...SILENT, idleTimeoutMs: 2000 };
  const r = await between(quiet, quiet, { hook: { onObject: () => Action.pass().delayed(10_000) } });
  r.publish([0]);
  await r.clock.advance(60_000);
  expect(r.data[0].end.at).toBe(10_000);
  expectEndNear(r.client, 11_900);
});
