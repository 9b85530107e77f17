// Clients and relays that do what ours do not. None of them may harm the proxy, or another session.

import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:http2";
import { loadTransport, startProxy } from "@moqtap/proxy";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  describeRoutes,
  dial as dialProxy,
  exchange,
  locationAt,
  meet,
  ROUTES,
  record,
  rig,
  startRelay,
} from "../support/rig.js";

describeRoutes([ROUTES.h3], (route) => {
  test.each([600, 999])(
    "a relay's status %i, which HTTP does not define, reaches an HTTP/2 client as 502",
    async (status) => {
      const { dial, events } = await rig(ROUTES.h2, {
        upstreamTransport: route.transport,
        relay: { answer: () => status },
      });
      await expect(dial({ timeoutMs: 5000 })).rejects.toMatchObject({ status: 502 });
      expect((await events.first("SessionRefused")).reason).toContain(`status ${status}`);
    },
  );
});

describeRoutes([ROUTES.toRaw], (route) => {
  test("a path's bytes above 0x7f reach PATH as they are", async () => {
    const { publisher } = await (await rig(route)).meet({ path: Buffer.from("/café?name=é").toString("latin1") });
    expect((await locationAt(publisher)).path).toBe("/café?name=é");
  });

  test("an empty subprotocol in the offer is passed over", async () => {
    expect((await (await rig(route)).dial({ protocols: ["", "moqt-16"] })).protocol).toBe("moqt-16");
  });
});

describeRoutes([ROUTES.fromRaw], (route) => {
  test("a relay's session that is given up is heard to its end, which is when the transport frees it", async () => {
    const transport = await loadTransport(route.transport);
    const listens = [];
    const dial = async (options) => {
      const connection = await transport.dial(options);
      listens.push(vi.spyOn(connection, "listen"));
      return connection;
    };
    const relay = await startRelay(route);
    const upstreamTransport = { ...transport, dial };
    const proxy = await startProxy({ upstream: relay.url, listen: "127.0.0.1:0", insecure: true, upstreamTransport });
    onTestFinished(() => proxy.close());
    const protocols = ["moqt-16", "moqt-18"];
    await exchange(await meet(route, proxy, relay, { protocols, path: "/room", session: 1 }));
    (await dialProxy(route, proxy, { protocols })).close(0n, new Uint8Array());
    await record(await relay.sessions.at(2)).first("closed");
    expect(listens.map(({ mock }) => mock.calls.length)).toEqual([1, 1, 1]);
  });
});

describeRoutes([ROUTES.h2, ROUTES.h3], (route) => {
  test("a request that offers an upgrade to HTTP/2, as curl --http2 does, gets the hash", async () => {
    const { proxy, events } = await rig(route);
    const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "" };
    const [response] = await once(get(`http://127.0.0.1:${proxy.port}/fingerprint`, { headers }), "response");
    expect([response.statusCode, (await response.toArray()).join("")]).toEqual([200, proxy.certificateHash]);
    expect(events.of("SessionRefused")).toEqual([]);
  });
});

test("the end of one session leaves its HTTP/2 connection to the others", async () => {
  const { proxy, events } = await rig(ROUTES.h2);
  const http2 = connect(proxy.url, { rejectUnauthorized: false }).on("error", () => {});
  onTestFinished(() => http2.destroy());
  await once(http2, "remoteSettings");
  const open = async () => {
    const stream = http2.request({
      ":method": "CONNECT",
      ":protocol": "webtransport",
      ":scheme": "https",
      ":path": "/",
    });
    const [headers] = await once(stream.resume(), "response");
    expect(headers[":status"]).toBe(200);
    return stream.on("error", () => {});
  };
  const [first, second] = [await open(), await open()];
  await once(first.end(), "close");
  await events.first("SessionEnded");
  await new Promise((resolve) => http2.ping(resolve));
  const third = await open();
  for (const stream of [second, third]) stream.end();
  await once(http2, "close");
});
