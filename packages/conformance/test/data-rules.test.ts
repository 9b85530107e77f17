import { hex, objectOf, utf8 } from "./rig.js";
import { rule } from "./rule-case.js";

const LONG = 6000;
const sent = (s, objects, header) => s.subgroup(objects, header).relay.finish();
const flowing = (script) => (s, bad) => script(s, bad, s.subscribe().accept());

// What a subscription is due

rule(
  "alias-unexplained",
  "relay",
  "14:10.4.2 18:11.4.2 23:3.1.3.1 lite-06:7.19",
  flowing((s, bad) => {
    sent(s, [0], { trackAlias: bad ? 9n : 0n });
    s.wait(LONG);
  }),
);
rule("object-after-error", "relay", "7:5.1 11:4", (s, bad) => {
  s.subscribe().refuse();
  s.subscribe({ name: "audio" }).accept();
  sent(s, [0], { trackAlias: bad ? 0n : s.draft < 11 ? 1n : 2n });
});
rule("object-outside-filter", "relay", "14:9.7 16:9.9 18:5.1.2 23:3.3.1 lite-06:7.9", (s, bad) => {
  s.subscribe({}, s.groups(3, 5)).accept({ firstGroup: 3n });
  sent(s, [0], { groupId: bad ? 6n : 5n });
});
rule(
  "object-outside-filter",
  "relay",
  "14:9.7",
  (s, bad) => {
    sent(s, [bad ? 3 : 4]);
    s.subscribe().accept({ largest: { group: 5n, object: 3n } });
  },
  { only: true, variant: "before the next object, and before the reply" },
);
rule("object-while-paused", "relay", "14:5.1 16:5.1 18:5.1 23:3.3.3", (s, bad) => {
  const subscription = s.subscribe({}, s.paused()).accept();
  if (!bad) subscription.update(s.paused(false));
  sent(s, [0]);
});
rule(
  "data-after-cancel",
  "relay",
  "14:5.1 16:5.1.1 18:5.1.1 23:3.1.2 lite-06:4.3",
  flowing((s, bad, subscription) => {
    const stream = s.subgroup([0]);
    subscription.cancel();
    s.wait(bad ? LONG : 300);
    stream.more(1);
  }),
);
rule(
  "data-after-done",
  "relay",
  "14:9.12 16:9.15 18:10.11 23:9.9",
  flowing((s, bad, subscription) => {
    const stream = s.subgroup([0]);
    subscription.done({ streamCount: 1n });
    s.wait(bad ? LONG : 300);
    stream.more(1);
  }),
);
rule(
  "stream-count",
  "relay",
  "14:9.12 16:9.15 18:10.11 23:9.9",
  flowing((s, bad, subscription) => {
    sent(s, [0]);
    sent(s, [], { groupId: 6n });
    subscription.done({ streamCount: bad ? 1n : 2n });
  }),
);

// Malformed tracks

