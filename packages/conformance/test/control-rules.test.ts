import { at, hex, utf8 } from "./rig.js";
import { rule } from "./rule-case.js";

const LONG = 6000;
const setupWith = (side, intent, fields) => ({ setup: { [side]: [intent, fields] } });
/** SETUP's fields, with these options besides the usual request limit. */
function declaring(codec, ...options) {
  if (codec.messages.has("SETUP")) return { setupOptions: options };
  return { parameters: [{ type: "MAX_REQUEST_ID", value: 100 }, ...options] };
}
function goaway(s, from, intent, fields) {
  const what = { role: "goaway", from: from === "relay" ? "server" : from, ...intent };
  if (s.traits.controlStreams === "setup-only") s.request(from, what, fields);
  else s.control[from].send(what, fields);
}
/** A message whose one field is a number. */
function counting(s, role, value) {
  const type = s.typeOf(role);
  return s.message(type, { [s.codec.messages.get(type).fields[0]]: value });
}
const sendCount = (s, side, role, value) => s.control[side].send(s.codec.encodeMessage(counting(s, role, value)));

// SETUP and streams

rule(
  "setup-first",
  "relay",
  "14:9.3 16:9.3",
  (s, bad) => {
    s.control = s.open("client", "bidi", s.encode({ role: "setup", from: "client" }));
    if (bad) goaway(s, "relay");
    s.control.relay.send({ role: "setup", from: "server" });
  },
  { only: true, options: () => ({ setup: false }) },
);
rule("setup-version", "relay", "14:9.3.1", () => {}, {
  options: (bad, { traits }) => {
    const other = traits.setupVersion + (traits.setupVersion === 0xff00000bn ? 1n : -1n);
    const offered = bad ? [other] : [other, traits.setupVersion];
    return setupWith("client", {}, { supportedVersions: offered });
  },
  only: true,
});
rule("setup-path", "client", "14:9.3.2.2 16:9.3.1.2 18:10.3.1.2 23:9.1.2 lite-06:7.3.2", () => {}, {
  options: (bad) => ({ ...setupWith("client", { path: utf8("/live") }), kind: bad ? "webtransport" : "quic" }),
});
rule("setup-authority", "relay", "16:9.3.1.1 18:10.3.1.1 23:9.1.1", () => {}, {
  options: (bad) => setupWith(bad ? "relay" : "client", { authority: utf8("relay.example") }),
});
rule("control-stream-closed", "relay", "14:3.3 16:3.3 18:3.3 23:6.3", (s, bad) => {
  s.control.relay.finish();
  if (!bad) s.close("relay");
});
rule("stream-type", "relay", "14:10 16:10 18:3.4 23:6.4.1", (s, bad) => {
  s.subscribe().accept();
  if (bad) s.open("relay", "uni", hex("07 00 00"));
  else s.subgroup([0]);
});
rule("request-stream-start", "client", "16:3.3 18:3.3 23:6.3", (s, bad) => {
  if (bad) s.open("client", "bidi", s.encode("NAMESPACE_DONE", { trackNamespaceSuffix: ["live"] }));
  else s.namespace("subscribe-namespace", "live").accept();
});
rule("wrong-stream", "client", "18:10 23:9", (s, bad) => {
  const request = { role: "publish-namespace", requestId: 0n, namespace: [utf8("live")] };
  if (bad) s.control.client.send(request);
  else s.request("client", request).accept();
});
rule("request-fin-early", "relay", "19:3.3.2 23:6.4.2.2", (s, bad) => {
  const subscription = s.subscribe().accept();
  if (!bad) subscription.done();
  subscription.relay.finish();
});

// GOAWAY

