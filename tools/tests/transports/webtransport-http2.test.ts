// What the contract suite cannot see: this transport against the unmodified library, and against hand-made capsules.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, constants, createSecureServer } from "node:http2";
import { request as httpsRequest } from "node:https";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { webTransport } from "@moqtap/webtransport";
import { afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { bytes, certificate, failureOf, HOST, KIB, noise, Rig } from "./contract/rig.js";

let rig: Rig;

beforeEach(() => {
  rig = new Rig({ name: "HTTP/2", transport: webTransport, kind: "webtransport" });
});

afterEach(async () => {
  await rig.tearDown();
  expect(rig.verdict()).toEqual([]);
});

/** The memory that is still reachable. */
async function used() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  collect();
  await new Promise(setImmediate);
  collect();
  return process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers;
}

async function acceptFirst() {
  const request = await rig.until(() => rig.requests[0]);
  return rig.watch(await rig.accept(request, request.protocols[0])).listen();
}

describe("with the unmodified library", () => {
  let library: typeof import("@fails-components/webtransport");

  beforeAll(async () => {
    // It complains of its missing addon.
    const muted = ["log", "error"].map((level) => vi.spyOn(console, level).mockImplementation(() => {}));
    library = await import("@fails-components/webtransport");
    await library.quicheLoaded;
    await new Promise((resolve) => setTimeout(resolve));
    for (const spy of muted) spy.mockRestore();
  });

  async function exchange(theirs, ours) {
    const sent = noise(100 * KIB);
    const writer = (await theirs.createUnidirectionalStream()).getWriter();
    await writer.write(sent);
    void writer.close();
    await rig.until(() => ours.streams[0]?.ending === "fin");
    expect(ours.streams[0].buffer.equals(sent)).toBe(true);

    ours.openUni().write(sent).stream.finish();
    const { value: readable } = await theirs.incomingUnidirectionalStreams.getReader().read();
    const chunks = [];
    for await (const chunk of readable) chunks.push(chunk);
    expect(Buffer.concat(chunks).equals(sent)).toBe(true);

    const bidi = await theirs.createBidirectionalStream();
    await bidi.readable.cancel({ code: 7 });
    await bidi.writable.abort({ code: 8 });
    expect(await rig.until(() => ours.replies[0]?.outcome)).toBe(7n);
    expect(await rig.until(() => ours.streams[1]?.ending)).toBe(8n);

    ours.connection.sendDatagram(bytes("hi"));
    expect((await theirs.datagrams.readable.getReader().read()).value).toEqual(bytes("hi"));
    ours.connection.close(300n, bytes("bye"));
    expect(await theirs.closed).toEqual({ closeCode: 300, reason: "bye" });
  }

  test("as the client", async () => {
    const { port } = await rig.listen();
    const theirs = new library.WebTransport(`https://${HOST}:${port}/live`, {
      forceReliable: true,
      protocols: ["moqt-16"],
      serverCertificateHashes: [{ algorithm: "sha-256", value: Buffer.from(certificate.hash, "hex") }],
    });
    const [ours] = await Promise.all([acceptFirst(), theirs.ready]);
    expect(rig.requests).toMatchObject([{ path: "/live", protocols: ["moqt-16"] }]);
    await exchange(theirs, ours);
  });

  test("as the server, which answers with a bare subprotocol", async ({ onTestFinished }) => {
    const { cert, key: privKey } = certificate;
    const server = new library.Http2Server({ host: HOST, port: 0, secret: "test", cert, privKey });
    const sessions = server.sessionStream("/").getReader();
    server.setRequestCallback(async () => ({ status: 200, path: "/", selectedProtocol: "moqt-16" }));
    server.startServer();
    onTestFinished(() => server.stopServer());
    await server.ready;
    const ours = rig.watch(await rig.dial(server.address().port)).listen();
    expect(ours.connection.protocol).toBe("moqt-16");
    await exchange((await sessions.read()).value, ours);
    expect((await failureOf(rig.dial(server.address().port, { protocols: ["x"] }))).failure).toBe("protocol-mismatch");
  });
});

