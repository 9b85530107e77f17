import "reflect-metadata";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import {
  BasicConstraintsExtension,
  PemConverter,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from "@peculiar/x509";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { varints } from "../src/bytes.js";
import { record } from "../src/h3/frames.js";
import { encodeFields } from "../src/h3/qpack.js";
import { ClientHello } from "../src/handshake/client-hello.js";
import { readInitials } from "../src/handshake/initial.js";
import { quicTransport, quicUnavailableReason } from "../src/index.js";
import { numRuns } from "./fuzz-runs.js";

const host = "127.0.0.1";
const junk = fc.uint8Array({ maxLength: 1400, size: "max" });
const ignoring = new Proxy({}, { get: () => () => {} });

/** Self-signed and marked as a CA, as `openssl req -x509` makes it. */
async function selfSigned(notAfter = new Date(Date.now() + 3_600_000)) {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const cert = await X509CertificateGenerator.createSelfSigned({
    name: "CN=test",
    notBefore: new Date(Date.now() - 3_600_000),
    notAfter,
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new BasicConstraintsExtension(true),
      new SubjectAlternativeNameExtension([{ type: "ip", value: host }]),
    ],
  });
  const key = PemConverter.encode(await crypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY");
  return { cert: cert.toString(), key };
}

const identity = await selfSigned();

/** Accepts everyone, and reads all that they send. */
async function serve(options = {}) {
  const drain = (stream) => {
    stream.listen(ignoring);
    stream.resume();
  };
  const listener = { datagram() {}, closed() {}, uniStream: drain, bidiStream: ({ receive }) => drain(receive) };
  const server = await quicTransport.listen({ host, port: 0, ...identity, ...options }, (request) => {
    request.accept(request.protocols[0]).then((connection) => connection.listen(listener), ignoring.error);
  });
  onTestFinished(() => server.close());
  return server;
}

function dial(port, options = {}) {
  const defaults = { kind: "quic", host, port, protocols: ["moqt-16"], trust: { kind: "insecure" }, timeoutMs: 40_000 };
  return quicTransport.dial({ ...defaults, ...options });
}

/** A genuine first packet, which never left. */
async function captureInitial(port) {
  const controller = new AbortController();
  let first: Uint8Array;
  const outbound = (packet) => {
    first ??= packet;
    queueMicrotask(() => controller.abort());
  };
  await dial(port, { signal: controller.signal, packets: () => ({ inbound() {}, outbound }) }).catch(() => {});
  return first;
}

test("junk is no Initial packet", () => {
  const start = fc.constantFrom([], [0xc0, 0, 0, 0, 1], [0xc0, 0, 0, 0, 1, 0, 0, 0], [0xc3, 0, 0, 0, 1, 0, 0, 0, 20]);
  fc.assert(
    fc.property(start, junk, (first, rest) => readInitials(Uint8Array.of(...first, ...rest)).length === 0),
    { numRuns },
  );
});

test("a ClientHello that claims more than 16 KiB is malformed at once", () => {
  const hello = new ClientHello();
  hello.add(0, Uint8Array.of(1, 1, 0, 0));
  expect(hello.offer()).toBe("malformed");
});

const skip = quicUnavailableReason();

describe.skipIf(skip)(skip ? `the listener (skipped: ${skip})` : "the listener", () => {
  test("a ClientHello gives its offer in any order of pieces, and survives damage", async () => {
    const [{ crypto }] = readInitials(await captureInitial((await serve()).port));
    const { bytes } = crypto[0];
    fc.assert(
      fc.property(fc.integer({ min: 1, max: bytes.length - 1 }), fc.nat(255), (cut, byte) => {
        const hello = new ClientHello();
        hello.add(cut, bytes.subarray(cut));
        expect(hello.offer()).toBe("incomplete");
        hello.add(0, bytes.subarray(0, cut));
        expect(hello.offer()).toEqual({ protocols: ["moqt-16"], idleTimeoutMs: 30_000 });
        hello.add(cut, Uint8Array.of(byte));
        expect(hello.offer()).toSatisfy((offer) => typeof offer === "string" || !offer.protocols.includes(""));
      }),
      { numRuns },
    );
  });

  test("outlives junk and damaged Initial packets", async () => {
    const { port } = await serve();
    const initial = await captureInitial(port);
    const before = await dial(port);
    const udp = createSocket("udp4");
    udp.bind(0, host);
    await once(udp, "listening");
    onTestFinished(() => udp.close());
    const damaged = fc
      .tuple(fc.oneof(fc.nat(40), fc.nat(initial.length - 1)), fc.nat(255), fc.oneof(fc.constant(2000), fc.nat(1200)))
      .map(([at, byte, length]) => Uint8Array.from(initial).with(at, byte).subarray(0, length));
    for (const packet of fc.sample(fc.oneof(junk, damaged), numRuns)) {
      await new Promise((resolve) => udp.send(packet, port, host, resolve));
      await new Promise(setImmediate);
    }
    const stream = before.openUni();
    stream.finish();
    await new Promise((finished) => stream.listen({ finished }));
    expect((await dial(port)).protocol).toBe("moqt-16");
  });

  test("outlives junk on HTTP/3's streams, and ends those connections with an HTTP/3 code", async () => {
    const { port } = await serve();
    const settings = Buffer.concat([varints(0), record(4, varints(0x33, 1))]);
    const request = record(
      1,
      encodeFields([
        [":method", "CONNECT"],
        [":protocol", "webtransport"],
        [":path", "/"],
      ]),
    );
    const frame = fc.tuple(fc.nat(8), junk).map(([type, value]) => record(type, value));
    const after = (...starts) => fc.tuple(fc.constantFrom(...starts), fc.oneof(junk, frame)).map(Buffer.concat);
    const unis = fc.array(after(varints(), settings, varints(0x54, 0)), { maxLength: 3 });
    const connect = after(varints(), request, Buffer.concat([request, varints(0, 2000, 0x2843)]));
    await fc.assert(
      fc.asyncProperty(unis, connect, junk, async (uniBytes, connectBytes, datagram) => {
        const client = await dial(port, { protocols: ["h3"] });
        const closed = new Promise((closed) => client.listen({ uniStream() {}, datagram() {}, closed }));
        for (const bytes of uniBytes) client.openUni().write(bytes);
        client.openBidi().send.write(connectBytes);
        client.sendDatagram(datagram);
        client.close(0x100n, new Uint8Array(), 5_000);
        const { by, code } = await closed;
        return by !== "transport" && code >= 0x100n && code <= 0x200n;
      }),
      { numRuns: Math.ceil(numRuns / 10) },
    );
    expect((await dial(port, { kind: "webtransport" })).protocol).toBe("moqt-16");
  });

  test("a self-signed certificate that is marked as a CA vouches for itself, until it expires", async () => {
    const trusting = ({ cert }) => ({ trust: { kind: "ca", pem: cert } });
    expect((await dial((await serve()).port, trusting(identity))).protocol).toBe("moqt-16");
    await expect(dial((await serve()).port, trusting(await selfSigned()))).rejects.toThrow(/unknown issuer/);
    const expired = await selfSigned(new Date(Date.now() - 60_000));
    await expect(dial((await serve(expired)).port, trusting(expired))).rejects.toThrow(/expired/);
  });

  test("a bad certificate, key, CA or option is named", async () => {
    await expect(serve({ cert: "junk" })).rejects.toThrow(/no valid PEM certificate/);
    await expect(serve({ key: "junk" })).rejects.toThrow(/no PEM private key/);
    await expect(serve({ key: (await selfSigned()).key })).rejects.toThrow(/KeyMismatch/);
    await expect(serve({ streamWindow: -1 })).rejects.toThrow(/streamWindow/);
    const { port } = await serve();
    await expect(dial(port, { trust: { kind: "ca", pem: "junk" } })).rejects.toMatchObject({ failure: "certificate" });
    await expect(dial(port, { protocols: [""] })).rejects.toThrow(/ALPN/);
    await expect(dial(port, { kind: "webtransport", headers: { a: "b\n" } })).rejects.toThrow(/cannot send/);
  });
});
