import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Action } from "@moqtap/proxy";
import { describe, expect, test } from "vitest";
import {
  describeUnless,
  Log,
  meet,
  noQuic,
  ROUTES,
  relayCertificate,
  rig,
  scratch,
  startRelay,
  subscribe,
  text,
} from "../support/rig.js";
import { call, HOSTILE_NAME, HOSTILE_NAME_SHOWN, HOSTILE_REASON, moqtap, route, watched } from "../support/watching.js";

const LOSE = { name: "lose 1/4", on: "object", match: { object: 1 }, do: "drop" };
const LOSE_PATH = `/api/rules/${encodeURIComponent(LOSE.name)}`;
const isGoaway = ({ facts }) => facts.role === "goaway";

describe("on an open session", () => {
  test("a rule is added, switched off and on, replaced and removed", async () => {
    const { api, deliver } = await watched();
    expect(await deliver(0)).toEqual([0, 1, 2, 3]);
    expect(await api("POST", "/api/rules", LOSE)).toMatchObject({ status: 201, body: { enabled: true } });
    expect(await deliver(1)).toEqual([0, 2, 3]);
    expect((await api("PATCH", LOSE_PATH, { enabled: false })).body).toMatchObject({ enabled: false, fired: 1 });
    expect(await deliver(2)).toEqual([0, 1, 2, 3]);
    await api("PUT", LOSE_PATH, { on: "object", match: { object: 2 }, do: "drop" });
    expect(await deliver(3)).toEqual([0, 1, 3]);
    await api("DELETE", LOSE_PATH);
    expect(await deliver(4)).toEqual([0, 1, 2, 3]);
    expect((await api("GET", "/api/rules")).body).toEqual([]);
  });

  test("a gate holds objects until it is released", async () => {
    const rules = [{ name: "wait", on: "object", do: { hold: { until: { gate: "go" } } } }];
    const { api, deliver, events, subscription } = await watched({ scenario: { rules } });
    const delivered = deliver(0);
    await events.first("Object", ({ objectId }) => objectId === 3n);
    expect((await api("GET", "/api/gates")).body).toEqual([{ name: "go", released: false }]);
    expect(subscription.objects).toEqual([]);
    await api("POST", "/api/gates/go/release");
    expect(await delivered).toEqual([0, 1, 2, 3]);
  });

  test("shaping slows what the subscriber gets", async () => {
    const { api, feed, subscriber } = await watched();
    expect((await api("PUT", "/api/shaping", { rate: "800kbit" })).body).toEqual({ rate: "800kbit" });
    const start = performance.now();
    await feed.send({ groupId: 0, objectId: 0, payload: new Uint8Array(30_000) });
    await subscriber.waitFor("object");
    expect(performance.now() - start).toBeGreaterThan(250);
    expect((await api("DELETE", "/api/shaping")).body).toBeNull();
  });

  test("a message is injected, a stream is reset, and the session is closed", async () => {
    const { api, deliver, subscriber } = await watched();
    await deliver(0);
    const goaway = { to: "client", message: "GOAWAY", fields: { newSessionUri: "moqt://next" } };
    expect((await api("POST", "/api/sessions/1/inject", goaway)).body.effect.kind).toBe("Injected");
    expect(text((await subscriber.waitFor("control", isGoaway)).facts.uri)).toBe("moqt://next");

    const streams = (await api("GET", "/api/sessions/1/streams")).body;
    const reset = (kind) => {
      const { key } = streams.find((stream) => stream.kind === kind);
      return api("POST", "/api/sessions/1/reset-stream", { key, code: "DELIVERY_TIMEOUT" });
    };
    expect(await reset("control")).toMatchObject({
      status: 409,
      body: { error: expect.stringMatching(/protocol violation/) },
    });
    expect((await reset("subgroup")).status).toBe(200);
    expect((await subscriber.waitFor("streamEnd")).ending).toBe(2n);

    await api("POST", "/api/sessions/1/close", { code: 3, reason: "bye" });
    const closed = await subscriber.closed;
    expect([closed.code, text(closed.reason)]).toEqual([3n, "bye"]);
    await expect
      .poll(async () => (await api("GET", "/api/sessions")).body, { timeout: 20_000 })
      .toMatchObject([{ id: 1, draft: 16, client: { kind: route.client }, ended: { by: "proxy", reason: "bye" } }]);
    expect((await api("POST", "/api/sessions/1/close")).status).toBe(409);
  });

  test("the event stream has the past, follows, filters, and ends with the proxy", async () => {
    const { api, proxy, deliver } = await watched();
    const seen = new Log();
    const { body } = await fetch(`${proxy.uiUrl}/api/events`);
    const lines = createInterface(Readable.fromWeb(body)).on("line", (line) => seen.add(JSON.parse(line)));
    const ended = once(lines, "close");
    await deliver(0);
    const { seq } = await seen.first("Object", ({ objectId }) => objectId === "2");
    const later = (await api("GET", `/api/events?follow=false&types=Object&after=${seq}`)).body;
    expect(JSON.parse(later)).toMatchObject({ objectId: "3", track: { name: "video" } });
    await proxy.close();
    await ended;
    expect(seen.of("SessionEnded")).toHaveLength(1);
    expect(seen.items.map((event) => event.seq)).toEqual(seen.items.map((_, index) => index + 1));
  });
});

