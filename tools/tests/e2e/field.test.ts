// Faults that people have reported in MoQ software, and that a careless proxy would add by itself.

import { once } from "node:events";
import { request } from "node:http";
import { connect as connectHttp2, createSecureServer } from "node:http2";
import { codecFor } from "@moqtap/capability/internal";
import { Publisher } from "@moqtap/peers";
import { Action, startProxy } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  describeRoutes,
  exchange,
  locationAt,
  PAYLOADS,
  ROUTES,
  record,
  relayCertificate,
  rig,
  setupOf,
  subscribe,
  text,
} from "../support/rig.js";

const WEB = [ROUTES.h2, ROUTES.h3];
const ALL = Object.values(ROUTES);

// https://github.com/shaka-project/shaka-player/pull/10519
describe("a relay echoed no subprotocol, so clients guessed the draft", () => {
  describeRoutes(WEB, (route) => {
    test.each(["moqt-16", undefined])("the client hears the relay's answer, %s", async (answer) => {
      const { dial } = await rig(route, { relay: { answer: () => answer } });
      expect((await dial({ protocols: ["moqt-18", "moqt-16"] })).protocol).toBe(answer);
    });

    test.each([
      ["assumeDraft names the draft of a silent relay", { assumeDraft: 16, relay: { answer: () => undefined } }],
      ["stripProtocol hides the answer, and the draft is still known", { stripProtocol: true }],
    ])("%s", async (_name, options) => {
      const hook = { onObject: (object) => (object.objectId === 1n ? Action.replacePayload("ONE") : undefined) };
      const peers = await (await rig(route, { ...options, hook })).meet();
      expect(peers.client.protocol).toBeUndefined();
      expect(await exchange(peers)).toEqual(["zero", "ONE", "two"]);
    });
  });
});

// https://github.com/facebookexperimental/moxygen/issues/150, https://github.com/moqtail/moqtail/pull/218
describe("one relay refused an offer of moq-00, and another left its answer unquoted", () => {
  describeRoutes(WEB, (route) => {
    test.each([[[]], [["moqt-16", "moq-lite-04", "moqt-18"]]])("the relay is offered exactly %j", async (protocols) => {
      const { dial, relay } = await rig(route);
      await dial({ protocols });
      expect(relay.requests.map((request) => request.protocols)).toEqual([protocols]);
    });

    test.each([400, 401, 404])("the client gets the relay's status %i", async (status) => {
      const { dial } = await rig(route, { relay: { answer: () => status } });
      await expect(dial({ protocols: ["moq-00"] })).rejects.toMatchObject({ status });
    });
  });

  test("a bare offer and a bare answer are each passed on quoted", async () => {
    const settings = { enableConnectProtocol: true, customSettings: { 11104: 1 } };
    const relay = createSecureServer({ ...relayCertificate, settings }).listen(0, "127.0.0.1");
    await once(relay, "listening");
    const upstream = `https://127.0.0.1:${relay.address().port}`;
    const proxy = await startProxy({ upstream, listen: "127.0.0.1:0", insecure: true, transport: "webtransport" });
    const client = connectHttp2(proxy.url, { rejectUnauthorized: false, settings }).on("error", () => {});
    onTestFinished(async () => {
      client.destroy();
      await proxy.close();
      relay.close();
    });
    await once(client, "remoteSettings");
    const connect = { ":method": "CONNECT", ":protocol": "webtransport", ":path": "/", ":scheme": "https" };
    const asking = client.request({ ...connect, "wt-available-protocols": "moqt-18, moqt-16" }).on("error", () => {});

    const [stream, headers] = await once(relay, "stream");
    expect(headers["wt-available-protocols"]).toMatch(/^"moqt-18", ?"moqt-16"$/);
    stream.on("error", () => {}).respond({ ":status": 200, "wt-protocol": "moqt-16" });
    expect((await once(asking, "response"))[0]["wt-protocol"]).toBe('"moqt-16"');
  });
});

// https://github.com/moq-dev/moq/issues/2570
describe("raw QUIC clients lost the path and ?jwt=", () => {
  const ODD_PATH = "/a%2Fb/../c//d?jwt=e%3D.f+g&jwt=";

  describeRoutes(ALL, (route) => {
    test.each([
      ["the client's, exactly", ODD_PATH, ODD_PATH],
      ["the upstream URL's where the client gives none", undefined, "/live?jwt=h"],
    ])("the relay gets %s", async (_name, path, expected) => {
      const { meet, relay } = await rig(route, { upstreamPath: "/live?jwt=h" });
      const inSetup = (await locationAt((await meet({ path })).publisher)).path;
      const got = [relay.requests[0].path, inSetup];
      expect(got).toEqual(route.relay === "quic" ? ["", expected] : [expected, undefined]);
    });
  });
});

