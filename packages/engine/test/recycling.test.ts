import { expect, test } from "vitest";
import { Action } from "../src/index.js";
import { recycled } from "./recycling.js";
import { established, join, subgroup, utf8 } from "./rig.js";

const payload = new Uint8Array(300).fill(7);
const extensions = [{ type: 9n, value: utf8("kept") }];

/** Sends a header, an object's first 100 bytes and then its rest. Returns how many bytes the engine spared. */
async function spared(options, object = {}, header = {}) {
  const r = await established({ observe: false, ...options });
  const parts = subgroup(r.codec, [{ objectId: 0n, payload, ...object }], header);
  const sent = r.relay.openUni();
  const before = recycled.bytes;
  for (const chunk of [parts[0], parts[1].slice(0, 100), parts[1].slice(100)]) {
    sent.write(chunk);
    await r.clock.advance(0);
  }
  await r.clock.advance(50);
  expect(r.data[0].bytes).toEqual(join(parts));
  return { r, parts, bytes: recycled.bytes - before };
}

test("a stream that is not parsed spares every chunk", async () => {
  const { parts, bytes } = await spared({});
  expect(bytes).toBe(join(parts).length);
});

test("a hook without payloads spares the objects, and keeps its view of the stream's header", async () => {
  const seen = [];
  const hook = { payloads: false, onObject: () => Action.pass(), onStreamHeader: (_, ctx) => void seen.push(ctx.raw) };
  const { parts, bytes } = await spared({ hook });
  expect(bytes).toBe(parts[1].length);
  expect(seen).toEqual([parts[0]]);
});

test("a hook that is not shown the stream's header spares that too", async () => {
  const { parts, bytes } = await spared({ hook: { payloads: false, onObject: () => Action.pass() } });
  expect(bytes).toBe(join(parts).length);
});

test("a chunk with extensions is kept, for the hook and for the observer", async () => {
  const seen = [];
  const hook = { payloads: false, onObject: (object) => void seen.push(object) };
  const { r, parts, bytes } = await spared({ hook, observe: true }, { extensions }, { hasExtensions: true });
  expect(bytes).toBe(parts[0].length + parts[1].length - 100);
  expect(seen[0].extensions()).toEqual(extensions);
  expect(r.ofType("Object")[0].extensions).toEqual(extensions);
});

test.each([
  ["a hook that is shown payloads", { hook: { onObject() {} } }, false],
  ["an observer that is shown payloads", { observe: true, reveal: { payloads: true } }, false],
  ["a delay", { hook: { payloads: false, onObject: () => Action.pass().delayed(20) } }, true],
])("%s spares nothing of an object", async (_, options, sparesHeader) => {
  const { parts, bytes } = await spared(options);
  expect(bytes).toBe(sparesHeader ? parts[0].length : 0);
});
