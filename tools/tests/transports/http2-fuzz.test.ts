// Junk at the capsule reader and header parser of WebTransport over HTTP/2, through a real socket.

import { once } from "node:events";
import { connect } from "node:http2";
import { webTransport } from "@moqtap/webtransport";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { bytes, certificate, HOST, Rig } from "./contract/rig.js";

const numRuns = Math.ceil(Number(process.env.MOQTAP_FUZZ_RUNS ?? 300) / 5);
const CONNECT = { ":method": "CONNECT", ":protocol": "webtransport", ":scheme": "https", ":path": "/" };

function varint(value) {
  const encoded = Buffer.alloc(8);
  encoded.writeBigUInt64BE(BigInt(value) | (3n << 62n));
  return encoded;
}

const junk = fc.uint8Array({ maxLength: 40 });
const field = fc.oneof({ weight: 4, arbitrary: fc.nat(12) }, fc.bigInt(0n, 2n ** 62n - 1n)).map(varint);
const body = fc.tuple(fc.array(field, { maxLength: 3 }), fc.oneof(fc.constant(Buffer.alloc(0)), junk));
// DATAGRAM, WT_CLOSE_SESSION, WT_DRAIN_SESSION, and the range of the stream and flow control capsules.
const type = fc.oneof(fc.constantFrom(0, 0x2843, 0x78ae), {
  weight: 5,
  arbitrary: fc.integer({ min: 0x190b4d38, max: 0x190b4d45 }),
});
const capsule = fc.tuple(type, body).map(([type, [fields, tail]]) => {
  const value = Buffer.concat([...fields, tail]);
  return Buffer.concat([varint(type), varint(value.length), value]);
});
const offer = fc.string({ unit: fc.constantFrom(...'moqt-16",;= \\():?*%@'), maxLength: 20 }).map((s) => s.trim());

test("junk offers and capsules end their own session at most, and print nothing", async () => {
  const rig = new Rig({ name: "HTTP/2", transport: webTransport, kind: "webtransport" });
  onTestFinished(() => rig.tearDown());
  const printed = ["log", "warn", "error"].map((level) => vi.spyOn(console, level));
  onTestFinished(() => vi.restoreAllMocks());
  const { port } = await rig.listen();
  const writes = fc.array(fc.oneof({ weight: 9, arbitrary: capsule }, junk), { maxLength: 8 });

  await fc.assert(
    fc.asyncProperty(offer, writes, async (protocols, chunks) => {
      const http2 = connect(`https://${HOST}:${port}`, { ca: certificate.cert }).on("error", () => {});
      await once(http2, "remoteSettings");
      const stream = http2.request({ ...CONNECT, "wt-available-protocols": protocols }).on("error", () => {});
      const ours = rig.watch(await rig.accept(await rig.until(() => rig.requests.pop()), undefined)).listen();
      for (const chunk of chunks) stream.write(chunk);
      stream.resume().end();
      const { code } = await rig.closeOf(ours);
      http2.destroy();
      expect(code).toBeLessThanOrEqual(ours.connection.maxErrorCode);
      expect(rig.verdict()).toEqual([]);
      for (const spy of printed) expect(spy).not.toHaveBeenCalled();
    }),
    { numRuns },
  );

  const dialled = rig.dial(port);
  const server = rig.watch(await rig.accept(await rig.until(() => rig.requests.pop()), "moqt-16")).listen();
  const client = rig.watch(await dialled).listen();
  client.openUni().write(bytes("alive"));
  expect(await rig.until(() => server.streams[0]?.text || undefined)).toBe("alive");
});
