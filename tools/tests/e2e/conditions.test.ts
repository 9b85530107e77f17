import { expect, test } from "vitest";
import { describeRoutes, exchange, PAYLOADS, ROUTES, rig } from "../support/rig.js";

describeRoutes([ROUTES.raw], (route) => {
  test.each([
    [{ network: { delay: "150ms" } }],
    [{ scenario: { network: [{ leg: "relay", direction: "down", delay: "300ms" }] } }],
    [{ network: { preset: "lte", delay: "160ms", loss: "2%" } }],
  ])("%j lengthens the round trip, and loses no object", async (options) => {
    const peers = await (await rig(route, options)).meet();
    await peers.subscriber.ready;
    const askedAt = performance.now();
    expect(await exchange(peers, "video")).toEqual(PAYLOADS);
    const { time } = await peers.subscriber.waitFor("control", ({ facts }) => facts.role === "subscribe-ok");
    expect(time - askedAt).toBeGreaterThanOrEqual(300);
  });
});