// https://github.com/moq-wg/moq-transport/issues/721, https://github.com/moq-dev/moq/issues/2730
describe("tokens travel in the query, in parameters and in the path", () => {
  const shownIn = (events, secret) =>
    [secret, Buffer.from(secret).toString("hex")].some((form) => toJson(events.items).includes(form));

  describeRoutes(ALL, (route) => {
    test.each([
      ["tokens by default", undefined, [true, false, false]],
      ["the path too on request", { path: false }, [false, false, false]],
      ["nothing on request", { tokens: true }, [true, true, true]],
    ])("the relay gets them all, and events hide %s", async (_name, reveal, shown) => {
      const { dial, events, relay, proxy } = await rig(route, { reveal });
      const url = "/path-secret?jwt=query-secret";
      const control = (await dial({ path: url })).openBidi().send;
      control.write(setupOf(16, route.client === "quic" ? url : undefined));
      const publisher = new Publisher(await relay.sessions.at(0), { role: "server" });
      // SUBSCRIBE on draft 16, with AUTHORIZATION_TOKEN (3) of the form USE_VALUE (3).
      const token = Buffer.from("token-secret");
      const body = Buffer.concat([Buffer.from("00010161016201030e0300", "hex"), token]);
      control.write(Buffer.concat([Uint8Array.of(0x03, 0, body.length), body]));

      const { message } = await publisher.waitFor("control", ({ facts }) => facts.role === "subscribe");
      expect(Buffer.from(codecFor(16).encodeMessage(message)).includes(token)).toBe(true);
      const { path } = route.relay === "quic" ? await locationAt(publisher) : relay.requests[0];
      expect(path).toBe(url);
      await proxy.close();
      expect(["path-secret", "query-secret", "token-secret"].map((secret) => shownIn(events, secret))).toEqual(shown);
    });
  });
});

// https://github.com/moq-dev/moq/issues/374
describe("a page could not fetch the certificate's hash", () => {
  describeRoutes(WEB, (route) => {
    test.each(["/certificate.sha256", "/fingerprint"])("%s has it, over plain HTTP with CORS", async (path) => {
      const { proxy, meet } = await rig(route);
      const response = await fetch(`http://127.0.0.1:${proxy.port}${path}`);
      expect(response.headers.get("access-control-allow-origin")).toBe("*");
      const trust = { kind: "hash", sha256: await response.text() };
      expect(await exchange(await meet({ trust }))).toEqual(PAYLOADS);
    });
  });
});

// https://github.com/moq-dev/moq/issues/2810
describe("a WebSocket fallback ran another protocol unnoticed", () => {
  describeRoutes(WEB, (route) => {
    test("an upgrade is refused, and reported", async () => {
      const { proxy, events } = await rig(route);
      const headers = { connection: "upgrade", upgrade: "websocket" };
      const [response] = await once(request({ host: "127.0.0.1", port: proxy.port, headers }).end(), "response");
      expect(response.resume().statusCode).toBe(501);
      expect((await events.first("SessionRefused")).reason).toContain("WebSocket");
    });
  });

  describeRoutes(ALL, (route) => {
    test("requireDraft narrows the offer, refuses one without that draft, and reports the protocol", async () => {
      const { dial, meet, relay, events } = await rig(route, { requireDraft: 16 });
      await expect(dial({ protocols: ["moq-lite-04"] })).rejects.toThrow();
      expect((await events.first("SessionRefused")).reason).toMatch(/draft 16.*"moq-lite-04"/);

      expect(await exchange(await meet({ protocols: ["moq-lite-04", "moqt-18", "moqt-16"] }))).toEqual(PAYLOADS);
      expect(relay.requests.map(({ protocols }) => protocols)).toEqual([["moqt-16"]]);
      expect(await events.first("SessionStarted")).toMatchObject({ client: { protocol: "moqt-16" } });
    });

    test("requireDraft closes a session whose SETUP names another", async () => {
      const { subscriber } = await (await rig(route, { requireDraft: 14 })).meet({ draft: 11 });
      expect(text((await subscriber.closed).reason)).toContain("draft 14 is required, and the session speaks draft 11");
    });
  });
});