describe("with hand-made requests", () => {
  const CONNECT = { ":method": "CONNECT", ":protocol": "webtransport", ":scheme": "https", ":path": "/" };

  async function rawRequest(port, headers = {}, settings = {}) {
    const http2 = connect(`https://${HOST}:${port}`, { ca: certificate.cert, settings }).on("error", () => {});
    await once(http2, "remoteSettings");
    return http2
      .request({ ...CONNECT, ...headers })
      .on("error", () => {})
      .resume();
  }

  async function rawSession() {
    const stream = await rawRequest((await rig.listen()).port);
    return { stream, ours: await acceptFirst() };
  }

  test("an offer is read quoted or bare, and the answer is quoted", async () => {
    const stream = await rawRequest((await rig.listen()).port, { "wt-available-protocols": 'moqt-18, "moqt-16";q=1' });
    const [[headers]] = await Promise.all([once(stream, "response"), acceptFirst()]);
    expect([rig.requests[0].protocols, headers["wt-protocol"]]).toEqual([["moqt-18", "moqt-16"], '"moqt-18"']);
  });

  test.each(['"moqt-16", 5', '"moqt-16", ("moqt-18")', '?1, "moqt-16"'])(
    "the offer %s is ignored whole",
    async (offer) => {
      await rawRequest((await rig.listen()).port, { "wt-available-protocols": offer });
      expect((await rig.until(() => rig.requests[0])).protocols).toEqual([]);
    },
  );

  test("a Reliable Size beyond what was sent does not hold back the reset", async () => {
    const { stream, ours } = await rawSession();
    ours.readNothing();
    stream.write(Buffer.from("990b4d3b03036162990b4d3903030509", "hex"));
    expect([await rig.until(() => ours.streams[0]?.ending), ours.streams[0].text]).toEqual([5n, "ab"]);
    stream.end();
  });

  test("a peer that reads nothing cannot pile up grants of stream credit by resetting streams", async () => {
    const stream = await rawRequest((await rig.listen({ maxUniStreams: 4 })).port, {}, { initialWindowSize: 0 });
    const ours = await acceptFirst();
    for (let id = 3; id < 64; id += 4)
      stream.write(Buffer.from([0x99, 11, 77, 0x3b, 1, id, 0x99, 11, 77, 0x39, 2, id, 0]));
    await rig.until(() => ours.closed || ours.streams.length === 16);
    expect([ours.streams.length, Buffer.from(ours.closeInfo?.reason ?? "").toString()]).toEqual([
      5,
      expect.stringContaining("limit"),
    ]);
  });

  test("what came just before the connection was cut is delivered", async () => {
    const { stream, ours } = await rawSession();
    ours.readNothing();
    const { session } = stream;
    stream.write(Buffer.concat([Buffer.from("990b4d3c800186a103", "hex"), noise(100_000)]), () => session.destroy());
    await rig.closeOf(ours);
    expect([ours.streams[0]?.size, ours.streams[0]?.ending]).toEqual([100_000, "fin"]);
  });

  test("a capsule that arrives in pieces keeps its data and its FIN", async () => {
    const { stream, ours } = await rawSession();
    for (const byte of Buffer.concat([Buffer.from("990b4d3c406503", "hex"), noise(100)])) {
      await new Promise((resolve) => stream.write(Buffer.of(byte), resolve));
    }
    await rig.until(() => ours.streams[0]?.ending === "fin");
    expect(ours.streams[0].buffer).toEqual(noise(100));
  });

  test("a paused stream keeps its own bytes, and nothing that came with them", async () => {
    const stream = await rawRequest((await rig.listen()).port);
    const connection = await rig.accept(await rig.until(() => rig.requests[0]), undefined);
    const paused = [];
    const arrived = new Promise((datagram) =>
      connection.listen({ uniStream: (each) => paused.push(each), datagram, closed() {} }),
    );
    // One byte for the stream, 500 empty capsules for it, and 12 KiB of padding.
    const piece = Buffer.from(`990b4d3b020378${"990b4d3b0103".repeat(500)}990b4d387000${"00".repeat(12 * KIB)}`, "hex");
    const before = await used();
    for (let count = 0; count < 1000; count++) await new Promise((resolve) => stream.write(piece, resolve));
    stream.write(Buffer.from("000100", "hex"));
    await arrived;
    expect((await used()) - before).toBeLessThan(4 * KIB * KIB);
    const received = await new Promise((data) => {
      paused[0].listen({ data });
      paused[0].resume();
    });
    expect(Buffer.from(received).toString()).toBe("x".repeat(1000));
  });

  test.each([
    ["a reset with no code", "990b4d390103", /too short/],
    ["a huge capsule", "00bfffffff", /too long/],
    ["a stream past the limit", "990b4d3b0480100003", /limit/],
  ])("%s ends the session with the cause", async (_, hex, cause) => {
    const { stream, ours } = await rawSession();
    stream.write(Buffer.from(hex, "hex"));
    const { by, reason } = await rig.closeOf(ours);
    expect([by, Buffer.from(reason).toString()]).toEqual(["transport", expect.stringMatching(cause)]);
  });

  test.each([
    ["a FIN with no capsule", "peer", (stream) => stream.end()],
    ["a lost connection", "transport", (stream) => stream.session.destroy()],
  ])("%s is a close by the %s", async (_, by, leave) => {
    const { stream, ours } = await rawSession();
    leave(stream);
    expect(await rig.closeOf(ours)).toMatchObject({ by, code: 0n });
  });

  test("a WebSocket upgrade is refused and reported, on HTTP/1.1 and HTTP/2", async () => {
    const causes = [];
    const { port } = await rig.listen({ onClientFailed: (_, cause) => causes.push(cause) });
    const headers = { connection: "Upgrade", upgrade: "websocket" };
    const [response] = await once(httpsRequest({ host: HOST, port, ca: certificate.cert, headers }).end(), "response");
    const [answer] = await once(await rawRequest(port, { ":protocol": "websocket" }), "response");
    expect([response.resume().statusCode, answer[":status"], rig.requests]).toEqual([400, 400, []]);
    expect(causes).toEqual([expect.stringContaining("WebSocket"), expect.stringContaining("WebSocket")]);
  });
});