rule("goaway-repeated", "relay", "14:9.4 16:9.4 18:10.4 23:9.2 lite-06:7.18", (s, bad) => {
  goaway(s, "relay");
  if (bad || s.draft > 7) goaway(s, bad ? "relay" : "client");
});
rule("goaway-uri", "client", "14:9.4 16:9.4 18:10.4 23:9.2 lite-06:7.18", (s, bad) => {
  goaway(s, "relay", { uri: utf8("https://next.example") });
  goaway(s, "client", { uri: utf8(bad ? "https://next.example" : "") });
});
rule(
  "goaway-repeated",
  "relay",
  "18:10.4 23:9.2",
  (s, bad) => {
    const [video, audio] = [s.subscribe().accept(), s.subscribe({ name: "audio" }).accept()];
    for (const { relay } of [video, bad ? video : audio]) relay.send("GOAWAY", {});
    goaway(s, "relay");
  },
  { only: true, variant: "on a request's stream" },
);
rule("goaway-by-requester", "client", "23:9.2", (s, bad) => {
  s.subscribe().accept()[bad ? "client" : "relay"].send("GOAWAY", {});
});
rule("goaway-id", "relay", "18:10.4", (s, bad) => goaway(s, "relay", {}, { requestId: bad ? 3 : 2 }));
rule("goaway-accepted", "relay", "18:10.4", (s, bad) => {
  const earlier = s.subscribe();
  goaway(s, "relay");
  earlier.accept();
  s.subscribe({ name: "audio" })[bad ? "accept" : "refuse"]();
});
rule("request-after-goaway", "client", "14:9.4 16:9.4 18:10.4 23:9.2 lite-06:5.1.6", (s, bad) => {
  goaway(s, "relay");
  s.wait(bad ? 2000 : 100);
  s.subscribe();
});

// Request IDs

rule("request-id-parity", "client", "14:9.1 16:9.1 18:10.1 23:6.4.2.1", (s, bad) => {
  s.subscribe({ by: "relay" });
  s.subscribe({ requestId: bad ? 3n : 0n });
});
rule("request-id-reused", "client", "14:9.1 16:9.1 18:10.1 23:6.4.2.1 lite-06:7.9", (s, bad) => {
  s.subscribe().accept().cancel();
  s.subscribe({ name: "audio", trackAlias: 7n, ...(bad && { requestId: 0n }) });
});
rule(
  "request-id-reused",
  "client",
  "14:9.1 16:9.1 18:10.1 23:6.4.2.1",
  (s, bad) => {
    s.subscribe()
      .accept()
      .update(bad ? { requestId: 0 } : {});
  },
  { only: true, variant: "by an update" },
);
rule("request-id-sequence", "client", "14:9.1 16:9.1", (s, bad) => {
  // Where each side counts alone, IDs need only rise.
  const [first, second] = s.traits.requestIds === "per-side" ? [3n, bad ? 2n : 9n] : [0n, bad ? 4n : 2n];
  s.subscribe({ requestId: first });
  s.subscribe({ requestId: second, name: "audio" });
});
rule(
  "request-id-limit",
  "client",
  "14:9.5 16:9.5",
  (s, bad) => {
    s.subscribe();
    if (!bad) sendCount(s, "relay", "max-request-id", 3);
    s.subscribe({ name: "audio" });
  },
  { options: () => setupWith("relay", { maxRequestId: 1n }) },
);
rule(
  "request-limit-grows",
  "relay",
  "14:9.5 16:9.5",
  (s, bad) => sendCount(s, "relay", "max-request-id", bad ? 10 : 11),
  {
    options: () => setupWith("relay", { maxRequestId: 10n }),
  },
);
rule("blocked-repeated", "client", "14:9.6 16:9.6", (s, bad) => {
  sendCount(s, "client", "requests-blocked", 10);
  sendCount(s, "client", "requests-blocked", bad ? 10 : 20);
});
rule("reply-unknown-request", "relay", "14:9.1 16:9.1", (s, bad) => {
  s.subscribe().accept({ requestId: bad ? 2n : 0n });
});
rule("unknown-request", "relay", "14:9.1 16:9.1 18:10.1 23:6.4.2.1", (s, bad) => {
  s.fetch().accept();
  s.fetched([], bad ? 8n : 0n).relay.finish();
});

// Replies

