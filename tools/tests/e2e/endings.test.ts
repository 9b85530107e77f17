// With no rules, what the proxy has acknowledged reaches the far peer before a close, and what a reset loses is reported.

import { expect, test } from "vitest";
import { reportedLoss } from "../support/differential/oracle.js";
import { run } from "../support/differential/run.js";
import { describeRoutes, ROUTES, text } from "../support/rig.js";

const FAR_CLIENT = { leg: "client", delayMs: 50 };
const WHEN_ACKNOWLEDGED = { how: "acknowledged" };
/** TCP takes a whole window at once, so there only a small one leaves anything with the proxy. */
const SMALL_WINDOW = { streamWindow: 32_768 };

function expectRelaysClose({ client }) {
  const { by, code, reason } = client.heardClose;
  expect([by, code, text(reason)]).toEqual(["peer", 16n, "le relais s'arrête"]);
}

describeRoutes([ROUTES.raw, ROUTES.h3, ROUTES.h2], (each) => {
  const route = Object.keys(ROUTES).find((name) => ROUTES[name] === each);
  const onQuic = route !== "h2";
  const closes = [
    ["a far client", 200_000, { proxy: "observer", path: FAR_CLIENT, client: onQuic ? {} : SMALL_WINDOW }],
    ["a far client, with no observer", 200_000, { proxy: "bare", path: FAR_CLIENT, client: SMALL_WINDOW }],
    ["a client behind shaping", 600_000, { proxy: "rate", client: {} }],
    ...(onQuic ? [["a client behind an impaired network", 900_000, { proxy: "network", client: {} }]] : []),
  ];

  test.concurrent.for(closes)("a stream that was acknowledged before the close reaches %s", async ([, size, rest]) => {
    const relay = { streams: [{ size }], close: WHEN_ACKNOWLEDGED };
    const { trace, events = [] } = await run({ route, relay, ...rest }, true);
    const [flow] = trace.flows;
    expect([flow.received, flow.heardEnd, trace.faults]).toEqual([flow.content.length, "fin", []]);
    expectRelaysClose(trace);
    expect(events.filter(({ impairment }) => impairment?.kind === "QueuedBytesAtTeardown")).toEqual([]);
  });

  test.concurrent("datagrams that were sent before the close reach a far client", async () => {
    const relay = { datagrams: [{ count: 75, size: 1000 }], close: WHEN_ACKNOWLEDGED };
    const path = { leg: "client", delayMs: 150 };
    const { trace } = await run({ route, proxy: "observer", path, relay, client: {} }, true);
    expect(trace.client.datagramsReceived).toHaveLength(75);
    expect(trace.client.datagramsReceived).toEqual(trace.relay.datagramsSent);
    expectRelaysClose(trace);
  });

  test.concurrent("all that a reset discards in the proxy is reported", async () => {
    const relay = { streams: [{ size: 900_000, ending: "reset", endAfterMs: 400 }] };
    const { trace, events, wrong } = await run(
      { route, proxy: "observer", path: FAR_CLIENT, relay, client: SMALL_WINDOW },
      true,
    );
    const [flow] = trace.flows;
    const { streamId, bytes } = events.find(({ type, end }) => type === "StreamEnded" && end.kind === "Reset");
    const lost = Math.max(bytes, flow.acknowledged) - flow.received - flow.unread;
    expect(flow.heardEnd).toBe(flow.resetCode);
    expect(lost).toBeGreaterThan(0);
    expect(reportedLoss(events, "relay", streamId)).toBeGreaterThanOrEqual(lost);
    expect(wrong).toEqual([]);
  });
});