describe("with a hand-made server", () => {
  async function dialServer(answer, options = {}) {
    const server = createSecureServer({ ...certificate, settings: { enableConnectProtocol: true } });
    server.on("stream", (stream) => answer(stream.on("error", () => {})));
    await once(server.listen(0, HOST), "listening");
    onTestFinished(() => void server.close());
    return rig.dial(server.address().port, options);
  }

  test("it may not push: a pushed stream has no reader, and its reset would be an uncaught error", async () => {
    const allowed = [];
    await dialServer((stream) => {
      allowed.push(stream.pushAllowed);
      stream.respond({ ":status": 200 });
    });
    expect(allowed).toEqual([false]);
  });

  test("after its graceful GOAWAY, keep-alives still hold a silent session open", async () => {
    let heard = 0;
    const answer = (stream) => {
      stream.respond({ ":status": 200 });
      stream.session.goaway();
      stream.resume().session.on("remoteSettings", () => {
        heard++;
        rig.changed();
      });
    };
    const ours = rig.watch(await dialServer(answer, { idleTimeoutMs: 1000, keepAliveMs: 100 })).listen();
    await rig.until(() => heard >= 15 || ours.closed);
    expect([ours.closed, ours.drains]).toEqual([undefined, ["goaway"]]);
  });

  test("one that has no WebTransport and refuses is named as perhaps needing HTTP/3", async () => {
    const { status, message } = await failureOf(dialServer((stream) => stream.respond({ ":status": 400 })));
    expect([status, message]).toEqual([400, expect.stringMatching(/status 400.*HTTP\/3.*@moqtap\/quic/)]);
  });

  test("a request that it resets is refused, not unreachable", async () => {
    const { failure, message } = await failureOf(
      dialServer((stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)),
    );
    expect([failure, message]).toEqual(["refused", expect.stringContaining("NGHTTP2_REFUSED_STREAM")]);
  });
});