// https://github.com/moq-dev/moq/issues/3001
describe("routine cancels carried the wrong code", () => {
  describeRoutes(ALL, (route) => {
    test("a reset and a stop keep their codes, and a reset with 0 is no FIN", async () => {
      const peers = await (await rig(route)).meet();
      const { feed } = await subscribe(peers);
      const open = async (groupId) => {
        const stream = feed.openSubgroup({ groupId });
        stream.write({ objectId: 0, payload: "frame" });
        return { stream, ...(await peers.subscriber.waitFor("object", (object) => object.groupId === groupId)) };
      };
      // HTTP/3 skips a code after every 0x1e.
      for (const code of [0n, 1n, 0x1dn, 0x1en, 0xffff_ffffn]) {
        const cut = await open(code * 2n);
        cut.stream.reset(code);
        expect((await peers.subscriber.waitFor("streamEnd", (end) => end.streamId === cut.streamId)).ending).toBe(code);

        const stopped = await open(code * 2n + 1n);
        peers.subscriber.stop(stopped.streamId, code);
        expect((await peers.publisher.waitFor("stopped", (stop) => stop.groupId === stopped.groupId)).code).toBe(code);
      }
    });
  });
});

// https://github.com/moq-wg/moq-transport/issues/785
describe("oversized datagrams vanished without a word", () => {
  describeRoutes(ALL, (route) => {
    test("both legs' limits are shown, and each datagram over a cap is reported", async () => {
      const { meet, events } = await rig(route, { legs: { client: { maxDatagramSize: 200 } } });
      const peers = await meet();
      const { feed, subscription } = await subscribe(peers);
      for (const [objectId, size] of [300, 400, 100].entries()) {
        await feed.send({ groupId: 0, objectId, payload: new Uint8Array(size) }, "datagram");
      }
      await peers.subscriber.waitFor("object");
      expect(subscription.objects.map(({ objectId }) => objectId)).toEqual([2n]);
      const notSent = { impairment: { kind: "DatagramNotSent", limit: 200 } };
      expect(events.of("Impairment")).toMatchObject([notSent, notSent]);
      const { client, relay } = await events.first("SessionStarted");
      expect(Math.min(client.maxDatagramSize, relay.maxDatagramSize)).toBeGreaterThan(400);
    });
  });

  describeRoutes([ROUTES.h3, ROUTES.fromRaw], (route) => {
    test("one that fits HTTP/2 from the relay, and not QUIC to the client, is reported with both sizes", async () => {
      const { dial, relay, events } = await rig(route, { upstreamTransport: "webtransport" });
      const client = await dial();
      client.openBidi().send.write(setupOf(16));
      const upstream = await relay.sessions.at(0);
      for (const size of [2000, 100]) expect(upstream.sendDatagram(Buffer.alloc(size, 0x3f))).toBe("sent");
      expect((await record(client).first("datagram")).bytes).toHaveLength(100);
      const { impairment } = await events.first("Impairment");
      expect(impairment).toMatchObject({ kind: "DatagramNotSent", bytes: 2000 });
      expect(impairment.limit).toBeLessThan(2000);
    });
  });
});

// https://github.com/moqtail/moqtail/issues/309
describe("GOAWAY was ignored, or took the client away", () => {
  const ELSEWHERE = "https://elsewhere.test:4443/live?jwt=a";
  const isGoaway = ({ facts }) => facts.role === "goaway";

  describeRoutes(ALL, (route) => {
    test.each([14, 18])("draft %i: one is injected as often as asked", async (draft) => {
      const { meet, proxy } = await rig(route);
      const peers = await meet({ draft });
      await peers.subscriber.ready;
      for (const _ of [1, 2]) proxy.sessions()[0].inject({ to: "client", message: { type: "GOAWAY" } });
      await peers.subscriber.waitFor(
        "control",
        () => peers.subscriber.eventsOf("control").filter(isGoaway).length === 2,
      );
      expect(await exchange(peers)).toEqual(PAYLOADS);
      expect(peers.publisher.eventsOf("control").filter(isGoaway)).toEqual([]);
    });

    test("the relay's URI passes with a warning", async () => {
      const { meet, events } = await rig(route);
      const { publisher, subscriber } = await meet();
      publisher.goaway(ELSEWHERE);
      expect(text((await subscriber.waitFor("control", isGoaway)).facts.uri)).toBe(ELSEWHERE);
      expect(events.of("Impairment")).toMatchObject([{ impairment: { kind: "GoawayLeavesProxy" } }]);
    });

    test("rewriteGoaway points it at the proxy, in the client's scheme", async () => {
      const { meet, proxy } = await rig(route, { rewriteGoaway: true });
      const { publisher, subscriber } = await meet();
      publisher.goaway(ELSEWHERE);
      const uri = `${route.client === "quic" ? "moqt" : "https"}://127.0.0.1:${proxy.port}/live?jwt=a`;
      expect(text((await subscriber.waitFor("control", isGoaway)).facts.uri)).toBe(uri);
    });
  });
});