rule(
  "subgroup-split",
  "relay",
  "14:2.2 16:2.2 18:2.2 23:2.2 lite-06:6.3.2",
  flowing((s, bad) => {
    s.subgroup([0]).relay[bad ? "finish" : "reset"]();
    sent(s, [0]);
  }),
);
rule(
  "subgroup-reopened",
  "relay",
  "16:10.4.3 18:11.4.3 23:11.3.2",
  flowing((s, bad) => {
    const stream = s.subgroup([0]);
    if (bad) stream.client.stop();
    else stream.relay.reset();
    s.wait(2000);
    sent(s, [1]);
  }),
);
rule(
  "subgroup-priority",
  "relay",
  "18:2.4.2 23:12.1",
  flowing((s, bad) => {
    s.subgroup([0]).relay.reset();
    sent(s, [1], { priority: bad ? 10 : 9 });
    sent(s, [2], { priority: 10, subgroupId: 1n });
  }),
);
rule(
  "past-subgroup-end",
  "relay",
  "14:2.5 16:2.4.2 18:2.4.2 23:12.1",
  flowing((s, bad) => {
    sent(s, [0, 1]);
    s.subgroup([2], { subgroupId: bad ? 0n : 1n });
  }),
);
rule(
  "past-group-end",
  "relay",
  "14:2.5 16:2.4.2 18:2.4.2 23:12.1",
  flowing((s, bad) => {
    sent(s, [0, 3], { endOfGroup: true });
    sent(s, [bad ? 4 : 2], { subgroupId: 1n });
  }),
);
rule(
  "past-group-end",
  "relay",
  "14:2.5 16:2.4.2 18:2.4.2 23:12.1",
  flowing((s, bad) => {
    s.datagram({ objectId: bad ? 4n : 2n });
    s.datagram(s.status(3, "END_OF_GROUP"));
  }),
  { variant: "by a status that comes later" },
);
rule(
  "past-track-end",
  "relay",
  "14:2.5 16:2.4.2 18:2.4.2 23:12.1 lite-06:7.14",
  flowing((s, bad, subscription) => {
    if (s.traits.objectIds === "by-position") subscription.done({ groupAfterLast: 6n });
    else sent(s, [0, s.status(1, "END_OF_TRACK")]);
    sent(s, [0], { groupId: bad ? 6n : 4n });
  }),
);
rule(
  "object-differs",
  "relay",
  "14:2.5 16:2.4.2 18:2.4.2 23:12.1",
  flowing((s, bad) => {
    s.datagram();
    s.datagram({ payload: utf8(bad ? "abcde" : "abcd") });
  }),
);
rule(
  "object-at-end-marker",
  "relay",
  "14:8.1 15:8.1 23:12.1",
  flowing((s, bad) => {
    s.datagram({ objectId: bad ? 3n : 2n });
    s.datagram(s.status(3, "END_OF_GROUP"));
  }),
);
rule(
  "object-at-end-marker",
  "relay",
  "14:8.1 23:12.1",
  flowing((s, bad) => {
    sent(s, [s.status(3, "END_OF_TRACK")], { subgroupId: 1n });
    sent(s, [bad ? 3 : 2]);
  }),
  { variant: "that came first" },
);
rule(
  "delivery-mode",
  "relay",
  "14:10 15:10",
  flowing((s, bad) => {
    s.subscribe({ name: "audio", trackAlias: 7n }).accept({ trackAlias: 7n });
    sent(s, [0]);
    s.datagram({ groupId: 6n, trackAlias: bad ? 0n : 7n });
  }),
);
const extended = (...pairs) => ({ extensions: pairs.map(([type, value]) => ({ type, value })) });
rule(
  "immutable-repeated",
  "relay",
  "16:11.1 18:12.7 23:10.7",
  flowing((s, bad) => {
    const immutable = [0xbn, hex("20 01")];
    s.datagram(extended(immutable, bad ? immutable : [0x21n, hex("01")]));
  }),
);
rule(
  "group-gap",
  "relay",
  "14:11.1 16:11.2 18:12.8 23:10.8",
  flowing((s, bad) => {
    s.datagram(extended([0x3cn, 2n]));
    s.datagram({ groupId: bad ? 3n : 2n });
  }),
);
rule(
  "object-gap",
  "relay",
  "14:11.3 16:11.3 18:12.9 23:10.9",
  flowing((s, bad) => {
    sent(s, [1, objectOf(4, extended([0x3en, bad ? 3n : 2n]))], { hasExtensions: true });
  }),
);

// Fetches