describeUnless(noQuic, "with the quic transport", () => {
  test("a network set on an open session delays it", async () => {
    const { api, deliver } = await watched();
    await api("PUT", "/api/network", { delay: "150ms" });
    const start = performance.now();
    await deliver(0);
    expect(performance.now() - start).toBeGreaterThan(149);
  });
});

test("the saved scenario brings the same fault back", async () => {
  const first = await watched();
  await first.api("POST", "/api/rules", LOSE);
  const scenario = join(scratch, "saved.yaml");
  writeFileSync(scenario, (await first.api("GET", "/api/scenario")).body);
  expect(await (await watched({ scenario })).deliver(0)).toEqual([0, 2, 3]);
});

test("a hook goes on working, and the API says that there are no rules", async () => {
  const hook = { onObject: ({ objectId }) => (objectId === 1n ? Action.drop() : undefined) };
  const { api, deliver, events } = await watched({ hook });
  expect(await deliver(0)).toEqual([0, 2, 3]);
  expect(await api("POST", "/api/rules", LOSE)).toMatchObject({
    status: 409,
    body: { error: expect.stringMatching(/runs a hook/) },
  });
  expect(events.of("Forwarded")).toEqual([]);
});

test("bad requests get a status and a cause, and change nothing", async () => {
  const { api, deliver } = await watched();
  const secret = join(scratch, "secret.txt");
  writeFileSync(secret, "frame");
  const cases = [
    ["POST", "/api/rules", { ...LOSE, do: { rewritePayload: { file: secret } } }, 400, /file cannot be read/],
    ["POST", "/api/rules", { ...LOSE, do: "process.exit(1)" }, 400, /drop/],
    ["POST", "/api/rules", undefined, 400, /map/],
    ["POST", "/api/rules", Buffer.from("{"), 400, /not JSON/],
    ["POST", "/api/rules", Buffer.from(`${"[".repeat(100_000)}${"]".repeat(100_000)}`), 400, /nested/],
    ["POST", "/api/rules", Buffer.alloc(1024 * 1024 + 1, " "), 413, /1048576 bytes/],
    ["PATCH", "/api/rules/none", { enabled: true }, 404, /no rule named "none"/],
    ["GET", "/api/rules/%ff", undefined, 400, /URI/],
    ["POST", "/api/gates/none/release", undefined, 404, /no gate/],
    ["PUT", "/api/shaping", { rate: 5 }, 400, /no unit/],
    ["PUT", "/api/shaping", undefined, 400, /empty/],
    ["PUT", "/api/network", "5g", 400, /lte/],
    ["POST", "/api/sessions/9/close", {}, 404, /no session 9/],
    ["POST", "/api/sessions/1/close", { code: "4611686018427387904" }, 409, /cannot be carried/],
    ["POST", "/api/sessions/1/close", { cod: 1 }, 400, /cod/],
    ["POST", "/api/sessions/1/inject", { to: "client", message: "NOPE" }, 400, /NOPE/],
    ["POST", "/api/sessions/1/inject", { to: "client", hex: "0" }, 400, /hex/],
    ["POST", "/api/sessions/1/reset-stream", { key: "x" }, 409, /no stream/],
    ["GET", "/api/events?types=Objects", undefined, 400, /types/],
    ["GET", "/api/events?follow=false&types=Object&types=Datagram", undefined, 400, /types.*once/],
    ["GET", "/api/events?follow=false&after=", undefined, 400, /after.*empty/],
    ["GET", "/api/sessions?open=true", undefined, 400, /"open".*no query/],
    ["POST", "/api/sessions/1/close?code=3", undefined, 400, /"code".*no query/],
    ["POST", "/api/rules?at=0", LOSE, 400, /"at".*position/],
    ["GET", "/api/sessions/1/close", undefined, 405, /POST/],
    ["GET", "/package.json", undefined, 404, /nothing at/],
  ];
  for (const [method, path, body, status, cause] of cases) {
    const answer = await api(method, path, body);
    expect([method, path, answer.status, answer.body.error]).toEqual([
      method,
      path,
      status,
      expect.stringMatching(cause),
    ]);
  }
  expect(await deliver(0)).toEqual([0, 1, 2, 3]);
});

