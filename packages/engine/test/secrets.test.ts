import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { Action } from "../src/index.js";
import { KnownSecrets } from "../src/secrets/known-secrets.js";
import { established, fromHex, hex, rig, utf8 } from "./rig.js";

const JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJib2IifQ.c2lnbmF0dXJl";

/** Everything in the events, with bytes as text. */
const shown = (events) =>
  JSON.stringify(events, (_, value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString("latin1");
    return typeof value === "bigint" ? String(value) : value;
  });

async function closedWith(r, reason) {
  r.relay.connection.close(2n, typeof reason === "string" ? utf8(reason) : reason);
  await r.clock.advance(500);
  return r.ofType("SessionEnded").at(-1).reason;
}

function subscribeWithToken(r, tokenValue, fields = {}) {
  const parameters = { AUTHORIZATION_TOKEN: { aliasType: "USE_VALUE", tokenValue } };
  const track = { trackNamespace: ["live"], trackName: "video" };
  const bytes = r.codec.encodeMessage(r.codec.buildMessage("SUBSCRIBE", { ...track, parameters, ...fields }));
  r.up.sent.write(bytes);
  return bytes;
}

describe("a token that a peer repeats in its close reason", () => {
  test.each([
    ["/live?jwt=hunter2", "denied: hunter2", "denied: [redacted]"],
    ["/live?t=0123456789", "denied: 0123456789", "denied: [redacted]"],
    ["/live?token=a%2Fb%3Dc", "denied: a/b=c", "denied: [redacted]"],
    ["/live?token=hunter2", `denied: ${hex(utf8("hunter2"))}`, "denied: [redacted]"],
    ["/live?token=0123456789abcdefghijklmnop", "0123456789abcdefgh... is old", "[redacted]... is old"],
    [`/${JWT}/room`, `no such path /${JWT}/room`, "no such path /[redacted]/room"],
    ["/live", "see https://relay/x?a=1&access_token=never-seen", "see https://relay/x?a=1&access_token=[redacted]"],
    ["/live?lang=en&v=1", "ended in 1 s", "ended in 1 s"],
  ])("from the path %s: %s", async (path, reason, expected) => {
    const r = rig({ session: { path } });
    expect(await closedWith(r, reason)).toBe(expected);
    expect(r.client.closed.reason).toBe(reason);
    expect(shown(r.events)).not.toContain(JWT);
  });

  test("from a header", async () => {
    const r = rig();
    r.engine.learnSecrets("/", { authorization: "Bearer hunter2", cookie: "id=0123456789; lang=en", origin: "here" });
    expect(await closedWith(r, "hunter2, 0123456789, en, here")).toBe("[redacted], [redacted], en, here");
  });

  test("from a message, as bytes that are not text", async () => {
    const r = await established({ draft: 16 });
    const token = new Uint8Array([0xff, 0xfe, 0x41, 0x42, 0x43, 0x80]);
    subscribeWithToken(r, token);
    await r.clock.advance(0);
    expect(await closedWith(r, token)).toBe("[redacted]");
  });

  test("is shown when tokens are asked for", async () => {
    const r = rig({ session: { path: "/live?jwt=hunter2" }, reveal: { tokens: true } });
    expect(await closedWith(r, `?jwt=hunter2 ${JWT}`)).toBe(`?jwt=hunter2 ${JWT}`);
  });
});

test("a token is hidden in names, reasons, payloads and a hook's errors, and forwarded exactly", async () => {
  const hook = {
    onControlMessage(message, { role }) {
      if (role === "subscribe") throw new Error(`bad ${new TextDecoder().decode(message.trackName)}`);
    },
  };
  const r = await established({ draft: 16, hook, reveal: { payloads: true } });
  const sent = subscribeWithToken(r, "hunter2", { trackName: "video-hunter2" });
  await r.clock.advance(0);
  r.down.sent.write(r.subscribeOkBytes);
  r.publish([{ objectId: 0n, payload: utf8("url=hunter2") }]);
  r.down.sent.write(r.encode({ role: "request-error", answers: "subscribe", requestId: 2n, reason: utf8("hunter2?") }));
  await r.clock.advance(0);

  expect(r.up.received.bytes).toEqual(sent);
  expect(r.ofType("Object")).toMatchObject([{ track: { name: "video-redacted" }, payload: utf8("url=redacted") }]);
  expect(r.ofType("HookFailed")[0].error).toBe("Error: bad video-[redacted]");
  expect(shown(r.events) + inspect(r.events.map(({ track }) => track?.name))).not.toContain("hunter2");
});

