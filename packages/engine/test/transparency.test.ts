import fc from "fast-check";
import { expect, test } from "vitest";
import { Action, StreamAction } from "../src/index.js";
import { DRAFTS, established, hex, join, objectsOf, rig, subgroup, utf8 } from "./rig.js";
import { chunked, cuts, objects, RUNS } from "./traffic.js";

const pass = () => Action.pass();
const open = () => StreamAction.open();
const passing = { onControlMessage: pass, onObject: pass, onDatagram: pass, onStreamOpen: open, onStreamHeader: open };

const MODES = [
  ["no hook", { observe: false }],
  ["an observer", {}],
  ["a passing hook", { hook: passing }],
  ["a passing hook that streams payloads", { hook: { ...passing, payloads: false, lateOpen: true } }],
];

const draft = fc.constantFrom(...DRAFTS);
/** A valid prefix gets garbage past the first decision, and a changed byte gets it deep into a framer. */
const damage = fc.option(fc.record({ at: fc.nat(), bytes: fc.uint8Array({ maxLength: 40 }), keepsRest: fc.boolean() }));

function damaged(bytes, change) {
  if (!change) return bytes;
  const at = change.at % (bytes.length + 1);
  return join([bytes.subarray(0, at), change.bytes, change.keepsRest ? bytes.subarray(at + 1) : new Uint8Array()]);
}

test.each(MODES)(
  "with %s, bytes out equal bytes in, for valid and damaged traffic in any chunks",
  async (_, options) => {
    const property = fc.asyncProperty(draft, objects, damage, cuts, async (draft, objects, change, cuts) => {
      const r = await established({ ...options, draft });
      const data = damaged(join(subgroup(r.codec, objects)), change);
      const control = damaged(join([r.subscribeBytes, r.encode({ role: "goaway", from: "client" })]), change);
      const datagram = damaged(r.datagram(), change);
      r.relay
        .openUni()
        .write(...chunked(data, cuts))
        .finish();
      r.up.sent.write(...chunked(control, cuts)).finish();
      r.client
        .openBidi()
        .sent.write(...chunked(control, cuts))
        .finish();
      r.client.connection.sendDatagram(datagram);
      await r.clock.advance(1000);

      const received = [r.data[0], r.up.received, r.relay.bidi[0].received];
      expect(received.map(({ bytes }) => hex(bytes))).toEqual([data, control, control].map(hex));
      expect(received.map(({ end }) => end?.kind)).toEqual(["fin", "fin", "fin"]);
      expect(r.relay.datagrams.map(({ bytes }) => hex(bytes))).toEqual([hex(datagram)]);
      expect(r.client.closed).toBeUndefined();
      if (!change) expect(r.ofType("ParseError")).toEqual([]);
    });
    await fc.assert(property, RUNS);
  },
);

test.each(MODES)("with %s, garbage from the first byte passes unchanged under any protocol", async (_, options) => {
  const protocol = fc.constantFrom(null, "moq-00", "moqt-16", "moqt-18", "moqt-17", "moq-lite-03");
  const start = fc.constantFrom([], [0x20], [0x21], [0x40, 0x40], [0xaf], [0xaf, 0], [0x10], [0x05]);
  const garbage = fc.tuple(start, fc.uint8Array({ maxLength: 60 })).map(([a, b]) => join([new Uint8Array(a), b]));
  const property = fc.asyncProperty(protocol, garbage, garbage, cuts, async (protocol, first, second, cuts) => {
    const r = rig({ ...options, protocol });
    const control = r.client.openBidi();
    control.sent.write(...chunked(first, cuts)).finish();
    r.client
      .openUni()
      .write(...chunked(second, cuts))
      .finish();
    await r.clock.advance(1000);
    r.relay.bidi[0].sent.write(...chunked(second, cuts)).finish();
    await r.clock.advance(1000);

    const received = [r.relay.bidi[0].received, r.relay.uni[0], control.received];
    expect(received.map(({ bytes }) => hex(bytes))).toEqual([first, second, second].map(hex));
    expect(received.map(({ end }) => end?.kind)).toEqual(["fin", "fin", "fin"]);
  });
  await fc.assert(property, RUNS);
});

test("after any drops, every survivor of a subgroup decodes with its original ID", async () => {
  const drops = fc.array(fc.boolean(), { minLength: 12, maxLength: 12 });
  const property = fc.asyncProperty(
    draft,
    objects,
    drops,
    cuts,
    fc.boolean(),
    async (draft, sent, drops, cuts, payloads) => {
      const onObject = ({ indexInStream }) => (drops[indexInStream] ? Action.drop() : undefined);
      const r = await established({ draft, hook: { payloads, onObject } });
      r.relay
        .openUni()
        .write(...chunked(join(subgroup(r.codec, sent)), cuts))
        .finish();
      await r.clock.advance(0);
      const received = objectsOf(r.codec, r.data[0]).map(({ objectId, payload }) => ({ objectId, payload }));
      expect(received).toEqual(sent.filter((_, index) => !drops[index]));
    },
  );
  await fc.assert(property, RUNS);
});

test("with no hook, observer or shaping, nothing is parsed and no timer exists", async () => {
  const r = await established({ observe: false });
  r.publish([0, 1]);
  r.up.sent.write(r.subscribeBytes);
  r.relay.connection.sendDatagram(r.datagram());
  await r.clock.advance(0);
  const idle = { framersCreated: 0, controlMessagesParsed: 0, objectsParsed: 0, datagramsParsed: 0 };
  expect(r.engine.counters()).toMatchObject({ ...idle, releaseTimerStarted: false, streams: 2, datagrams: 1 });
  expect(r.clock.pendingTimers).toBe(0);
});

test("an observer never delays a byte, even of a partial header or message", async () => {
  const r = await established();
  r.relay.openUni().write(utf8("\x10"));
  r.up.sent.write(r.subscribeBytes.subarray(0, 4));
  await r.clock.advance(0);
  expect([r.data[0].bytes.length, r.up.received.bytes.length]).toEqual([1, 4]);
});