test("an event stream that waits behind another on its connection takes no reader's place", async () => {
  const { proxy } = await rig(route, { ui: true });
  const socket = connect(Number(new URL(proxy.uiUrl).port), "127.0.0.1");
  socket.write("GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(32));
  await once(socket, "data");
  socket.destroy();
  const readers = await Promise.all(Array.from({ length: 31 }, () => fetch(`${proxy.uiUrl}/api/events`)));
  expect(readers.map(({ status }) => status)).toEqual(Array(31).fill(200));
});

describe("access", () => {
  test("an allowed host may be given as Host has it, with a port or brackets", async () => {
    const allowedHosts = ["Proxy.test:8080", "[2001:db8::1]", "2001:db8::2"];
    const { proxy } = await rig(route, { ui: { allowedHosts } });
    const statusOf = async (host) => (await call(proxy.uiUrl, "GET", "/api/status", undefined, { host })).status;
    for (const host of ["proxy.test:8080", "[2001:db8::1]:80", "[2001:db8::2]"]) expect(await statusOf(host)).toBe(200);
    expect(await statusOf("other.test:8080")).toBe(403);
  });

  test("a foreign Host or Origin is refused, on every path", async () => {
    const { proxy } = await rig(route, { ui: { allowedHosts: ["proxy.test"] } });
    expect(proxy.uiUrl).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    const statusOf = async (path, headers) => (await call(proxy.uiUrl, "GET", path, undefined, headers)).status;
    for (const path of ["/", "/api/status", "/metrics", "/api/events?follow=false"]) {
      for (const host of ["other.test", "127.0.0.1.other.test", "localhost.other.test:80", "other.test@localhost"]) {
        expect(await statusOf(path, { host })).toBe(403);
      }
      for (const origin of ["http://other.test", "null", "http://127.0.0.1:1"]) {
        expect(await statusOf(path, { origin })).toBe(403);
      }
      for (const host of ["localhost:8080", "[::1]:8080", "proxy.test"]) {
        expect(await statusOf(path, { host, origin: `http://${host}` })).toBe(200);
      }
    }
  });

  test("any address but loopback needs a token", async () => {
    await expect(rig(route, { ui: { host: "0.0.0.0" } })).rejects.toThrow(/needs a token/);
  });

  test("with a token, only the empty page is served without it", async () => {
    const { proxy } = await rig(route, { ui: { token: "s3cret" } });
    const statusOf = async (path, token) =>
      (await call(proxy.uiUrl, "GET", path, undefined, token && { authorization: `Bearer ${token}` })).status;
    expect(await statusOf("/")).toBe(200);
    for (const path of ["/api/sessions", "/metrics"]) {
      expect([await statusOf(path), await statusOf(path, "s3cre"), await statusOf(path, "s3cret")]).toEqual([
        401, 401, 200,
      ]);
    }
  });

  test("a port that is taken stops the start, and says so", async () => {
    const { proxy } = await rig(route, { ui: true });
    await expect(rig(route, { ui: Number(new URL(proxy.uiUrl).port) })).rejects.toThrow(/port is taken/);
  });
});

describe("names and reasons from the wire stay text", () => {
  test("in the metrics", async () => {
    const { api, deliver } = await watched({ name: HOSTILE_NAME });
    await deliver(0);
    const lines = (await api("GET", "/metrics")).body.split("\n").filter((line) => line && !line.startsWith("#"));
    const label = String.raw`\w+="(?:[^"\\\p{Cc}]|\\["\\])*"`;
    for (const line of lines)
      expect(line).toMatch(new RegExp(`^moqtap_\\w+(\\{${label}(,${label})*\\})? [\\d.e-]+$`, "u"));
    expect(lines).toContain(
      `moqtap_track_objects_total{track=${JSON.stringify(`live/${HOSTILE_NAME_SHOWN}`)},from="relay"} 4`,
    );
  });

  test.each([
    [[], 1],
    [["--ui"], 2],
  ])("on the terminal and in JUnit, in a run with %j whose command drives the API", async (ui, readyLine) => {
    const relay = await startRelay(route);
    const [scenario, junit] = [join(scratch, "never-closes.json"), join(scratch, "junit.xml")];
    const expectations = [{ never: { event: "SessionEnded" } }, { never: { on: "object" } }];
    writeFileSync(scenario, JSON.stringify({ expect: expectations }));
    const client = `
      const events = await fetch(process.env.MOQTAP_API_URL + "/api/events?types=SessionEnded");
      console.log("ready", process.env.MOQTAP_URL, process.env.MOQTAP_CERT_HASH);
      await events.body.getReader().read();
      process.exit(0);`;
    const flags = ["--upstream", relay.url, "--upstream-hash", relayCertificate.hash, "--junit", junit, ...ui];
    const run = moqtap("run", scenario, ...flags, "--", process.execPath, "--input-type=module", "-e", client);
    const [, port, certificateHash] = /^ready .*:(\d+) (\w+)$/.exec(await run.lines.at(readyLine));
    const peers = await meet(route, { port: Number(port), certificateHash }, relay);
    await (await subscribe(peers, HOSTILE_NAME)).feed.send({ groupId: 0, objectId: 0, payload: "frame" });
    await peers.subscriber.waitFor("object");
    peers.subscriber.close(1, HOSTILE_REASON);

    const { code, stdout, stderr } = await run.exited;
    const xml = readFileSync(junit, "utf8");
    expect(code).toBe(1);
    expect(stdout).toContain("\\u{1b}]0;x");
    expect(stdout + stderr + xml).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
    expect(xml).toContain("<failure");
    expect(xml).not.toContain("<img");
  });
});

test("a network cannot be set on a transport that has none", async () => {
  const { proxy } = await rig(ROUTES.h2, { ui: true });
  expect(await call(proxy.uiUrl, "PUT", "/api/network", "lte")).toMatchObject({
    status: 400,
    body: { error: expect.stringMatching(/quic/) },
  });
});
