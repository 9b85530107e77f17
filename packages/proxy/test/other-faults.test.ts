// Shaping and blackouts are faults too, so a run in which they touched nothing is no pass.

import { expect, test } from "vitest";
import { describeRoutes, exchange, ROUTES, rig } from "../../../tools/tests/support/rig.js";

async function afterVideo(route, scenario) {
  const { proxy, meet } = await rig(route, { scenario });
  await exchange(await meet(), "video");
  return proxy;
}

const limit = (track) => ({ shaping: { rate: "10Mbit", classes: [{ name: "media", match: { track } }] } });

test("a shaping class must take an object", async () => {
  expect((await afterVideo(ROUTES.h2, limit("video"))).verdict()).toMatchObject({ outcome: "pass", decided: true });
  const mistyped = await afterVideo(ROUTES.h2, limit("vidoe"));
  expect(mistyped.verdict()).toMatchObject({
    outcome: "inconclusive",
    decided: false,
    reasons: ['shaping class "media" took no object'],
  });
  mistyped.setShaping(undefined);
  expect(mistyped.verdict().outcome).toBe("pass");
});

describeRoutes([ROUTES.raw], (route) => {
  test("a blackout must meet a packet", async () => {
    const late = await afterVideo(route, { network: { blackout: { after: "1h", for: "1s" } } });
    expect(late.verdict().reasons).toEqual(["no packet met the blackout on the client's leg"]);
    const early = await afterVideo(route, { network: { blackout: { for: "500ms" } } });
    expect(early.verdict().outcome).toBe("pass");
  });
});
