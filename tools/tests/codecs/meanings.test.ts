import { describe, expect, test } from "vitest";
import { codecOf, codecs, decoded, text } from "./support/drafts.js";

const namespace = [text("live"), text("room")];
const trackName = text("video");
const start = { group: 2n, object: 3n };

describe.each(codecs)("draft $draft", (codec) => {
  const { traits } = codec;
  const overTheWire = (message) => decoded(codec.decodeMessage(codec.encodeMessage(message)));
  const facts = (intent) => codec.describe(overTheWire(codec.compose(intent)));
  const answered = traits.requestStreams === "all" ? {} : { requestId: 4n, requester: "receiver" };
  const subscriberPriority = codec.messages.get("SUBSCRIBE").fields.includes("subscriberPriority") ? 128 : undefined;
  const shown = (message) => Buffer.from(codec.encodeMessage(codec.redact(message))).toString("latin1");

  test.each(["client", "server"])("a %s's setup states the version and allows requests", (from) => {
    const versions = traits.setupVersion && [0xff000000n + BigInt(codec.draft)];
    const maxRequestId = traits.requestStreams === "all" ? undefined : 7n;
    expect(facts({ role: "setup", from, maxRequestId: 7n })).toEqual({ role: "setup", versions, maxRequestId });
    const setup = codec.compose({ role: "setup", from });
    const limit = setup.parameters?.find(({ type }) => /^MAX_(REQUEST|SUBSCRIBE)_ID$/.test(type))?.value ?? 0n;
    expect(limit > 1_000_000n).toBe(traits.requestStreams !== "all");
    expect(setup.type).toMatch(from === "client" ? /^(CLIENT_)?SETUP$/ : /^(SERVER_)?SETUP$/);
  });

  test("a subscription's messages say what was meant", () => {
    const alias = (side: string) => (traits.aliasChosenBy === side ? 9n : undefined);
    const request = { role: "subscribe", requestId: 4n, namespace, trackName, trackAlias: 9n };
    const expected = { ...request, requester: "sender", trackAlias: alias("subscriber"), subscriberPriority };
    const { fields } = codec.messages.get("SUBSCRIBE");
    const filter = fields.includes("filterType") ? { start: "next-object" } : undefined;
    expect(facts(request)).toEqual({ ...expected, filter, forward: fields.includes("forward") || undefined });
    const accepted = facts({ role: "subscribe-ok", requestId: 4n, trackAlias: 9n });
    expect(accepted).toMatchObject({ ...answered, trackGroupOrder: "ascending" });
    expect(accepted.trackAlias).toBe(alias("publisher"));
    expect(accepted.defaultPriority).toBe(codec.definition.subgroup.bits?.defaultPriority && 128);
    expect(codec.compose({ role: "unsubscribe", requestId: 4n })?.type).toBe(answered.requester && "UNSUBSCRIBE");
  });

  test("an acceptance states the largest object only if there is one", () => {
    const accepted = { role: "subscribe-ok", requestId: 4n, trackAlias: 9n };
    expect(facts(accepted).largest).toBeUndefined();
    expect(facts({ ...accepted, largest: start }).largest).toEqual(start);
  });

  test.each([
    [{ role: "publish-done", streamCount: 3n }, /^TRACK_ENDED$/],
    [{ role: "request-error", answers: "subscribe", reason: text("no") }, /DOES_NOT_EXIST$/],
    [{ role: "request-error", answers: "fetch", reason: text("no") }, /DOES_NOT_EXIST$/],
  ])("an ending has the draft's own code (%#)", (intent, name) => {
    const message = overTheWire(codec.compose({ ...intent, requestId: 4n }));
    expect(codec.describe(message)).toMatchObject({ role: intent.role, ...answered });
    expect(codec.codes.byMessage.get(message.type)?.get(codec.describe(message).code)).toMatch(name);
  });

  test.each([{ group: 5n }, { group: 5n, object: 0n }, { group: 5n, object: 7n }])(
    "a fetch keeps its range (%#)",
    (end) => {
      const intent = {
        role: "fetch",
        requestId: 4n,
        namespace,
        trackName,
        groupOrder: "descending",
        range: { start, end },
      };
      expect(facts(intent)).toEqual({ ...intent, requester: "sender", subscriberPriority });
    },
  );

  test("the answer to a fetch has its own role, whatever its type", () => {
    const answer = overTheWire(codec.compose({ role: "fetch-ok", requestId: 4n, groupOrder: "ascending", end: start }));
    expect(codec.describe(answer, "fetch")).toMatchObject({ role: "fetch-ok", ...answered });
    expect(codec.messages.get(answer.type)?.roles).toContain("fetch-ok");
    expect(codec.describe(answer, "request-update").role).toBe(codec.draft >= 23 ? "request-ok" : "fetch-ok");
  });

  test("the codes that the proxy sends on its own account mean an internal error", () => {
    expect(codec.codes.termination.get(1n)).toBe("INTERNAL_ERROR");
    expect(codec.codes.reset.get(0n)).toBe(codec.draft >= 11 ? "INTERNAL_ERROR" : undefined);
  });

  test.each(["publish-namespace", "subscribe-namespace"])("%s and its answer name the same request", (role) => {
    const request = facts({ role, requestId: 4n, namespace });
    expect(request).toMatchObject({ role, namespace });
    const answer = facts({ role: "request-ok", answers: role, requestId: 4n, namespace });
    expect(answer).toEqual({ role: "request-ok", ...(request.requestId ? answered : { namespace }) });
  });

  test("a setup's location and a GOAWAY's URI can be changed, and nothing else moves", () => {
    const plain = codec.compose({ role: "setup", from: "client" });
    const located = overTheWire(codec.withSetupLocation(plain, { path: text("/a"), authority: text("h") }));
    expect(codec.describe(located).path).toEqual(text("/a"));
    expect(codec.describe(located).authority).toEqual(codec.draft >= 14 ? text("h") : undefined);
    const moved = codec.withSetupLocation(located, { path: text("/b"), authority: undefined });
    expect(codec.describe(moved)).toEqual({ ...codec.describe(plain), path: text("/b") });
    expect(codec.withSetupLocation(moved, { path: undefined, authority: undefined })).toEqual(plain);
    const goaway = codec.compose({ role: "goaway", uri: text("x") });
    expect(overTheWire(codec.withGoawayUri(goaway, text("y")))).toEqual({ ...goaway, newSessionUri: text("y") });
  });

  test("the subscriber's priority is found", () => {
    const plain = codec.compose({ role: "subscribe", requestId: 4n, namespace, trackName, trackAlias: 9n });
    const urgent =
      "subscriberPriority" in plain ? { subscriberPriority: 7 } : { parameters: { SUBSCRIBER_PRIORITY: 7 } };
    const { type, ...fields } = plain;
    expect(codec.describe(overTheWire(codec.buildMessage(type, { ...fields, ...urgent }))).subscriberPriority).toBe(7);
  });

  test("a password, a fragment and a JSON Web Token in a path are redacted", () => {
    const setup = codec.compose({ role: "setup", from: "client", authority: text("bob:SE/CRET@relay:443") });
    expect(shown(setup)).not.toContain("CRET");
    const goaway = codec.compose({
      role: "goaway",
      uri: text("https://r/eyJhbGciOiJIUzI1NiJ9.e30.SECRET/x#jwt=SECRET"),
    });
    expect(shown(goaway)).toContain("https://r/redacted/x#redacted");
  });

  test("queries are redacted from a copy", () => {
    const uri = text("/live?jwt=SECRET");
    const messages = [
      codec.compose({ role: "setup", from: "client", path: uri }),
      codec.compose({ role: "goaway", uri }),
    ];
    if (codec.messages.get("REQUEST_ERROR")?.fields.includes("redirect")) {
      messages.push(codec.buildMessage("REQUEST_ERROR", { errorCode: "REDIRECT", redirect: { connectUri: uri } }));
    }
    if (codec.messages.get("REQUEST_ERROR")?.fields.includes("errorDetails")) {
      messages.push(codec.buildMessage("REQUEST_ERROR", { errorDetails: { REDIRECT: { connectUri: uri } } }));
    }
    for (const message of messages) {
      expect(shown(message)).toContain("/live?redacted");
      expect(shown(message)).not.toContain("SECRET");
      expect(Buffer.from(codec.encodeMessage(message)).includes("SECRET")).toBe(true);
    }
  });

  test("a token is redacted wherever one can be", () => {
    let places = 0;
    for (const [type, { fields }] of Object.entries(codec.definition.messages)) {
      for (const [name, field] of Object.entries(fields)) {
        const parameter = Object.keys(field.table ?? {}).find((key) => key.startsWith("AUTHORIZATION"));
        if (!parameter) continue;
        const value = parameter.endsWith("INFO") ? "SECRET" : { aliasType: "REGISTER", tokenValue: "SECRET" };
        const track = {
          trackNamespace: ["a"],
          trackName: "b",
          trackNamespacePrefix: ["a"],
          standalone: { trackNamespace: ["a"] },
        };
        const needed = Object.entries(track).filter(([key]) => key in fields);
        const message = codec.buildMessage(type, { ...Object.fromEntries(needed), [name]: { [parameter]: value } });
        expect(shown(message), type).toContain("redacted");
        expect(shown(message), type).not.toContain("SECRET");
        places++;
      }
    }
    expect(places).toBeGreaterThan(6);
  });
});

