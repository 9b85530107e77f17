// The client's own word, through the library and the control API.

import { expect, onTestFinished, test, vi } from "vitest";
import { call } from "../../../tools/tests/support/watching.js";
import { memoryRig } from "./memory-rig.js";

const METRIC = { metric: "freezeMs", value: 3 };
const FAIL = { fail: "no picture" };

async function passing(ui: object | boolean = true) {
  const rig = await memoryRig({ scenario: {}, ui });
  onTestFinished(rig.close);
  await rig.play(1);
  const { proxy } = rig;
  expect(proxy.verdict().outcome).toBe("pass");
  return { proxy, post: (body, headers = {}) => call(proxy.uiUrl, "POST", "/api/reports", body, headers) };
}

test("proxy.report() counts, and one that is malformed throws and is no pass", async () => {
  const { proxy } = await passing(false);
  proxy.report(METRIC);
  expect(proxy.verdict()).toMatchObject({ outcome: "pass", metrics: { freezeMs: { last: 3 } } });
  expect(() => proxy.report({ fial: "typo" })).toThrow(/fial/);
  expect(proxy.verdict()).toMatchObject({ outcome: "inconclusive", reasons: [expect.stringContaining("fial")] });
  proxy.report(FAIL);
  expect(proxy.verdict().outcome).toBe("fail");
});

test.each([
  ["one report", FAIL, 200, "fail"],
  ["a list", [METRIC, METRIC], 200, "pass"],
  ["lines", Buffer.from(`\ufeff${JSON.stringify(METRIC)}\r\n\r\n${JSON.stringify(FAIL)}`), 200, "fail"],
  ["a failure behind a bad report", [null, FAIL], 400, "fail"],
  ["what is not JSON", Buffer.from("[object Object]"), 400, "inconclusive"],
  ["nothing", undefined, 400, "inconclusive"],
])("POST /api/reports with %s", async (_, body, status, outcome) => {
  const { proxy, post } = await passing();
  expect([(await post(body)).status, proxy.verdict().outcome]).toEqual([status, outcome]);
});

test.each([
  [{}, { origin: "http://localhost:5173" }, 200],
  [{}, { origin: "https://[::1]:8443" }, 200],
  [{}, { origin: "https://player.example" }, 403],
  [{}, { origin: "http://localhost.player.example" }, 403],
  [{}, { origin: "null" }, 403],
  [{}, { origin: "http://localhost:5173", host: "player.example" }, 403],
  [{ allowedHosts: ["player.example"] }, { origin: "https://player.example" }, 200],
  [{ token: "open-sesame" }, { origin: "https://player.example", authorization: "Bearer open-sesame" }, 200],
  [{ token: "open-sesame" }, { origin: "http://localhost:5173" }, 401],
])("under ui %j, a report with %j gets %i", async (ui, headers, status) => {
  const warn = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { proxy, post } = await passing(ui);
  expect((await post(FAIL, headers)).status).toBe(status);
  expect([proxy.verdict().outcome, warn.mock.calls.length]).toEqual(status === 200 ? ["fail", 0] : ["pass", 1]);
  expect((await call(proxy.uiUrl, "GET", "/api/status", undefined, headers)).status).toBe(403);
});

test("a preflight needs no token, and opens this route alone", async () => {
  const { proxy } = await passing({ token: "open-sesame" });
  const origin = "http://localhost:5173";
  const ask = async (path) => {
    const { status, headers } = await fetch(proxy.uiUrl + path, { method: "OPTIONS", headers: { origin } });
    return [status, headers.get("access-control-allow-origin")];
  };
  expect([await ask("/api/reports"), await ask("/api/rules")]).toEqual([
    [204, origin],
    [403, null],
  ]);
});
