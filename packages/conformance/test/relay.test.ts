// A scripted relay between a publisher and a subscriber, each in its own session of one engine.

import { codecFor } from "@moqtap/capability/internal";
import { Action, Engine } from "@moqtap/engine";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { describe, expect, test } from "vitest";
import { Peer } from "../../../tools/tests/support/peer.js";
import { Checker } from "../src/index.js";
import { at, DRAFTS, hex, objectOf, Script, utf8 } from "./rig.js";

/** `write` gets a script for each session: `up` is the publisher's, `down` and `third` are for others. */
async function relayed(draft, write, { paths = [], ...options } = {}) {
  const codec = codecFor(draft);
  const clock = new VirtualClock();
  const [events, violations, steps] = [[], [], []];
  const engine = new Engine({ clock, onEvent: (event) => events.push(event), ...options });
  const [up, down, third] = [0, 1, 2].map((index) => {
    const [front, back] = [0, 1].map(() => connectedPair({ clock, protocol: codec.traits.protocol }));
    const handle = engine.startSession({ client: front.server, relay: back.client, path: paths[index] });
    const peers = { client: new Peer(front.client, clock).listen(), relay: new Peer(back.server, clock).listen() };
    const script = new Script(codec, peers, clock, handle);
    script.step = (act) => steps.push(act);
    script.setup({ client: [{ maxRequestId: 99n }], relay: [{ maxRequestId: 99n }] });
    return script;
  });
  write({ up, down, third });
  up.wait(6000);
  for (const script of [up, down, third]) script.close("client");
  for (const act of steps) {
    await act();
    await clock.advance(1);
  }
  const checker = new Checker({ onViolation: (violation) => violations.push(violation) });
  for (const event of events) checker.observe(event);
  checker.finish();
  return { violations: violations.filter(({ rule }) => rule.startsWith("relay-")), events, ...checker.coverage() };
}

/** The relay's own subscription, accepted. It gives what sends the publisher's data. */
function publishing(up, intent, fields) {
  const subscription = up.subscribe({ by: "relay" }, fields).accept(intent);
  const trackAlias = subscription.id;
  return {
    subscription,
    subgroup: (objects, header) => up.subgroup(objects, { trackAlias, ...header }, "client"),
    datagram: (object) => up.datagram({ trackAlias, ...object }, "client"),
  };
}

/** The publisher sends `sent` on one stream, and the relay sends `forwarded`. */
function forwarding(sent, forwarded, header) {
  return ({ up, down }) => {
    const publisher = publishing(up);
    down.subscribe().accept();
    publisher.subgroup(sent, withExtensions(sent));
    down.subgroup(forwarded, { ...withExtensions(forwarded), ...header });
  };
}

const withExtensions = (objects) => (objects.some((each) => each.extensions) ? { hasExtensions: true } : {});
const carrying = (type, value) => objectOf(0, { extensions: [{ type, value }] });
const longer = objectOf(0, { payload: utf8("abcde") });

async function expectNamed(draft, write, rule, level, section, options) {
  const { violations } = await relayed(draft, write, options);
  expect(violations).toMatchObject([{ by: "relay", rule, level, section, draft }]);
  return violations[0];
}

/** `rule` must have been exercised, unless it is undefined. */
async function expectLeftAlone(draft, write, rule, options) {
  const { violations, exercised, notJudged } = await relayed(draft, write, options);
  expect(violations).toEqual([]);
  if (rule) expect(exercised).toContain(rule);
  return notJudged.map(({ reason }) => reason).join();
}