describe("a ParseError", () => {
  const TOKEN = hex(utf8("hunter2"));
  /** A SUBSCRIBE of draft 16 for a/b, with these parameters. */
  const subscribe = (parameters) => `03 00${hex([6 + fromHex(parameters).length])} 00 01 0161 0162 ${parameters}`;
  async function errorOf(bytes, options) {
    const r = await established({ draft: 16, ...options });
    r.up.sent.write(fromHex(bytes)).finish();
    await r.clock.advance(0);
    expect(r.up.received.bytes).toEqual(fromHex(bytes));
    const [{ messageType, size, raw }] = r.ofType("ParseError");
    expect(size).toBe(fromHex(bytes).length);
    return [messageType, hex(raw)];
  }

  test.each([
    ["a type that has no secrets", "05 0009 00 10 00 09 6e6f6e6f6e", "REQUEST_ERROR", "050009001000096e6f6e6f6e"],
    ["too few bytes for a secret", subscribe("01 21 01 3a"), "SUBSCRIBE", "03000a0001016101620121013a"],
    ["a token before the error", subscribe(`02 03 09 0300${TOKEN} 3f`), "SUBSCRIBE", "0300130001016101620203090300"],
    ["a short token", subscribe("02 03 04 0300 abcd 3f"), "SUBSCRIBE", "03000e0001016101620203040300"],
    ["a token after the error", subscribe(`00 03 09 0300${TOKEN}`), "SUBSCRIBE", "03001200010161016200"],
    ["an unknown type", `3f 0007 ${TOKEN}`, "0x3f", "3f0007"],
    ["a message that is cut short", `03 00ff ${TOKEN}`, "SUBSCRIBE", "0300ff"],
  ])("has the type, and the bytes up to any that could be secret: %s", async (_, bytes, type, raw) => {
    expect(await errorOf(bytes)).toEqual([type, raw]);
    expect(await errorOf(bytes, { reveal: { tokens: true } })).toEqual([type, hex(fromHex(bytes))]);
  });

  test("stops at a token that was seen elsewhere", async () => {
    const options = { session: { path: "/?jwt=hunter2" } };
    expect(await errorOf(`05 000b 00 10 00 3f ${TOKEN}`, options)).toEqual(["REQUEST_ERROR", "05000b0010003f"]);
  });

  test("about data has no payload", async () => {
    const r = await established({ draft: 16 });
    r.relay.connection.sendDatagram(fromHex(`3f 01 ${TOKEN}`));
    r.relay.openUni().write(fromHex(`11 01 05 80  00 00 01 aa  00 01 01 07 ${TOKEN}`));
    await r.clock.advance(0);
    expect(
      r
        .ofType("ParseError")
        .map(({ raw }) => hex(raw))
        .sort(),
    ).toEqual(["00010107", "3f"]);
  });
});

test("a token is hidden in later sessions and refusals", async () => {
  const r = await established({ draft: 16 });
  r.down.sent.write(r.encode({ role: "goaway", uri: utf8("https://bob:hunter2@next/#key=opensesame") }));
  await r.clock.advance(0);
  r.engine.reportRefused("127.0.0.1:1", "refused", "hunter2 and opensesame are wrong");
  expect(r.ofType("SessionRefused")[0].reason).toBe("[redacted] and [redacted] are wrong");
});

test("a room that the query names stays in the track's name", async () => {
  const r = await established({ draft: 16, session: { path: "/?room=conference-1" } });
  subscribeWithToken(r, "hunter2", { trackNamespace: ["conference-1"] });
  await r.clock.advance(0);
  expect(r.ofType("ControlMessage")[0].track.namespace).toEqual(["conference-1"]);
});

test("what is remembered is bounded, and a secret that is seen again is kept", () => {
  const secrets = new KnownSecrets();
  const filler = (index) => `${index}`.padEnd(64 * 1024, "-");
  secrets.add("seen once");
  for (let index = 0; index < 100; index++) {
    secrets.add("seen often");
    secrets.add(filler(index));
  }
  expect(secrets.hide("seen once, seen often", "#")).toBe("seen once, #");
});

const subscribe = (r, fields) =>
  r.up.sent.write(
    r.codec.encodeMessage(
      r.codec.buildMessage("SUBSCRIBE", { trackNamespace: ["live"], trackName: "video", ...fields }),
    ),
  );

test("a token is hidden in the extensions of what a peer was told", async () => {
  const r = await established({
    session: { path: "/?token=hunter2" },
    hook: { onDatagram: () => Action.rewritePayload(utf8("xyz")) },
  });
  r.relay.connection.sendDatagram(r.datagram({ extensions: [{ type: 0x21n, value: utf8("hunter2") }] }));
  await r.clock.advance(1);
  expect(r.ofType("Told")).toHaveLength(1);
  expect(r.events.filter((e) => shown(e).includes("hunter2")).map((e) => e.type)).toEqual([]);
});

test("a track's name is hidden once it is known to hold a token", async () => {
  const r = await established({ draft: 16, session: { path: "/?token=another" } });
  subscribe(r, { trackName: "video-hunter2" });
  await r.clock.advance(0);
  r.engine.learnSecrets("/?token=hunter2");
  r.events.length = 0;
  r.down.sent.write(r.subscribeOkBytes);
  r.publish([0]);
  await r.clock.advance(1);
  expect(r.events.filter((e) => e.track?.name.includes("hunter2")).map((e) => e.type)).toEqual([]);
});

test.each(["author", "keyframes", "design", "signal", "bypass"])(
  "a query parameter named %s is not taken for a token",
  async (name) => {
    const r = await established({ draft: 16, session: { path: `/?${name}=video` } });
    subscribe(r, {});
    await r.clock.advance(0);
    expect(r.ofType("ControlMessage")[0].track.name).toBe("video");
  },
);

test("a token is hidden in a change of shaping", async () => {
  const r = await established({ session: { path: "/?token=hunter2" } });
  r.engine.setShaping({
    buckets: [{ name: "b", bitsPerSecond: 1000 }],
    classes: [{ name: "a", bucket: "b", match: { trackName: "video-hunter2" } }],
  });
  expect(shown(r.events)).not.toContain("hunter2");
});
