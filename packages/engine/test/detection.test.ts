import { describe, expect, test } from "vitest";
import { Action, StreamAction } from "../src/index.js";
import { fromHex, hex, idsOf, join, rig, subgroup, utf8 } from "./rig.js";

const version = (draft) => `c0000000ff0000${draft.toString(16).padStart(2, "0")}`;
const MOQ_LITE = "c0000000ff0dad01";

function frame(type, body) {
  const length = fromHex(body).length;
  return fromHex(type + length.toString(16).padStart(type.length === 2 ? 4 : 2, "0") + body);
}
const clientSetup = (versions, type = "20") => frame(type, `0${versions.length}${versions.join("")}00`);
const serverSetup = (chosen, type = "21") => frame(type, `${chosen}00`);
const detected = (r) => r.ofType("DraftDetected").map(({ draft, source }) => [draft, source]);

async function handshake(r, hello, answer) {
  const near = r.client.openBidi();
  for (const byte of hello) near.sent.write(Uint8Array.of(byte));
  await r.clock.advance(0);
  if (answer) r.relay.bidi[0].sent.write(answer);
  await r.clock.advance(0);
  return near;
}

describe("the draft comes from", () => {
  test("the protocol token, over the configured draft", () => {
    expect(detected(rig({ draft: 16, assumeDraft: 11 }))).toEqual([[16, "protocol"]]);
  });

  test("SERVER_SETUP's choice, over CLIENT_SETUP's offer", async () => {
    const r = rig();
    await handshake(r, clientSetup([version(11), version(14)]), serverSetup(version(11)));
    expect(detected(r)).toEqual([
      [14, "client-setup"],
      [11, "server-setup"],
    ]);
    expect(r.ofType("ControlMessage").map(({ message }) => message.type)).toEqual(["CLIENT_SETUP", "SERVER_SETUP"]);
  });

  test("an offer of one version, in the older framing, over the configured draft", async () => {
    const r = rig({ assumeDraft: 16 });
    await handshake(r, clientSetup([version(7)], "4040"));
    expect(detected(r)).toEqual([[7, "client-setup"]]);
  });

  test.each([
    [undefined, 14],
    [16, 16],
  ])("the configured draft (%s) when nothing says which, after 100 ms", async (assumeDraft, draft) => {
    const r = rig({ draft, protocol: null, assumeDraft, hook: { onObject() {} } });
    r.relay.openUni().write(...subgroup(r.codec, [0]));
    await r.clock.advance(200);
    expect([detected(r), r.client.uni[0].chunks[0].at]).toEqual([[[draft, "configured"]], 100]);
  });
});

test("data that outruns SERVER_SETUP waits for it, and is read as its draft", async () => {
  const r = rig({ draft: 11, hook: { onObject: ({ objectId }) => (objectId === 4n ? Action.drop() : undefined) } });
  await handshake(r, clientSetup([version(11), version(14)]));
  r.relay.openUni().write(...subgroup(r.codec, [3, 4, 5]));
  await r.clock.advance(30);
  expect(r.client.uni.flatMap(({ chunks }) => chunks)).toEqual([]);
  r.relay.bidi[0].sent.write(serverSetup(version(11)));
  await r.clock.advance(0);
  expect(idsOf(r.codec, r.client.uni[0])).toEqual([3, 5]);
});

test("a relay that picks moq-lite turns parsing off, and says so", async () => {
  const r = rig({ hook: { onControlMessage() {}, onObject: () => Action.drop() } });
  const near = await handshake(r, clientSetup([MOQ_LITE, version(14)]), serverSetup(MOQ_LITE));
  const data = join(subgroup(r.codec, [0]));
  near.sent.write(utf8("lite"));
  r.relay.openUni().write(data);
  await r.clock.advance(0);
  expect(detected(r).at(-1)).toEqual([undefined, "server-setup"]);
  expect([r.client.uni[0].bytes, hex(r.relay.bidi[0].received.bytes).endsWith("6c697465")]).toEqual([data, true]);
  expect(r.impairments()).toContainEqual({ kind: "FramerBypass", reason: "UnknownProtocol" });
});

test("a unidirectional SETUP with no token is not read as the default draft", async () => {
  const r = rig({ draft: 18, protocol: null });
  r.client.openUni().write(r.codec.encodeMessage(r.codec.compose({ role: "setup", from: "client" })));
  await r.clock.advance(0);
  expect([detected(r), r.ofType("ParseError")]).toEqual([[[undefined, "client-setup"]], []]);
});

test("a draft that is not installed is forwarded, with one report per stream and per direction", async () => {
  const hook = { onControlMessage: () => Action.drop(), onObject: () => Action.drop() };
  const r = rig({ draft: 17, hook });
  r.client.openUni().write(fromHex("af00 0000"), utf8("more"));
  r.client.openBidi().sent.write(utf8("request"));
  for (const text of ["one", "two"]) r.relay.openUni().write(utf8(text), utf8(text));
  await r.clock.advance(0);
  expect(
    r
      .impairments()
      .map(({ kind }) => kind)
      .sort(),
  ).toEqual(["ControlFrameNotDecodable", "FramerBypass", "FramerBypass"]);
  expect(r.client.uni.map(({ bytes }) => bytes)).toEqual([utf8("oneone"), utf8("twotwo")]);
  expect(r.relay.bidi[0].received.bytes).toEqual(utf8("request"));
});

test("stream actions still work at the header site of a draft that is not installed", async () => {
  const r = rig({ draft: 15, hook: { onStreamHeader: () => StreamAction.finishAfter(2) } });
  r.relay.openUni().write(utf8("abcdef"));
  await r.clock.advance(0);
  expect([r.client.uni[0].bytes, r.client.uni[0].end.kind]).toEqual([utf8("ab"), "fin"]);
});

test("requireDraft closes a session of another draft, and names both", async () => {
  const r = rig({ requireDraft: 14, observe: false });
  await handshake(r, clientSetup([version(11), version(14)]), serverSetup(version(11)));
  await r.clock.advance(500);
  expect(r.client.closed.reason).toBe("moqtap: draft 14 is required, and the session speaks draft 11");
});
