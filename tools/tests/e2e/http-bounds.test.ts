// Clients that stall, on the API's port and on the proxy's own.

import { connect } from "node:net";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { Log, ROUTES, rig } from "../support/rig.js";
import { call, route, watched } from "../support/watching.js";

const post = (length) => `POST /api/rules HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n`;
const portOf = (url) => Number(new URL(url).port);

/** Sends the pieces and nothing more. `closed` gives all that was received. */
function stall(port, ...pieces) {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  for (const piece of pieces) socket.write(piece);
  let received = "";
  socket.on("data", (chunk) => {
    received += chunk;
  });
  return { socket, closed: new Promise((resolve) => socket.once("close", () => resolve(received))) };
}

test("unfinished bodies share a limit, and an ordinary request still gets in", async () => {
  const { proxy } = await rig(route, { ui: true });
  const [answers, body] = [new Log(), Buffer.alloc(1_000_000, " ")];
  for (let count = 0; count < 40; count++)
    stall(portOf(proxy.uiUrl), post(body.length + 1), body).closed.then(answers.add);
  // Sixteen fit. A refusal can be lost when its connection is closed with bytes unread.
  await answers.at(40 - 16 - 1);
  expect(answers.items.join()).toMatch(/ 429 .*Unfinished bodies may have up to 16777216 bytes/s);
  const rule = { name: "r", on: "object", do: "drop", description: "a".repeat(900_000) };
  expect((await call(proxy.uiUrl, "POST", "/api/rules", rule)).status).toBe(201);
});

test("a connection that pipelines without end is cut", async () => {
  const { proxy } = await rig(route, { ui: true });
  const requests = "GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(1000);
  await stall(portOf(proxy.uiUrl), requests).closed;
  expect((await call(proxy.uiUrl, "GET", "/api/status")).status).toBe(200);
});

test("stalled requests are cut on both ports of each transport, and a silent event stream is not", async () => {
  const { proxy, deliver } = await watched();
  const other = (await rig(ROUTES.h2)).proxy;
  const events = await fetch(`${proxy.uiUrl}/api/events?types=Object`);
  const lines = new Log();
  createInterface(Readable.fromWeb(events.body)).on("line", lines.add);

  const stalled = [portOf(proxy.uiUrl), proxy.port, other.port].flatMap((port) => [
    stall(port),
    stall(port, "GET /certificate.sha256 HTTP/1.1\r\nHo"),
    stall(port, post(100), "{"),
  ]);
  const dripping = stall(other.port, "GET / HTTP/1.1\r\nX: ");
  const drip = setInterval(() => dripping.socket.write("a"), 500);
  onTestFinished(() => clearInterval(drip));
  await Promise.all([...stalled, dripping].map(({ closed }) => closed));

  await deliver(0);
  expect(JSON.parse(await lines.at(3))).toMatchObject({ type: "Object", objectId: "3" });
}, 25_000);
