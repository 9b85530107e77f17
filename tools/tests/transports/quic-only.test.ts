// What only this transport promises: raw QUIC's handshake, and HTTP/3 as it is on the wire.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ReleaseTimer } from "@moqtap/engine";
import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { Network } from "@moqtap/quic/network";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bytes, certificate, failureOf, HOST, KIB, noise, PROTOCOL, quiet, Rig, times } from "./contract/rig.js";

const skip = quicUnavailableReason();
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const ascii = (text) => Buffer.from(text).toString("hex");
const FIRST_WEBTRANSPORT_CODE = 0x52e4a40fa8dbn;

function newRig(kind = "quic") {
  const rig = new Rig({ name: "quinn", transport: quicTransport, kind });
  onTestFinished(async () => {
    await rig.tearDown();
    expect(rig.breaches).toEqual([]);
  });
  return rig;
}

/** A path whose outbound packets pass while `allow` says so. */
function filtered(allow) {
  return () => ({
    inbound: (packet, deliver) => deliver(packet),
    outbound: (packet, deliver) => allow(packet) && deliver(packet),
  });
}

/** A raw QUIC client that speaks HTTP/3 by hand: SETTINGS, then a CONNECT with a bare subprotocol. */
async function handMadeClient(rig, options = {}, upgrade = "webtransport") {
  const { port } = await rig.listen(options);
  const client = rig.watch(await rig.dial(port, { protocols: ["h3"] })).listen();
  client.openUni().write(hex("00 04 02 3301"));
  const protocol = `2702${ascii(":protocol")}${upgrade.length.toString(16).padStart(2, "0")}${ascii(upgrade)}`;
  const section = hex(`0000 cf d7 c1 ${protocol} 270f${ascii("wt-available-protocols")} 07${ascii(PROTOCOL)}`);
  const connect = client.openBidi();
  connect.sent.write(Buffer.of(1, 0x40, section.length, ...section));
  return { client, connect };
}

async function handMadeSession(rig) {
  const { client, connect } = await handMadeClient(rig);
  const server = rig.watch(await rig.accept(await rig.until(() => rig.requests[0]), PROTOCOL)).listen();
  return { client, connect, server };
}

async function runModule(source, env = {}) {
  const options = { cwd: import.meta.dirname, env: { ...process.env, ...env }, timeout: 40_000 };
  return (await promisify(execFile)(process.execPath, ["--input-type=module", "-e", source], options)).stdout;
}

test("without the binary the package still loads, and says why it cannot be used", async () => {
  vi.stubEnv("MOQTAP_NO_NATIVE", "1");
  onTestFinished(() => vi.unstubAllEnvs());
  const rig = newRig();
  for (const error of [await failureOf(rig.listen()), await failureOf(rig.dial(9))]) {
    expect([error.failure, error.message]).toEqual(["unsupported", quicUnavailableReason()]);
  }
});