const fetching = (objects) => (s, bad) => {
  s.fetch().accept();
  s.fetched(objects(bad)).relay.finish();
};
// From draft 18 a fetch's IDs are steps in the order that was asked for, so groups cannot be sent out of it.
rule(
  "fetch-order",
  "relay",
  "7:6.7 11:8.13 14:9.16.3 16:9.16.3 17:9.14.3",
  fetching((bad) => [
    [4, 0],
    [bad ? 3 : 8, 0],
  ]),
  { only: true },
);
rule(
  "fetch-outside-range",
  "relay",
  "14:9.16.3 18:10.12.3 23:3.2.1",
  fetching((bad) => [[bad ? 10 : 9, 7]]),
);
rule(
  "fetch-priority",
  "relay",
  "16:2.4.2 18:2.4.2 23:12.1",
  fetching((bad) => [
    [4, 0],
    [4, 1, { priority: 3, subgroupId: bad ? 0n : 1n }],
  ]),
);
rule("fetch-first-object", "relay", "16:10.4.4.1 18:11.4.4.1 23:11.4.1.1", (s, bad) => {
  s.fetch().accept();
  // The flags say which of the group, the object and the priority are sent.
  s.open("relay", "uni", hex(bad ? "05 00  14 00 09 01 61" : "05 00  1c 04 00 09 01 61"));
});

// Data that does not decode

/** A subgroup's bytes, whose last object has no payload, and so ends with its status. */
function endingInStatus(s, extensions = []) {
  const header = { streamKind: "subgroup", trackAlias: 0n, groupId: 5n, subgroupId: 0n, priority: 9 };
  const writer = s.codec.createStreamWriter({ ...header, hasExtensions: extensions.length > 0 });
  return Buffer.concat([writer.header, writer.encode({ objectId: 0n, payload: new Uint8Array(), extensions })]);
}
const withStatus = (bytes, status) => bytes.fill(status, bytes.length - 1);

rule(
  "object-status",
  "relay",
  "14:10.2.1.1 16:10.2.1.1 18:11.2.1.1 23:11.1.1",
  flowing((s, bad) => {
    s.open("relay", "uni", withStatus(endingInStatus(s), bad ? 9 : 3));
  }),
);
rule(
  "status-properties",
  "relay",
  "14:10.2.1.2 16:10.2.1.2 18:11.2.1.2 23:11.1.2",
  flowing((s, bad) => {
    const barring = s.draft < 15 ? 1 : 3;
    s.open("relay", "uni", withStatus(endingInStatus(s, bad ? [{ type: 0x20n, value: 1n }] : []), barring));
  }),
);
rule(
  "fin-inside-object",
  "relay",
  "14:10.4 16:10.4 18:11.4 21:11.3 23:11.3 lite-06:7.20",
  flowing((s, bad) => {
    const writer = s.codec.createStreamWriter({
      streamKind: "subgroup",
      trackAlias: 0n,
      groupId: 5n,
      subgroupId: 0n,
      priority: 9,
    });
    const cut = Buffer.concat([writer.header, writer.encode(objectOf(0))]).subarray(0, -1);
    s.open("relay", "uni", cut).relay[bad ? "finish" : "reset"]();
  }),
);
rule(
  "malformed-object",
  "relay",
  "14:10 16:10 18:11 23:11",
  flowing((s, bad) => {
    // The last extension's value runs past the end of the extensions.
    const bytes = endingInStatus(s, [{ type: 0x21n, value: utf8("xyz") }]);
    s.open("relay", "uni", bad ? bytes.fill(9, bytes.indexOf("xyz") - 1, bytes.indexOf("xyz")) : bytes);
  }),
  { only: true },
);
rule(
  "malformed-datagram",
  "relay",
  "14:10.3.1 16:10.3.1 18:11.3.1 23:11.2.1 lite-06:6.4",
  flowing((s, bad) => {
    s.datagram(bad ? hex("00") : {});
  }),
);

rule(
  "object-differs",
  "relay",
  "16:2.4.2",
  flowing((s, bad) => {
    for (const objectId of [7n, 2n, 9n, 4n]) s.datagram({ objectId });
    s.datagram({ objectId: bad ? 4n : 5n, priority: 3 });
    s.datagram({ objectId: 2n });
  }),
  { only: true, variant: "among objects out of order" },
);