test("a fetch's end is one past the last object from draft 12 to 19", () => {
  const intent = { role: "fetch-ok", requestId: 0n, groupOrder: "ascending", end: start };
  expect([11, 12, 19, 20].map((draft) => codecOf(draft).compose(intent).endLocation.object)).toEqual([3n, 4n, 4n, 3n]);
});

test("orders and priorities are found wherever the draft keeps them", () => {
  const facts = (draft, type, fields) => codecOf(draft).describe(codecOf(draft).buildMessage(type, fields));
  const stated = { trackGroupOrder: "descending", defaultPriority: 7 };
  expect(facts(15, "SUBSCRIBE_OK", { parameters: { GROUP_ORDER: 2, PUBLISHER_PRIORITY: 7 } })).toMatchObject(stated);
  const trackProperties = { IMMUTABLE_PROPERTIES: { hex: "0e071402" } };
  expect(facts(18, "SUBSCRIBE_OK", { trackProperties })).toMatchObject(stated);
  expect(facts(18, "FETCH", { fetchType: "RELATIVE_JOINING", joining: { joiningRequestId: 2 } })).toMatchObject({
    groupOrder: "ascending",
    relatedRequestId: 2n,
  });
  const parameters = { GROUP_ORDER: "ascending", FILL_PARAMETERS: { parameters: { GROUP_ORDER: "descending" } } };
  expect(facts(20, "SUBSCRIBE", { parameters })).toMatchObject({
    groupOrder: "ascending",
    fillGroupOrder: "descending",
  });
  const fill = { trackName: "a", parameters: { FILL_PARAMETERS: { GROUP_ORDER: "descending" } } };
  expect(facts(23, "PUBLISH", fill).fillGroupOrder).toBe("descending");
  expect(facts(18, "GOAWAY", { requestId: 4 }).requestId).toBeUndefined();
});