describe.skipIf(skip)(skip ? `quinn (skipped: ${skip})` : "quinn", () => {
  test("an offer that spans packets arrives whole, though one is lost, and is unanswered until accepted", async () => {
    const rig = newRig();
    let [sent, answers] = [0, 0];
    const { port } = await rig.listen({ packets: filtered(() => ++answers) });
    const protocols = times(20, (index) => `${index}`.padEnd(200, "x"));
    const dialled = rig.dial(port, { protocols, packets: filtered(() => ++sent !== 2) });
    const request = await rig.until(() => rig.requests[0]);
    await quiet();
    expect([request.protocols, answers]).toEqual([protocols, 0]);
    await rig.accept(request, protocols[19]);
    expect([(await dialled).protocol, rig.requests.length]).toEqual([protocols[19], 1]);
  });

  test("a lost refusal is repeated, with its reason, and the client is one request", async () => {
    const rig = newRig();
    let answers = 0;
    const packets = filtered(() => ++answers > 1);
    const { port } = await rig.listen({ packets }, (request) => request.refuse(502, "the relay is down"));
    expect((await failureOf(rig.dial(port))).message).toContain("the relay is down");
    expect(rig.requests).toHaveLength(1);
  });

  test("a first packet that comes twice in one read is one client", async () => {
    const rig = newRig("webtransport");
    const failures = [];
    const twice = () => ({
      inbound: (packet, deliver) => deliver(packet),
      outbound: (packet, deliver) => times(2, () => deliver(packet)),
    });
    await rig.connect({ client: { packets: twice }, server: { onClientFailed: (_, cause) => failures.push(cause) } });
    expect(failures).toEqual([]);
  });

  test("the client's first choice decides between HTTP/3 and raw QUIC, on one port", async () => {
    const rig = newRig();
    const { port } = await rig.listenAndAccept();
    expect((await rig.dial(port, { protocols: [PROTOCOL, "h3"] })).protocol).toBe(PROTOCOL);
    expect((await rig.dial(port, { protocols: ["h3", PROTOCOL] })).protocol).toBe("h3");
    await rig.dial(port, { kind: "webtransport" });
    expect(rig.requests.map((request) => request.kind)).toEqual(["quic", "webtransport"]);
  });

  test.runIf(process.platform === "linux")(
    "on Linux a closed port is named, without waiting for the timeout",
    async () => {
      const rig = newRig();
      const server = await rig.listen();
      await server.close();
      const error = await failureOf(rig.dial(server.port));
      expect([error.failure, error.message]).toEqual(["unreachable", expect.stringContaining("the port is closed")]);
    },
  );

  test("the server hears that a client refused its certificate", async () => {
    const rig = newRig("webtransport");
    const cause = new Promise((resolve) => {
      rig
        .listen({ onClientFailed: (_, cause) => resolve(cause) })
        .then(({ port }) => failureOf(rig.dial(port, { trust: undefined })));
    });
    expect(await cause).toContain("the client refused the certificate");
  });

  test("one ended stream frees one more, when the peer keeps all the others open", async () => {
    const rig = newRig();
    const { client, server } = await rig.connect({ server: { maxUniStreams: 100 } });
    const [first] = times(101, () => client.openUni().write(bytes("x")));
    await rig.until(() => server.streams.length === 100);
    first.stream.finish();
    expect(await rig.until(() => server.streams[100]?.text || undefined)).toBe("x");
  });

  test.each(["client", "server"])("keep-alives follow the short idle timeout of a silent %s", async (silent) => {
    const rig = newRig();
    const ends = await rig.connect({ [silent]: { idleTimeoutMs: 2400, keepAliveMs: 0 } });
    await sleep(3000);
    ends.client.openUni().write(bytes("x"));
    expect(await rig.until(() => ends.server.closed ?? (ends.server.streams[0]?.text || undefined))).toBe("x");
  });

  test("keep-alives do not hide a dead peer, and its own idle timeout says when it is dead", async () => {
    const rig = newRig();
    let alive = true;
    const client = { idleTimeoutMs: 1500, packets: filtered(() => alive) };
    const { server } = await rig.connect({ client, server: { idleTimeoutMs: 600_000 } });
    alive = false;
    expect(await rig.closeOf(server)).toMatchObject({ by: "transport" });
  });

  test.each(["client", "server"])("the %s's packets go through a network only while it has settings", async (side) => {
    const rig = newRig();
    const network = new Network({ clock: new ReleaseTimer(), end: side === "client" ? "dial" : "listen" });
    const { client, server } = await rig.connect({ [side]: { packets: network.path } });
    const writer = client.openUni();
    const payload = noise(200 * KIB);
    let sent = 0;
    const packetsSeenIn = async (settings) => {
      network.set(settings);
      const before = network.counters().up.seen;
      writer.write(payload);
      sent += payload.length;
      await rig.until(() => server.streams[0]?.size === sent);
      return network.counters().up.seen - before;
    };
    expect(await packetsSeenIn({})).toBe(0);
    expect(await packetsSeenIn({ dropEveryNth: 20 })).toBeGreaterThan(payload.length / 1500);
    expect(await packetsSeenIn({})).toBe(0);
    expect(server.streams[0].buffer.equals(Buffer.concat([payload, payload, payload]))).toBe(true);
  });

  test("a close gets out when the congestion window is full", async () => {
    const rig = newRig();
    let passing = true;
    const { client, server } = await rig.connect({ client: { packets: filtered(() => passing) } });
    const greeting = client.openUni().pour(bytes("x"));
    await rig.until(() => greeting.outcome);
    passing = false;
    client.openUni().write(noise(500 * KIB));
    await quiet();
    passing = true;
    client.connection.close(9n, bytes(""), 0);
    expect(await rig.until(() => server.closed)).toMatchObject({ by: "peer", code: 9n });
  });

  test("HTTP/3: a bare offer is answered quoted, and prefixes and codes are the draft's", async () => {
    const rig = newRig();
    const { client, connect, server } = await handMadeSession(rig);
    await rig.until(() => connect.received.size > 0);
    expect(connect.received.buffer).toEqual(hex(`01 1a 0000 d9 2704${ascii("wt-protocol")} 09${ascii('"moqt-16"')}`));

    const writer = server.openUni().write(bytes("hi"));
    const reader = await rig.until(() => client.streams.find((each) => each.buffer.equals(hex("4054 00 6869"))));
    writer.stream.reset(30n);
    expect(await rig.until(() => reader.ending)).toBe(FIRST_WEBTRANSPORT_CODE + 31n);

    server.connection.close(7n, bytes("bye"));
    await rig.until(() => connect.received.ending);
    expect(connect.received.buffer.subarray(28)).toEqual(hex("00 0a 6843 07 00000007 627965"));
  });

  test("HTTP/3: streams that end before their prefix, or are another session's, harm nothing", async () => {
    const rig = newRig();
    const { client, server } = await handMadeSession(rig);
    for (const direction of ["uni", "bidi"]) {
      client.open(direction).stream.reset(0x10cn);
      client.open(direction).write(hex("40")).stream.finish();
      client.open(direction).stream.reset(FIRST_WEBTRANSPORT_CODE + 5n);
    }
    const foreign = client.openUni().write(hex("4054 08 00"));
    client.openUni().write(hex("4054 4000 6f6b")).stream.finish();
    await rig.until(() => foreign.outcome && server.streams.filter((reader) => reader.ending).length === 3);
    expect(server.streams.map((reader) => reader.text + reader.ending).sort()).toEqual(["5", "5", "okfin"]);
    expect([foreign.outcome, server.closed]).toEqual([0x170d7b68n, undefined]);
  });

  test("HTTP/3: a stream cut by WT_SESSION_GONE gets no ending, and the capsule gives the close", async () => {
    const rig = newRig();
    const { client, connect, server } = await handMadeSession(rig);
    const { stream } = client.openUni().write(hex("4054 00 78"));
    await rig.until(() => server.streams[0]?.size === 1);
    stream.reset(0x170d7b68n);
    await stream.flushed();
    connect.sent.write(hex("00 03 6843 06")).write(hex("00 06 00000102 6f6b"));
    expect(await rig.until(() => server.closeInfo)).toEqual({ by: "peer", code: 0x102n, reason: bytes("ok") });
    expect(server.streams[0].ending).toBeUndefined();
  });

  test("HTTP/3: a WebSocket upgrade is refused visibly", async () => {
    const rig = newRig();
    const causes = [];
    const { connect } = await handMadeClient(rig, { onClientFailed: (_, cause) => causes.push(cause) }, "websocket");
    await rig.until(() => connect.received.ending);
    expect([connect.received.buffer, rig.requests]).toEqual([hex("01 04 0000 ff04"), []]);
    expect(causes).toEqual([expect.stringContaining("WebSocket")]);
  });

  test("SSLKEYLOGFILE gets the secrets, SSL_CERT_FILE sets the system's roots, and the process then ends", async () => {
    const directory = mkdtempSync(join(tmpdir(), "moqtap-quic-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const env = { SSLKEYLOGFILE: join(directory, "keys"), SSL_CERT_FILE: join(directory, "roots.pem") };
    const { port } = await newRig().listenAndAccept();
    await runModule(
      `import { writeFileSync } from "node:fs";
      import { quicTransport } from "@moqtap/quic";
      writeFileSync(process.env.SSL_CERT_FILE, ${JSON.stringify(certificate.cert)});
      const connection = await quicTransport.dial({ kind: "quic", host: "${HOST}", port: ${port}, protocols: ["a"] });
      connection.close(0n, new Uint8Array());`,
      env,
    );
    expect(readFileSync(env.SSLKEYLOGFILE, "utf8")).toMatch(/^CLIENT_TRAFFIC_SECRET_0 [0-9a-f]{64} /m);
  });

  test("a worker thread can be ended while it listens", async () => {
    const options = JSON.stringify({ host: HOST, port: 0, cert: certificate.cert, key: certificate.key });
    const worker = `import { parentPort } from "node:worker_threads";
      import { quicTransport } from "@moqtap/quic";
      await quicTransport.listen(${options}, () => {});
      parentPort.postMessage("up");`;
    const output = await runModule(
      `import { Worker } from "node:worker_threads";
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true });
      worker.on("message", () => worker.terminate().then(() => console.log("ended")));`,
    );
    expect(output).toBe("ended\n");
  });
});