describe("an object is forwarded unchanged", () => {
  const RULE = "relay-object-changed";

  test.each(DRAFTS)("on draft %s", async (draft) => {
    const section = { 14: "8.5", 16: "8.7", 18: "9.7", 23: "7.9" }[draft] ?? codecFor(draft).rules[RULE];
    await expectNamed(draft, forwarding([0], [longer]), RULE, "must", section);
    await expectLeftAlone(draft, forwarding([0, 1], [0, 1]), RULE);
  });

  test("in its priority, its subgroup and its carriage, and the evidence is both objects", async () => {
    const { violations, events } = await relayed(16, forwarding([0, 1], [0, 1], { priority: 3, subgroupId: 2n }));
    expect(violations.map(({ text }) => text)).toEqual([
      "The relay changed the priority of object 0 of group 5 from 9 to 3.",
      "The relay changed the subgroup of object 0 of group 5 from 0 to 2.",
    ]);
    expect(violations[0].evidence.map((seq) => events[seq - 1])).toMatchObject([
      { type: "Object", from: "relay", sessionId: 2 },
      { type: "Object", from: "client", sessionId: 1 },
    ]);
    const asStream = ({ up, down }) => {
      const publisher = publishing(up);
      down.subscribe().accept();
      publisher.datagram();
      down.subgroup([0]);
    };
    expect((await expectNamed(16, asStream, RULE, "must", "8.7")).text).toContain("from datagram to subgroup");
  });

  test("in its bytes, where events have them, even if they come in pieces", async () => {
    const reveal = { payloads: true };
    await expectNamed(16, forwarding([0], [objectOf(0, { payload: utf8("abcX") })]), RULE, "must", "8.7", { reveal });
    const inPieces = (last) => (sessions) => {
      forwarding([0], [])(sessions);
      const stream = sessions.down.subgroup([]);
      stream.relay.send(hex("00 04 61 62")).send(utf8(`c${last}`));
    };
    await expectNamed(16, inPieces("X"), RULE, "must", "8.7", { reveal });
    await expectLeftAlone(16, inPieces("d"), RULE, { reveal });
  });

  test("even if it reached the relay before the message that names its track", async () => {
    const early = ({ up, down }) => {
      const subscription = up.subscribe({ by: "relay" });
      up.subgroup([0], { trackAlias: subscription.id }, "client");
      subscription.accept();
      down.subscribe().accept();
      down.subgroup([longer]);
    };
    await expectNamed(16, early, RULE, "must", "8.7");
  });

  test("but a change that a fault made on the way in is not the relay's, and one on the way out hides nothing", async () => {
    const editing = (side) => ({
      hook: { onObject: (_, { from }) => (from === side ? Action.edit({ payload: "abcde" }) : undefined) },
    });
    expect(await expectLeftAlone(16, forwarding([0], [longer]), undefined, editing("client"))).toContain("a fault");
    await expectNamed(16, forwarding([0], [longer]), RULE, "must", "8.7", editing("relay"));
  });

  test("but not one of another path, or of a track that the relay also has from elsewhere", async () => {
    await expectLeftAlone(16, forwarding([0], [longer]), undefined, { paths: ["/one", "/two"] });
    await expectNamed(16, forwarding([0], [longer]), RULE, "must", "8.7", { paths: ["/one?jwt=a", "/one/"] });
    const cached = (largest, earlier) => (sessions) => {
      const publisher = publishing(sessions.up);
      sessions.down.subscribe().accept({ largest });
      sessions.down.subgroup(earlier, { groupId: 4n });
      publisher.subgroup([0]);
      sessions.down.subgroup([longer]);
    };
    expect(await expectLeftAlone(16, cached(at(5, 0), []))).toContain("from elsewhere");
    expect(await expectLeftAlone(16, cached(undefined, [0]))).toContain("from elsewhere");
  });

  test("and with two publishers there is no proof", async () => {
    const two = (second) => (sessions) => {
      publishing(sessions.third).subgroup(second);
      forwarding([0], [longer])(sessions);
    };
    await expectNamed(16, two([1]), RULE, "suspect", "8.7");
    await expectLeftAlone(16, two([longer]));
  });
});

describe("a stream keeps its objects, in their order", () => {
  const RULE = "relay-stream-order";

  test.each([
    [14, "suspect", "8.3"],
    [18, "suspect", "9.4"],
    [19, "must", "9.4"],
    [23, "must", "7.5"],
  ])("on draft %s, where a drop is %s", async (draft, level, section) => {
    const { text } = await expectNamed(draft, forwarding([0, 1, 2], [0, 2]), RULE, level, section);
    expect(text).toContain("left out object 1");
    await expectLeftAlone(draft, forwarding([0, 2, 5], [2, 5]), RULE);
  });

  test("where IDs can go back", async () => {
    const { text } = await expectNamed(11, forwarding([0, 1], [1, 0]), RULE, "suspect", "7.2");
    expect(text).toContain("the other way round");
  });

  test("up to a FIN, though a reset may cut it", async () => {
    const cut = (how) => (sessions) => {
      forwarding([0, 1], [])(sessions);
      sessions.down.subgroup([0]).relay[how]();
    };
    await expectNamed(23, cut("finish"), RULE, "suspect", "7.5");
    await expectLeftAlone(23, cut("reset"));
  });

  test("unless the subscriber asked for some to be left out", async () => {
    const filtered = ({ up, down }) => {
      const publisher = publishing(up);
      const value = { setId: 0, ranges: [0, 0, 2] };
      down.subscribe({}, { parameters: [{ type: "OBJECTID_FILTER", value }] }).accept();
      publisher.subgroup([0, 1, 2]);
      down.subgroup([0, 2]);
    };
    await expectLeftAlone(23, filtered, "relay-object-changed");
  });
});

