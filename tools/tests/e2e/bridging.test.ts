import { codecFor } from "@moqtap/capability/internal";
import { Publisher, Subscriber } from "@moqtap/peers";
import { expect, test } from "vitest";
import {
  describeRoutes,
  drafts,
  exchange,
  locationAt,
  PAYLOADS,
  ROUTES,
  record,
  rig,
  setupOf,
  subscribe,
  text,
} from "../support/rig.js";

const NO_LOCATION = { path: undefined, authority: undefined };
const choosing = (protocol) => (request) => (request.protocols.includes(protocol) ? protocol : undefined);

describeRoutes([ROUTES.toRaw], (route) => {
  test.each(drafts)("draft %i: the relay finds the URL in SETUP, and the edit is reported", async (draft) => {
    const { meet, relay, events } = await rig(route);
    const peers = await meet({ draft, path: "/room?jwt=a.b" });
    expect(await exchange(peers)).toEqual(PAYLOADS);
    const authority = draft >= 14 ? `127.0.0.1:${relay.port}` : undefined;
    expect(await locationAt(peers.publisher)).toEqual({ path: "/room?jwt=a.b", authority });
    expect(events.of("MessageEdited")).toMatchObject([{ edit: "SetupLocation", from: "client" }]);
  });

  test("a URL with no path still gives the relay a PATH", async () => {
    const { publisher } = await (await rig(route)).meet({ draft: 11 });
    expect((await locationAt(publisher)).path).toBe("/");
  });

  test("a relay that takes nothing on offer is asked for moq-00, and the client hears no subprotocol", async () => {
    const answer = ({ protocols }) => (protocols.includes("moq-00") ? "moq-00" : 400);
    const { dial, relay } = await rig(route, { relay: { answer } });
    expect((await dial({ protocols: ["moq-lite-07-wip", "moqt-99", "moqt-16"] })).protocol).toBeUndefined();
    expect(relay.requests.map(({ protocols }) => protocols)).toEqual([["moqt-16"], ["moq-00"]]);
  });

  test("a code that WebTransport cannot carry is clamped, and reported", async () => {
    const { meet, events } = await rig(route);
    const peers = await meet();
    const stream = (await subscribe(peers)).feed.openSubgroup({ groupId: 0 });
    stream.write({ objectId: 0, payload: "frame" });
    await peers.subscriber.waitFor("object");
    stream.reset(2n ** 40n);
    expect((await peers.subscriber.waitFor("streamEnd")).ending).toBe(2n ** 32n - 1n);
    expect((await events.first("Impairment")).impairment).toMatchObject({ kind: "CodeClamped", code: 2n ** 40n });
  });
});