test("a client that refuses the certificate is reported", async () => {
  const reported = new Promise((resolve) => {
    void rig.listen({ onClientFailed: (_, cause) => resolve(cause) }).then(({ port }) => {
      return failureOf(rig.dial(port, { trust: undefined }));
    });
  });
  expect(await reported).toContain("certificate");
});

test("a flood of datagrams is refused past a bound, and what was taken arrives", async () => {
  const { client, server } = await rig.connect();
  const results = Array.from({ length: 2000 }, () => client.connection.sendDatagram(noise(1000)));
  expect(new Set(results)).toEqual(new Set(["sent", "queue-full"]));
  await rig.until(() => server.datagrams.length === results.indexOf("queue-full"));
});

test.each([false, true])("a frozen peer is noticed (after a GOAWAY: %s)", async (goaway) => {
  const { client, server, path } = await rig.connectByTcpPath({ idleTimeoutMs: 1000, keepAliveMs: 100 });
  if (goaway) {
    server.connection.signalDrain("goaway");
    await rig.until(() => client.drains[0]);
  }
  path.freeze();
  const writer = client.openUni().write(noise(KIB));
  writer.stream.finish();
  const { by, reason } = await rig.closeOf(client);
  expect([by, Buffer.from(reason).toString()]).toEqual(["transport", "idle timeout"]);
  expect([writer.outcome, writer.stream.undeliveredBytes]).toEqual([undefined, KIB]);
});

test("a stream that is reset while it waits for credit keeps neither its bytes nor its listener", async () => {
  const { client } = await rig.connect({ server: { maxUniStreams: 0 } });
  const before = await used();
  for (let count = 0; count < 5000; count++) {
    const stream = client.connection.openUni();
    stream.listen({ state: new Uint8Array(4 * KIB), drain() {}, stopped() {}, finished() {} });
    stream.write(new Uint8Array(4 * KIB));
    stream.reset(1n);
  }
  expect((await used()) - before).toBeLessThan(5000 * KIB);
});

test("a window too large for an HTTP/2 setting is cut to fit", async () => {
  const leg = { connectionWindow: 2 ** 40, streamWindow: 2 ** 33 };
  const { client, server } = await rig.connect({ client: leg, server: leg });
  client.openUni().pour(noise(100 * KIB));
  expect(await rig.until(() => server.streams[0]?.ending)).toBe("fin");
});

test("a closed TCP port is named as perhaps needing HTTP/3", async () => {
  const server = await rig.listen();
  await server.close();
  expect((await failureOf(rig.dial(server.port))).message).toMatch(/ECONNREFUSED.*HTTP\/3.*@moqtap\/quic/);
});

test("raw QUIC is refused as unsupported", async () => {
  expect((await failureOf(rig.dial(1, { kind: "quic" }))).failure).toBe("unsupported");
});

test("a session prints nothing, and leaves nothing that keeps the process alive", async () => {
  const script = `
    import { webTransport } from "@moqtap/webtransport";
    const { cert, key } = JSON.parse(process.argv[1]);
    const at = { host: "${HOST}", kind: "webtransport", protocols: [], trust: { kind: "insecure" } };
    const server = await webTransport.listen({ ...at, port: 0, cert, key }, (request) => request.accept());
    (await webTransport.dial({ ...at, port: server.port })).close(0n, new Uint8Array());
    await server.close();`;
  const args = ["--input-type=module", "-e", script, JSON.stringify(certificate)];
  const output = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname, timeout: 25_000 });
  expect(output).toEqual({ stdout: "", stderr: "" });
});