describe("properties are passed on", () => {
  const RULE = "relay-properties";
  const immutable = carrying(0xbn, hex("20 01"));

  test.each([
    [14, "10.2.1.2"],
    [16, "2.5"],
    [18, "2.5"],
    [23, "8.4"],
  ])("on draft %s, with proof only for one that no relay may touch", async (draft, section) => {
    await expectNamed(draft, forwarding([immutable], [0]), RULE, "must", section);
    await expectNamed(draft, forwarding([carrying(0x80n, 1n)], [carrying(0x80n, 2n)]), RULE, "suspect", section);
    const added = { ...immutable, extensions: [...immutable.extensions, { type: 0x80n, value: 1n }] };
    await expectLeftAlone(draft, forwarding([immutable], [added]), RULE);
  });

  test("but a fetch may leave out that of a gap", async () => {
    const gap = carrying(0x3cn, 2n);
    await expectNamed(16, forwarding([gap], [0]), RULE, "must", "2.5");
    const fetched = ({ up, down }) => {
      publishing(up).subgroup([gap], { hasExtensions: true });
      down.fetch().accept();
      down.fetched([[5, 0]]);
    };
    await expectLeftAlone(16, fetched, RULE);
  });

  test("and so are a track's", async () => {
    const describing = (trackProperties) => (sessions) => {
      publishing(sessions.up, { trackProperties: immutable.extensions });
      sessions.down.subscribe().accept({ trackProperties });
    };
    await expectNamed(18, describing(undefined), RULE, "must", "2.5");
    await expectLeftAlone(18, describing(immutable.extensions), RULE);
  });
});

describe.each([
  [14, "8.3", "8.4"],
  [16, "8.4", "8.5"],
  [18, "9.4", "9.5"],
])("on draft %s", (draft, subscribers, publishers) => {
  test("a subscription is accepted only after the relay's own", async () => {
    const RULE = "relay-upstream-subscription";
    const announced = (then) => (sessions) => {
      sessions.up.namespace("publish-namespace", "live").accept();
      then(sessions, sessions.down.subscribe());
    };
    const never = announced((_, wanted) => wanted.accept());
    const tooSoon = ({ up, down }) => {
      const [wanted, own] = [down.subscribe(), up.subscribe({ by: "relay" })];
      wanted.accept();
      own.accept();
    };
    const inTurn = announced(({ up }, wanted) => publishing(up) && wanted.accept());
    await expectNamed(draft, never, RULE, "suspect", subscribers);
    await expectNamed(draft, tooSoon, RULE, "suspect", subscribers);
    await expectLeftAlone(draft, inTurn, RULE);
    // Its publisher does not pass through the proxy.
    await expectLeftAlone(draft, ({ down }) => down.subscribe().accept());
  });

  test("a subscriber that wants objects makes the relay ask for them", async () => {
    const RULE = "relay-forward-state";
    const paused = (then) => (sessions) =>
      then(sessions, publishing(sessions.up, {}, sessions.up.paused()).subscription);
    const starved = paused(({ down }) => down.subscribe().accept());
    const resumed = paused(({ up, down }, own) => down.subscribe().accept() && own.update(up.paused(false)));
    await expectNamed(draft, starved, RULE, "suspect", publishers);
    await expectLeftAlone(draft, resumed, RULE);
    await expectLeftAlone(
      draft,
      paused(({ down }) => down.subscribe({}, down.paused()).accept()),
      RULE,
    );
    await expectLeftAlone(
      draft,
      paused(({ down }) => down.subscribe().accept().cancel()),
      RULE,
    );
  });

  test("what the relay closes a session for does not reach another", async () => {
    const RULE = "relay-invalid-passed-on";
    const [invalid, another] = [hex("3f 00 00"), hex("3e 00 00")];
    const passing = (copy, code, closesFirst) => (sessions) => {
      const { up, down } = sessions;
      up.control.client.send(invalid);
      if (closesFirst) up.close("relay", code);
      down.control.relay.send(copy);
      if (!closesFirst) up.close("relay", code);
    };
    await expectNamed(draft, passing(invalid, 3n, true), RULE, "must", publishers);
    await expectNamed(draft, passing(invalid, 3n, false), RULE, "must", publishers);
    await expectNamed(draft, passing(hex("3f 00 01 07"), 3n, true), RULE, "suspect", publishers);
    await expectLeftAlone(draft, passing(another, 3n, true), RULE);
    await expectLeftAlone(draft, passing(invalid, 0n, true));
  });
});