describeRoutes([ROUTES.fromRaw], (route) => {
  async function closeOf(client, draft) {
    const { code, reason } = await new Subscriber(client, { role: "client", draft, path: "/room" }).closed;
    return { code, reason: text(reason) };
  }

  test.each(drafts)("draft %i: PATH becomes the relay's URL and leaves SETUP, which is reported", async (draft) => {
    const { meet, relay, events } = await rig(route, { upstreamPath: "/unused" });
    const peers = await meet({ draft, path: "/room?jwt=a.b", authority: "proxy.test" });
    expect(await exchange(peers)).toEqual(PAYLOADS);
    expect(relay.requests).toMatchObject([{ path: "/room?jwt=a.b", protocols: draft > 14 ? [`moqt-${draft}`] : [] }]);
    expect(await locationAt(peers.publisher)).toEqual(NO_LOCATION);
    expect(events.of("MessageEdited")).toMatchObject([{ edit: "SetupLocation", from: "client" }]);
    expect(events.of("SessionStarted")).toMatchObject([{ path: "/room?[redacted]" }]);
  });

  test("a relay that announces WebTransport's draft 02 gets that draft's request header", async () => {
    const { meet, relay } = await rig(route);
    await meet();
    expect(relay.requests[0].headers).toEqual({ "sec-webtransport-http3-draft02": "1" });
  });

  test("with several offers and no path, one dial settles the protocol", async () => {
    const { meet, relay } = await rig(route, { upstreamPath: "/live", relay: { answer: choosing("moqt-16") } });
    const peers = await meet({ protocols: ["moqt-99", "moqt-18", "moqt-16", "moq-00"] });
    expect(peers.client.protocol).toBe("moqt-16");
    expect(await exchange(peers)).toEqual(PAYLOADS);
    expect(relay.requests).toMatchObject([{ path: "/live", protocols: ["moqt-18", "moqt-16"] }]);
  });

  test("with several offers and another path, the first session is closed and the relay dialled again", async () => {
    const { meet, relay } = await rig(route, { relay: { answer: choosing("moqt-16") } });
    const peers = await meet({ protocols: ["moqt-18", "moqt-16"], path: "/room", session: 1 });
    expect(await exchange(peers)).toEqual(PAYLOADS);
    expect(relay.requests).toMatchObject([{ path: "/" }, { path: "/room", protocols: ["moqt-16"] }]);
    expect(await record(await relay.sessions.at(0)).at(0)).toMatchObject({ type: "closed", by: "peer", code: 0n });
  });

  test("a relay that wants a token before it chooses gets the client's first offer", async () => {
    const answer = ({ path, protocols }) => (path === "/?jwt=a" ? protocols[0] : 401);
    const { meet } = await rig(route, { relay: { answer } });
    const peers = await meet({ draft: 18, protocols: ["moqt-18", "moqt-16"], path: "?jwt=a" });
    expect(await exchange(peers)).toEqual(PAYLOADS);
  });

  test.each([
    ["moq-00", {}, 14],
    ["the assumed draft", { assumeDraft: 16 }, 16],
  ])("no answer from the relay means %s", async (_name, options, draft) => {
    const { meet } = await rig(route, { ...options, relay: { answer: () => undefined } });
    expect(await exchange(await meet({ draft, protocols: ["moqt-16", "moq-00"] }))).toEqual(PAYLOADS);
  });

  test.each([
    [
      "a mismatch",
      undefined,
      1n,
      /was offered "moqt-16" and chose no protocol\. The client offers "moqt-99", "moqt-16"/,
    ],
    ["a refusal", 403, 2n, /status 403\. The client offers "moqt-99", "moqt-16", and the relay was offered "moqt-16"/],
  ])("%s after the handshake is a close with the cause and both offers", async (_name, answer, code, words) => {
    const { dial, events } = await rig(route, { relay: { answer: () => answer } });
    const client = await dial({ protocols: ["moqt-99", "moqt-16"] });
    expect(await closeOf(client, 16)).toEqual({ code, reason: expect.stringMatching(words) });
    expect((await events.first("SessionRefused")).reason).toMatch(words);
  });

  test("an offer with no installed draft is refused in the handshake", async () => {
    const { dial } = await rig(route);
    await expect(dial({ protocols: ["moqt-99"] })).rejects.toThrow(/needs an installed draft.*"moqt-99"/);
  });

  test.each([7, 14, 16, 18])("draft %i: what came before the relay answered reaches it unchanged", async (draft) => {
    const { dial, relay } = await rig(route);
    const client = await dial({ protocols: [codecFor(draft).traits.protocol] });
    const data = Buffer.alloc(200_000, 0x3f);
    const [finished, cut] = [client.openUni(), client.openUni()];
    finished.write(data);
    finished.finish();
    cut.reset(9n);
    client.sendDatagram(Buffer.from("?early"));
    const control = draft >= 17 ? client.openUni() : client.openBidi().send;
    const goaway = codecFor(draft).encodeMessage(codecFor(draft).buildMessage("GOAWAY"));
    const setup = setupOf(draft, "/room");
    for (const byte of setup.subarray(0, -1)) {
      control.write(Uint8Array.of(byte));
      await control.flushed();
    }
    control.write(Buffer.concat([setup.subarray(-1), goaway]));

    const seen = record(await relay.sessions.at(0));
    const expected = Buffer.concat([setupOf(draft), goaway]);
    await seen.first("data", ({ bytes }) => bytes.equals(expected));
    expect((await seen.first("end")).bytes.equals(data)).toBe(true);
    expect((await seen.first("reset")).code).toBe(9n);
    expect(text((await seen.first("datagram")).bytes)).toBe("?early");
  });

  test("a SETUP that also lists a later draft, as aiomoqt's does, is read as draft 14", async () => {
    const { dial, relay } = await rig(route);
    const versions = "02c0000000ff00000ec0000000ff000010";
    (await dial({ protocols: ["moq-00"] })).openBidi().send.write(Buffer.from(`200016${versions}0101022f61`, "hex"));
    const { bytes } = await record(await relay.sessions.at(0)).first("data");
    expect([relay.requests[0].path, bytes.toString("hex")]).toEqual(["/a", `200012${versions}00`]);
  });

  test("a SETUP that does not decode is forwarded as it is, and reported", async () => {
    const { dial, relay, events } = await rig(route);
    const broken = Buffer.from("20000107", "hex");
    (await dial()).openBidi().send.write(broken);
    expect((await record(await relay.sessions.at(0)).first("data")).bytes).toEqual(broken);
    expect(await events.first("ParseError")).toMatchObject({ from: "client" });
  });

  test("a PATH that a URL cannot hold never reaches the relay", async () => {
    const { dial, relay } = await rig(route);
    const client = await dial();
    client.openBidi().send.write(setupOf(16, "/a\r\nb"));
    expect((await record(client).first("closed")).reason).toContain("a URL cannot hold");
    expect(relay.requests).toEqual([]);
  });

  test("a client that sends no SETUP is closed with the cause, while another is served", async () => {
    const { dial, relay } = await rig(route);
    const silent = record(await dial());
    const subscriber = new Subscriber(await dial(), { role: "client" });
    const publisher = new Publisher(await relay.sessions.at(0), { role: "server" });
    expect(await exchange({ publisher, subscriber })).toEqual(PAYLOADS);
    expect(await silent.first("closed")).toMatchObject({ by: "peer", reason: expect.stringContaining("no SETUP") });
  });

  test("the wait for SETUP is a limit that can be changed", async () => {
    const { dial } = await rig(route, { limits: { maxSetupWaitMs: 20 } });
    expect((await record(await dial()).first("closed")).reason).toContain("no SETUP came within 20 ms");
  });

  test("a client that sends too many datagrams before SETUP is closed with the cause", async () => {
    const { dial } = await rig(route, { limits: { maxEarlyDatagrams: 2 } });
    const client = await dial();
    for (const each of ["a", "b", "c"]) client.sendDatagram(Buffer.from(each));
    expect((await record(client).first("closed")).reason).toContain("more than 2 datagrams");
  });

  test("a client that leaves before SETUP takes the first dial's session with it", async () => {
    const { dial, relay, events } = await rig(route);
    const client = await dial({ protocols: ["moqt-18", "moqt-16"] });
    client.openUni().write(Uint8Array.of(0x3f));
    client.close(0n, Buffer.from("bored"));
    expect((await record(await relay.sessions.at(0)).first("closed")).reason).toContain("the client left");
    expect(await events.first("SessionRefused")).toMatchObject({ cause: "client-gone" });
  });
});
