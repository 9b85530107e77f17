// Drafts 07 to 14 settle their version in SETUP, so that is where `requireDraft` must cut the offer down.

import { describe, expect, test } from "vitest";
import { fromHex, hex, rig, utf8 } from "./rig.js";

const version = (draft) => `c0000000ff0000${draft.toString(16).padStart(2, "0")}`;
const MOQ_LITE = "c0000000ff0dad01";
/** PATH "/a", after the ROLE that draft 07 requires. */
const parametersOf = (draft) => (draft === 7 ? "02 000103 01022f61" : "01 01022f61");

function frame(draft, type, body) {
  const length = fromHex(body).length.toString(16);
  const header = draft < 11 ? `404${type}${length.padStart(2, "0")}` : `2${type}${length.padStart(4, "0")}`;
  return fromHex(header + body);
}
const clientSetup = (draft, versions, parameters = parametersOf(draft)) =>
  frame(draft, 0, `0${versions.length}${versions.join("")}${parameters}`);
const edits = (r) => r.ofType("MessageEdited").map(({ edit }) => edit);

async function offer(options, hello) {
  const r = rig(options);
  const near = r.client.openBidi();
  for (const byte of hello) near.sent.write(Uint8Array.of(byte));
  await r.clock.advance(0);
  return { ...r, near, atRelay: () => hex(r.relay.bidi[0]?.received.bytes ?? []) };
}

describe.each([
  ["alone", {}],
  ["with a hook", { hook: { onControlMessage() {} } }],
])("requireDraft %s", (_, options) => {
  test.each([7, 11, 14])("leaves the relay only draft %i to choose", async (draft) => {
    const neighbour = { 7: 10, 11: 14, 14: 11 }[draft];
    const hello = clientSetup(draft, [MOQ_LITE, version(neighbour), version(draft)]);
    const r = await offer({ ...options, requireDraft: draft }, hello);
    expect(r.atRelay()).toBe(hex(clientSetup(draft, [version(draft)])));
    const [{ seq }] = r.ofType("ControlMessage");
    expect(r.ofType("MessageEdited")).toMatchObject([{ edit: "SetupVersions", from: "client", unit: seq }]);

    const answer = frame(draft, 1, `${version(draft)}00`);
    r.relay.bidi[0].sent.write(answer);
    await r.clock.advance(5_000);
    expect([hex(r.near.received.bytes), r.client.closed]).toEqual([hex(answer), undefined]);
  });

  test("does not hold what follows SETUP until the relay answers", async () => {
    const r = await offer({ ...options, requireDraft: 14 }, clientSetup(14, [MOQ_LITE, version(14)]));
    r.near.sent.write(fromHex("15 0001 0a"));
    await r.clock.advance(0);
    expect(r.atRelay()).toBe(`${hex(clientSetup(14, [version(14)]))}1500010a`);
  });

  test("does not touch a SETUP that offers that draft alone", async () => {
    // The count has a longer form than it needs, which encoding again would lose.
    const hello = frame(14, 0, `4001${version(14)}00`);
    const r = await offer({ ...options, requireDraft: 14 }, hello);
    expect([r.atRelay(), edits(r)]).toEqual([hex(hello), []]);
  });

  test.each([
    ["other drafts", 14, clientSetup(11, [version(11), MOQ_LITE]), "draft 11 (versions: 0xff00000b, 0xff0dad01)"],
    [
      "it in another draft's framing",
      7,
      clientSetup(14, [version(7), version(14), MOQ_LITE]),
      "draft 14 (versions: 0xff000007, 0xff00000e, 0xff0dad01)",
    ],
    [
      "a list, which that draft has not",
      16,
      clientSetup(14, [version(14), MOQ_LITE]),
      "draft 14 (versions: 0xff00000e, 0xff0dad01)",
    ],
  ])("refuses a client that offers %s, without asking the relay", async (_, requireDraft, hello, found) => {
    const r = await offer({ ...options, requireDraft }, hello);
    await r.clock.advance(1);
    expect(r.client.closed.reason).toBe(
      `moqtap: draft ${requireDraft} is required, and the client's SETUP is for ${found}`,
    );
    expect([r.atRelay(), edits(r)]).toEqual(["", []]);
  });
});

test("a SETUP is both cut down and relocated, with a report of each", async () => {
  const session = { relocate: () => ({ path: utf8("/b"), authority: undefined }) };
  const r = await offer({ requireDraft: 14, session }, clientSetup(14, [MOQ_LITE, version(14)]));
  expect(r.atRelay()).toBe(hex(clientSetup(14, [version(14)], "01 01 02 2f62")));
  expect(edits(r)).toEqual(["SetupVersions", "SetupLocation"]);
});

test("without requireDraft the offer is not touched", async () => {
  const hello = clientSetup(14, [MOQ_LITE, version(14)]);
  const r = await offer({ hook: { onControlMessage() {} } }, hello);
  expect([r.atRelay(), edits(r)]).toEqual([hex(hello), []]);
});
