// The engine names no protocol. This one has a name for an ID, no SETUP, and streams that say what they are for.

import { registerDraft } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { expect, test } from "vitest";
import { Action } from "../src/index.js";
import { fromHex, hex, idsOf, rig, subgroup } from "./rig.js";

const ASK = 0x07;

/** Each byte is a message, and its type depends on who sends it. */
function bytewiseFramer(type) {
  const pending = [];
  return {
    push: (chunk) => pending.push(...chunk),
    next() {
      const value = pending.shift();
      return value === undefined
        ? undefined
        : { kind: "message", message: { type, value }, bytes: Uint8Array.of(value) };
    },
    takeUnframed: () => Uint8Array.from(pending.splice(0)),
    unfinished() {},
  };
}

const base = codecFor(14);
registerDraft({
  ...base,
  draft: "toy-01",
  traits: { ...base.traits, protocol: "toy", setupVersion: undefined },
  bidiStreamKind([first]) {
    if (first !== ASK) return first === undefined ? undefined : { role: "unknown" };
    return { role: "request", createFramer: (sender) => bytewiseFramer(sender === "opener" ? "ASK" : "ANSWER") };
  },
  describe: ({ type }) => ({ role: type === "ASK" ? "subscribe" : "subscribe-ok" }),
  redact: (message) => message,
});

test("a codec that is only registered is found by its token, and says what each stream is for", async () => {
  const hook = {
    onControlMessage: ({ value }) => (value === 2 ? Action.drop() : undefined),
    onObject: ({ objectId }, { draft }) => (draft === "toy-01" && objectId === 1n ? Action.drop() : undefined),
  };
  const r = rig({ protocol: "toy", hook });
  const asking = r.client.openBidi();
  asking.sent.write(Uint8Array.of(ASK));
  r.client.openBidi().sent.write(fromHex("0802"));
  await r.clock.advance(0);
  r.relay.bidi[0].sent.write(fromHex("010203"));
  r.relay.openUni().write(...subgroup(base, [0, 1, 2]));
  await r.clock.advance(0);

  expect(r.ofType("DraftDetected")).toMatchObject([{ draft: "toy-01", installed: true }]);
  expect(r.ofType("StreamIdentified").map(({ streamRole }) => streamRole)).toEqual(["request", "data", "request"]);
  const messages = r.ofType("ControlMessage").map(({ message, request }) => `${message.type} ${request}`);
  expect(messages).toEqual(["ASK 1", "ANSWER 1", "ANSWER 1", "ANSWER 1"]);
  expect([hex(asking.received.bytes), hex(r.relay.bidi[1].received.bytes)]).toEqual(["0103", "0802"]);
  expect(idsOf(base, r.client.uni[0])).toEqual([0, 2]);
});