const twice = (exchange, bad) => bad && exchange.accept();
rule("subscribe-reply", "relay", "14:5.1 16:5.1 18:5.1 23:3.1", (s, bad) => twice(s.subscribe().accept(), bad));
rule("publish-reply", "client", "14:5.1 16:5.1 18:5.1 23:3.1", (s, bad) => twice(s.publish().accept(), bad));
rule("fetch-reply", "relay", "14:5.1 16:5.2 18:5.2 23:3.2", (s, bad) => twice(s.fetch().accept(), bad));
rule(
  "fetch-reply",
  "relay",
  "14:5.1 16:5.2 18:5.2 23:3.2",
  (s, bad) => {
    const fetch = s.fetch();
    s.wait(bad ? LONG : 4000);
    fetch.accept();
  },
  { variant: "with none", level: "suspect" },
);
rule(
  "subscribe-reply",
  "relay",
  "14:5.1 16:5.1 18:5.1",
  (s, bad) => {
    s.subscribe().accept(bad ? { role: "fetch-ok" } : {});
  },
  { only: true, variant: "of another kind" },
);
rule("publish-namespace-reply", "relay", "14:6.2 16:6.2 18:6.2 23:4.1", (s, bad) => {
  twice(s.namespace("publish-namespace", "live").accept(), bad);
});
rule(
  "subscribe-namespace-reply",
  "relay",
  "14:6.1 16:6.1 18:6.1 23:4.2",
  (s, bad) => {
    twice(s.namespace("subscribe-namespace", "live").accept(), bad);
  },
  { only: true },
);
rule(
  "subscribe-namespace-reply",
  "relay",
  "14:6.1 lite-05:7.4 lite-06:5.1.1",
  (s, bad) => {
    const request = s.namespace("subscribe-namespace", "live");
    if (!bad) request.accept();
    s.wait(LONG);
  },
  { variant: "with none", level: "suspect" },
);
rule("update-reply", "relay", "16:9.11 18:10.9 23:9.5", (s, bad) => {
  const subscription = s.subscribe().accept().update().answerUpdate();
  if (!bad) subscription.update();
  subscription.answerUpdate();
});
rule("reply-first", "relay", "16:6.1 18:6.1 23:4.2", (s, bad) => {
  const request = s.namespace("subscribe-namespace", "live");
  if (!bad) request.accept();
  request.relay.send("NAMESPACE", { trackNamespaceSuffix: ["cam"] });
});
rule("subscribe-reply-first", "relay", "lite-03:5.1.2", (s, bad) => {
  const subscription = s.subscribe();
  if (!bad) subscription.accept();
  subscription.relay.send({ role: "groups-dropped", firstDropped: 1n, lastDropped: 2n });
});
rule("reply-properties", "relay", "18:10.5 23:9.3", (s, bad) => {
  const trackProperties = [{ type: "MAX_CACHE_DURATION", value: 5 }];
  s.namespace("publish-namespace", "live").accept({}, bad ? { trackProperties } : {});
  const asked = { role: "track-status", requestId: 2n, namespace: [utf8("live")], trackName: utf8("video") };
  s.request("client", asked).accept({}, { trackProperties });
});

// Updates

rule("update-unknown-request", "client", "14:9.10 16:9.11", (s, bad) => {
  const field =
    s.draft < 11
      ? "subscribeId"
      : ({ 14: "subscriptionRequestId", 15: "subscriptionRequestId", 16: "existingRequestId" }[s.draft] ?? "requestId");
  s.subscribe()
    .accept()
    .update({ [field]: bad ? 8 : 0 });
});
rule("update-not-allowed", "relay", "19:10.9 23:9.5", (s, bad) => {
  s.subscribe()
    .accept()
    .update({}, bad ? "relay" : "client");
});
rule(
  "update-limit",
  "client",
  "19:10.3.1.7 23:9.1.7",
  (s, bad) => {
    const subscription = s.subscribe().accept().update();
    if (!bad) subscription.answerUpdate();
    subscription.update();
  },
  { options: (_, codec) => setupWith("relay", {}, declaring(codec, { type: "MAX_REQUEST_UPDATES", value: 1 })) },
);
rule("update-widens", "client", "14:9.10", (s, bad) => {
  const group = bad ? 2 : 4;
  const names = s.codec.messages.get("SUBSCRIBE_UPDATE").fields;
  const start = names.includes("startGroup") ? { startGroup: group } : { startLocation: at(group, 0) };
  s.subscribe({}, s.groups(3, 8))
    .accept()
    .update({ ...start, endGroup: 9 });
});
rule("update-start-back", "client", "15:9.11", (s, bad) => {
  s.subscribe({}, s.groups(3, 8))
    .accept()
    .update(s.groups(bad ? 2 : 3, 20))
    .answerUpdate();
});
rule("update-failed", "relay", "16:9.11.1 18:10.9.1 23:9.5.1", (s, bad) => {
  const subscription = s.subscribe().accept().update().answerUpdate("request-error");
  if (!bad) subscription.done();
  s.wait(LONG);
});
rule("new-group-request", "client", "16:9.2.2.9 18:10.2.13 23:9.19.19", (s, bad) => {
  const list = s.codec.messages.get("SUBSCRIBE_OK").fields.at(-1);
  const subscription = s.subscribe().accept({}, { [list]: [{ type: "DYNAMIC_GROUPS", value: Number(!bad) }] });
  subscription.update({ parameters: [{ type: "NEW_GROUP_REQUEST", value: 0 }] });
});
rule("publish-state", "client", "23:9.10", (s, bad) => {
  s.subscribe().accept()[bad ? "client" : "relay"].send(s.typeOf("publish-state"));
});