test.each([
  ["NO_SUCH", {}, /type is "NO_SUCH"/],
  ["constructor", {}, /type is "constructor"/],
  ["GOAWAY", { uri: "x" }, /uri is not a field; the fields are newSessionUri/],
  ["GOAWAY", { newSessionUri: { hex: "abc" } }, /newSessionUri.hex must be pairs/],
  ["GOAWAY", { timeout: -1 }, /timeout is -1/],
  ["GOAWAY", { timeout: 1.5 }, /timeout must be/],
  ["REQUEST_ERROR", { errorCode: "NOPE" }, /errorCode is "NOPE".*DOES_NOT_EXIST/],
  ["REQUEST_ERROR", { redirect: {} }, /redirect is sent only when errorCode is 52/],
  ["SUBSCRIBE", { parameters: { FORWARD: 2 } }, /parameters.FORWARD is 2/],
  ["SUBSCRIBE", { parameters: { LOCATION_FILTER: { endObject: 1 } } }, /endObject cannot be sent without startGroup/],
  ["SETUP", { setupOptions: { PATH: "x".repeat(70_000) } }, /setupOptions.PATH has 70000 bytes/],
  ["SETUP", { setupOptions: { PATH: "x".repeat(35_000), AUTHORITY: "x".repeat(35_000) } }, /length is 70008/],
])("building a bad %s names the field (%#)", (type, fields, message) => {
  expect(() => codecOf(20).buildMessage(type, fields)).toThrow(message);
});