// Subscriptions and fetches

rule("subscription-repeated", "client", "14:9.7", (s, bad) => {
  const first = s.subscribe().accept();
  if (!bad) first.cancel();
  s.subscribe();
});
rule("duplicate-accepted", "relay", "16:5.1 18:5.1", (s, bad) => {
  s.subscribe().accept();
  s.subscribe()[bad ? "accept" : "refuse"]();
});
rule("filter-range", "client", "14:9.7 16:5.1.2", (s, bad) => s.subscribe({}, s.groups(5, bad ? 4 : 5)));
rule("start-group-early", "relay", "lite-05:7.11 lite-06:7.13", (s, bad) => {
  s.subscribe({}, s.groups(5, 8)).accept({ firstGroup: bad ? 4n : 5n });
});
function aliasTwice(s, bad) {
  const first = s.subscribe().accept();
  if (!bad) first.done();
  s.subscribe({ name: "audio", trackAlias: 0n }).accept({ trackAlias: 0n });
}
rule("alias-in-use", "relay", "12:8.8 14:9.8 15:9.10 16:9.10 17:9.9 18:11.1 20:11.1 23:3.1.3", aliasTwice, {
  only: true,
});
rule("alias-in-use", "client", "7:6.4 11:8.7", aliasTwice, { only: true, variant: "where the subscriber chooses" });
rule("fetch-range", "client", "14:9.16.3 16:9.16.3 18:10.12.3", (s, bad) => {
  s.fetch({ start: at(5, 0), end: { group: bad ? 4n : 5n } });
});
rule("fetch-ok-range", "relay", "14:9.17 16:9.17 18:10.13", (s, bad) => s.fetch().accept({ end: at(bad ? 1 : 2, 0) }));
function join(s, joined) {
  const early = s.draft < 12 && { [s.draft < 11 ? "precedingGroupOffset" : "joiningStart"]: 0 };
  const names = s.codec.messages.get("FETCH").fields;
  const id = names[0];
  const joining = early ? { joiningSubscribeId: joined, ...early } : { joining: { joiningRequestId: joined } };
  return s.request("client", "FETCH", { [id]: s.id("client"), fetchType: 2, ...joining });
}
const fromNext = (s) =>
  s.draft < 15 ? {} : { parameters: [{ type: "SUBSCRIPTION_FILTER", value: { filterType: 2 } }] };
rule(
  "joining-fetch-accepted",
  "relay",
  "14:9.16.2 16:9.16.2 18:10.12.2",
  (s, bad) => {
    s.subscribe({}, fromNext(s)).accept();
    join(s, bad ? 8 : 0).accept();
  },
  { only: true },
);
rule("joining-fetch-filter", "client", "14:9.16.2 16:9.16.2", (s, bad) => {
  s.subscribe({}, bad ? s.groups(3, 8) : fromNext(s)).accept();
  join(s, 0);
});

// Namespaces

function announce(s, request, name) {
  if (s.codec.messages.has("NAMESPACE")) request.relay.send("NAMESPACE", { trackNamespaceSuffix: [name] });
  else request.relay.send({ role: "namespace", namespace: [utf8(name)] });
}
function withdraw(s, request, name, ordinal) {
  const type = s.typeOf("namespace-done");
  const names = s.codec.messages.get(type).fields;
  const byName = names.includes("announceStatus") ? { broadcastPathSuffix: name } : { trackNamespaceSuffix: [name] };
  request.relay.send(type, names.includes("announceId") ? { announceId: ordinal } : byName);
}
function askForNamespaces(s) {
  const request = s.namespace("subscribe-namespace", "live");
  return s.typeOf("request-ok") ? request.accept() : request;
}
rule("namespace-done-unknown", "relay", "16:9.25 18:10.18 23:4.2 lite-03:5.1.1 lite-06:5.1.1", (s, bad) => {
  const request = askForNamespaces(s);
  announce(s, request, "cam");
  withdraw(s, request, bad ? "mic" : "cam", Number(bad));
});
rule("namespace-repeated", "relay", "lite-03:5.1.1 lite-06:5.1.1", (s, bad) => {
  const request = askForNamespaces(s);
  announce(s, request, "cam");
  if (!bad) withdraw(s, request, "cam", 0);
  announce(s, request, "cam");
});
rule("prefix-overlap-accepted", "relay", "14:9.28 16:9.25 18:10.18", (s, bad) => {
  s.namespace("subscribe-namespace", "live", "a").accept();
  s.namespace("subscribe-namespace", "live", bad ? "a" : "b", "cam").accept();
});

// Tokens and parameters

const token = (aliasType, tokenAlias = 1) => {
  const value = { aliasType, tokenAlias, ...(aliasType === "REGISTER" && { tokenType: 0, tokenValue: "open sesame" }) };
  return { type: "AUTHORIZATION_TOKEN", value };
};
const withToken = (s, name, ...how) => s.subscribe({ name }, { parameters: [token(...how)] });
const cacheOf = (size) => (_, codec) =>
  setupWith("relay", {}, declaring(codec, { type: "MAX_AUTH_TOKEN_CACHE_SIZE", value: size }));
const roomy = { options: cacheOf(1000) };

rule("token-in-setup", "client", "16:9.2.2.1 18:10.2.2 23:9.1.4", () => {}, {
  options: (bad, codec) => setupWith("client", {}, declaring(codec, token(bad ? "USE_ALIAS" : "REGISTER"))),
});
rule(
  "token-alias-repeated",
  "client",
  "14:9.2.1.1 16:9.2.2.1 18:10.2.2 23:8.9",
  (s, bad) => {
    withToken(s, "a", "REGISTER").accept();
    if (!bad) withToken(s, "b", "DELETE").accept();
    withToken(s, "c", "REGISTER");
  },
  roomy,
);
rule(
  "token-unknown-accepted",
  "relay",
  "14:9.2.1.1 16:9.2.2.1 18:10.2.2 23:8.9",
  (s, bad) => {
    withToken(s, "a", "USE_ALIAS")[bad ? "accept" : "refuse"]();
  },
  roomy,
);
rule(
  "token-cache-size",
  "client",
  "14:9.2.1.1 16:9.2.2.1 18:10.2.2 23:8.9",
  (s, bad) => {
    withToken(s, "a", "REGISTER").accept();
    if (!bad) withToken(s, "b", "DELETE").accept();
    withToken(s, "c", "REGISTER", 2);
  },
  { options: cacheOf(30) },
);
rule(
  "token-alias-early",
  "client",
  "18:10.2.2 23:8.9",
  (s, bad) => {
    const first = withToken(s, "a", "REGISTER");
    if (!bad) first.accept();
    withToken(s, "b", "USE_ALIAS");
  },
  roomy,
);
rule("parameter-repeated", "client", "14:9.2 16:9.2 18:10.2 23:9.19", (s, bad) => {
  const timeout = { type: s.draft < 18 ? "DELIVERY_TIMEOUT" : "OBJECT_DELIVERY_TIMEOUT", value: 5 };
  const byValue = { type: "AUTHORIZATION_TOKEN", value: { aliasType: 3, tokenType: 0, tokenValue: "open sesame" } };
  s.subscribe({}, { parameters: bad ? [timeout, timeout] : [timeout, ...(s.draft < 11 ? [] : [byValue, byValue])] });
});

// Messages that do not decode

/** A SUBSCRIBE, changed by `change`, where a request is sent. */
function sendChanged(s, change, fields) {
  const intent = {
    role: "subscribe",
    requestId: 0n,
    trackAlias: 0n,
    namespace: [utf8("live")],
    trackName: utf8("video"),
  };
  const bytes = Buffer.from(s.encode(intent, fields));
  const prefix = s.codec.messages.get("SUBSCRIBE").streamType ?? [];
  change(bytes);
  if (s.traits.requestStreams === "all") s.open("client", "bidi", Uint8Array.of(...prefix, ...bytes));
  else s.control.client.send(bytes);
}
rule("parameter-unknown", "client", "16:9.2 18:10.2 23:9.19", (s, bad) => {
  const parameters = [{ type: "SUBSCRIBER_PRIORITY", value: 5 }];
  sendChanged(s, (bytes) => bad && bytes.fill(0x3a, bytes.length - 2, bytes.length - 1), { parameters });
});
rule("message-type", "client", "14:9 16:9 18:10 23:9", (s, bad) =>
  sendChanged(s, (bytes) => bad && bytes.fill(0x3d, 0, 1)),
);
rule("malformed-message", "client", "14:9 16:9 18:10 23:9 lite-06:7.1", (s, bad) => {
  // The track's name runs past the end of the message.
  sendChanged(s, (bytes) => bad && bytes.fill(60, bytes.indexOf("video") - 1, bytes.indexOf("video")));
});
