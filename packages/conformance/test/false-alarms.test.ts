// Traffic that looks wrong to a careless checker, and is not the fault of the peer that sent it.

import { Action, Gate, StreamAction } from "@moqtap/engine";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../src/leg/limits.js";
import { at, hex, judged, objectOf, play, said, utf8 } from "./rig.js";

const MAIN = [14, 16, 18, 23];
const LONG = 6000;
const sent = (s, objects, header) => s.subgroup(objects, header).relay.finish();
const goaway = (s) => s.control.relay.send({ role: "goaway" });
const reasons = ({ notJudged }) => notJudged.map(({ reason }) => reason).join("\n");
const named = ({ violations }) => violations.map(({ by, rule, level }) => `${by} ${rule} ${level}`);

/** Options with a hook that answers the first message of a role. */
function onFirst(role, action) {
  let seen = 0;
  return { hook: { onControlMessage: (_, ctx) => (ctx.role === role && seen++ === 0 ? action : undefined) } };
}

function quiet(name, drafts, script, options = () => ({})) {
  it.each(drafts)(`${name}, on %s`, async (draft) => {
    const { violations } = await play(draft, script, options());
    expect(violations, said(violations)).toEqual([]);
  });
}

describe("a peer is judged by what it sent and what it was told", () => {
  quiet(
    "a request that was dropped is owed no reply",
    MAIN,
    (s) => {
      s.fetch();
      s.wait(LONG);
    },
    () => onFirst("fetch", Action.drop()),
  );

  quiet(
    "a reply that was dropped was still sent",
    MAIN,
    (s) => {
      s.fetch().accept();
      s.wait(LONG);
    },
    () => onFirst("fetch-ok", Action.drop()),
  );

  quiet(
    "an unsubscribe that was dropped stops nothing",
    [14, 16],
    (s) => {
      s.subscribe().accept().cancel();
      s.wait(LONG);
      sent(s, [0]);
    },
    () => onFirst("unsubscribe", Action.drop()),
  );

  quiet(
    "a stream that was rejected still counts",
    MAIN,
    (s) => {
      const subscription = s.subscribe().accept();
      s.subgroup([0]);
      subscription.done({ streamCount: 1n });
    },
    () => ({ hook: { onStreamHeader: () => StreamAction.reject(1) } }),
  );

  it.each(MAIN)("two replies to a request that was duplicated are provoked, on %s", async (draft) => {
    const played = await play(draft, (s) => s.subscribe().accept().accept(), onFirst("subscribe", Action.duplicate()));
    expect(named(played)).toEqual([]);
    expect(reasons(played)).toMatch(/after a fault/);
  });

  it.each(MAIN)("the filter that counts is the one that arrived, on %s", async (draft) => {
    const groupIs = (groupId) => {
      let wider = hex("");
      const hook = { onControlMessage: (_, { role }) => (role === "subscribe" ? Action.replace(wider) : undefined) };
      const script = (s) => {
        const track = { namespace: [utf8("live")], trackName: utf8("video") };
        wider = s.encode({ role: "subscribe", requestId: 0n, trackAlias: 0n, ...track }, s.groups(3, 7));
        s.subscribe({}, s.groups(3, 4)).accept();
        sent(s, [0], { groupId });
      };
      return play(draft, script, { hook }).then(named);
    };
    expect(await groupIs(7n)).toEqual([]);
    expect(await groupIs(8n)).toEqual(["relay object-outside-filter must"]);
  });

  it.each([
    ["dropped", () => Action.drop(), ["client request-id-limit must"]],
    ["still held", () => Action.pass().held(new Gate()), ["client request-id-limit must"]],
    ["late, and then told", () => Action.pass().delayed(50), []],
  ])("a higher limit that was %s", async (_, action, expected) => {
    const script = (s) => {
      s.subscribe();
      s.control.relay.send("MAX_REQUEST_ID", { maxRequestId: 10 });
      s.wait(100);
      s.subscribe({ name: "audio" });
    };
    const setup = { relay: [{ maxRequestId: 1n }] };
    expect(named(await play(16, script, { setup, ...onFirst("max-request-id", action()) }))).toEqual(expected);
  });

  quiet("an injected request has the ID of a real one", [7, 14], (s) => {
    const first = s.subscribe();
    s.step(() =>
      s.session.inject({
        to: "relay",
        message: s.encode({
          role: "subscribe",
          requestId: 0n,
          trackAlias: 5n,
          namespace: [utf8("x")],
          trackName: utf8("y"),
        }),
      }),
    );
    first.cancel();
    s.subscribe();
  });

  it("what follows the other peer's breach is not held against a peer", async () => {
    const played = await play(16, (s) => {
      s.subscribe().accept();
      s.subscribe({ requestId: 0n, name: "audio" }).accept().accept();
    });
    expect(named(played)).toEqual(["client request-id-reused must"]);
    expect(reasons(played)).toMatch(/after the other broke the protocol/);
  });

  it("a legal fault excuses nothing", async () => {
    const played = await play(
      16,
      (s) => s.subscribe().accept().accept(),
      onFirst("subscribe", Action.pass().delayed(0.5)),
    );
    expect(named(played)).toEqual(["relay subscribe-reply must"]);
  });
});

describe("request IDs on different streams arrive in any order", () => {
  quiet("a namespace subscription is overtaken", [16, 18, 23], (s) => {
    s.subscribe({ requestId: 2n });
    s.wait(300);
    s.namespace("subscribe-namespace", "live").accept();
  });
  quiet("an update overtakes the namespace subscription that it names", [16], (s) => {
    s.control.client.send("REQUEST_UPDATE", { requestId: 2, existingRequestId: 0 });
    s.wait(300);
    s.namespace("subscribe-namespace", "live").accept();
  });
  it("a skipped ID is only suspect where it may have been on a stream that was reset", async () => {
    const skip = (s) => s.subscribe({ requestId: 2n });
    const afterReset = (s) => {
      s.open("client", "bidi", hex("11")).client.reset();
      skip(s);
    };
    expect(named(await play(16, skip))).toEqual(["client request-id-sequence must"]);
    expect(named(await play(16, afterReset))).toEqual(["client request-id-sequence suspect"]);
    expect(named(await play(16, skip, { kind: "webtransport" }))).toEqual(["client request-id-sequence suspect"]);
  });
});

describe("namespaces", () => {
  it.each([16, 18, 23])("one that is announced twice may end twice, and no more, on %s", async (draft) => {
    const ending = (count) => (s) => {
      const { relay } = s.namespace("subscribe-namespace", "live").accept();
      const types = ["NAMESPACE", "NAMESPACE", ...Array(count).fill("NAMESPACE_DONE")];
      for (const type of types) relay.send(type, { trackNamespaceSuffix: ["cam"] });
    };
    expect(named(await play(draft, ending(2)))).toEqual([]);
    expect(named(await play(draft, ending(3)))).toEqual(["relay namespace-done-unknown must"]);
  });
  it("properties in the reply to SUBSCRIBE_TRACKS are only suspect", async () => {
    const trackProperties = [{ type: "MAX_CACHE_DURATION", value: 5 }];
    const script = (s) =>
      s.request("client", "SUBSCRIBE_TRACKS", { trackNamespacePrefix: ["live"] }).accept({}, { trackProperties });
    expect(named(await play(18, script))).toEqual(["relay reply-properties suspect"]);
  });
});

describe("updates", () => {
  const NEW_GROUP = { parameters: [{ type: "NEW_GROUP_REQUEST", value: 0 }] };
  it("a request for a new group may cross the track's properties on draft 23", async () => {
    const script = (s) => s.subscribe().accept().update(NEW_GROUP);
    expect(named(await play(22, script))).toEqual(["client new-group-request must"]);
    expect(named(await play(23, script))).toEqual(["client new-group-request suspect"]);
  });
  it("a track that is published without its properties may have dynamic groups", async () => {
    const including = (value) => (s) => {
      const parameters = [{ type: "INCLUDE_PROPERTIES", value }];
      s.request("client", "SUBSCRIBE_TRACKS", { requestId: s.id("client"), parameters }).accept();
      s.publish().accept().update(NEW_GROUP);
    };
    expect(named(await play(22, including(0)))).toEqual([]);
    expect(named(await play(22, including(1)))).toEqual(["client new-group-request must"]);
  });
  quiet("a fetch is updated before and after its reply", [16, 18, 23], (s) => {
    s.fetch().update().accept().answerUpdate().update().answerUpdate();
  });
  quiet("a filter is removed", [20, 23], (s) => {
    const none = { parameters: [{ type: "LOCATION_FILTER", value: s.draft < 22 ? {} : { filterType: 0 } }] };
    s.subscribe({}, s.groups(3, 4)).accept().update(none).answerUpdate();
    sent(s, [0], { groupId: 9n });
  });
});

describe("PUBLISH_DONE's count", () => {
  quiet("it overtakes its streams", MAIN, (s) => {
    s.subscribe().accept().done({ streamCount: 2n });
    sent(s, [0]);
    sent(s, [], { groupId: 6n });
  });
  quiet("a stream was reset before its header", MAIN, (s) => {
    const subscription = s.subscribe().accept();
    s.open("relay", "uni", hex("10")).relay.reset();
    subscription.done({ streamCount: 1n });
    s.wait(LONG);
  });
  quiet("it is unknown", MAIN, (s) => {
    const subscription = s.subscribe().accept();
    sent(s, [0]);
    subscription.done({ streamCount: 2n ** (s.draft < 20 ? 62n : 64n) - 1n });
  });
});

describe("objects may come first", () => {
  quiet("before SUBSCRIBE_OK and FETCH_OK", MAIN, (s) => {
    const requests = [s.subscribe(), s.fetch()];
    sent(s, [0]);
    s.fetched([[4, 0]], 2n).relay.finish();
    s.wait(3000);
    for (const request of requests) request.accept();
    s.wait(LONG);
  });
  quiet("before a PUBLISH, and before its refusal", MAIN, (s) => {
    sent(s, [0]);
    const publish = s.publish();
    sent(s, [0], { groupId: 6n });
    publish.refuse();
    s.wait(LONG);
  });
  quiet(
    "before SETUP",
    [18, 23],
    (s) => {
      sent(s, [0]);
      const publish = s.publish();
      s.setup();
      publish.accept();
      s.wait(LONG);
    },
    () => ({ setup: false }),
  );
});

describe("data in flight outlives a change", () => {
  const changes = {
    "a cancel": (_, subscription) => subscription.cancel(),
    "a pause that was answered": (s, subscription) => subscription.update(s.paused()).answerUpdate(),
    "a narrower filter that was answered": (s, subscription) => subscription.update(s.groups(7, 8)).answerUpdate(),
    STOP_SENDING: (s) => s.subgroup([0], { groupId: 4n }).client.stop(),
  };
  for (const [name, change] of Object.entries(changes)) {
    quiet(name, [16, 18, 23], (s) => {
      change(s, s.subscribe({}, s.groups(3, 8)).accept());
      s.wait(500);
      sent(s, [1], { groupId: 4n });
    });
  }
});

describe("a reply may never come", () => {
  quiet("a request crosses a GOAWAY", [14, 16, 23], (s) => {
    goaway(s);
    s.subscribe().accept();
  });
  quiet("the request was cancelled", [18, 23], (s) => {
    s.fetch().cancel();
    s.wait(LONG);
  });
  quiet("the session closed", MAIN, (s) => s.fetch());
  quiet("a subscription waits for its publisher", MAIN, (s) => {
    s.subscribe();
    s.wait(20_000);
  });
});

describe("that a peer knew is rarely proven", () => {
  const stillSending = (s) => {
    s.subscribe().accept().update(s.paused()).answerUpdate();
    s.wait(LONG);
    sent(s, [0]);
  };
  it.each([16, 23])("objects long after a pause are only suspect, on %s", async (draft) => {
    expect(named(await play(draft, stillSending))).toEqual(["relay object-while-paused suspect"]);
  });
  quiet("and not even that once traffic has been held back", [16, 23], stillSending, () =>
    onFirst("request-update", Action.pass().delayed(0.5)),
  );
  quiet(
    "a GOAWAY that is held has not been told",
    MAIN,
    (s) => {
      goaway(s);
      s.wait(3000);
      s.subscribe();
    },
    () => onFirst("goaway", Action.pass().held(new Gate())),
  );
});

describe("aliases are used again", () => {
  quiet("the new use overtakes the end of the old", [18, 23], (s) => {
    const first = s.subscribe().accept();
    sent(s, [0, s.status(1, "END_OF_TRACK")]);
    sent(s, [0, 1, 2], { groupId: 9n });
    s.subscribe({ name: "audio" }).accept({ trackAlias: 0n });
    s.wait(300);
    first.done({ streamCount: 1n });
  });
  it.each([18, 23])("the reply that gave the old use was lost to a cancel, on %s", async (draft) => {
    const switchingAfter = (ms) => (s) => {
      s.subscribe().cancel();
      s.wait(ms);
      s.subscribe({ name: "audio" }, s.groups(7, 8)).accept({ trackAlias: 0n });
      sent(s, [0]);
    };
    expect(named(await play(draft, switchingAfter(0)))).toEqual(["relay object-outside-filter suspect"]);
    expect(named(await play(draft, switchingAfter(LONG)))).toEqual(["relay object-outside-filter must"]);
  });
  quiet("two subscriptions share one, and objects repeat", [19, 23], (s) => {
    s.subscribe({}, s.groups(3, 4)).accept();
    s.subscribe().accept({ trackAlias: 0n });
    for (const groupId of [4n, 4n, 9n]) sent(s, [0], { groupId });
  });
});

describe("locations are compared, and not times", () => {
  quiet("IDs have gaps, and groups come out of order", MAIN, (s) => {
    s.subscribe().accept();
    sent(s, [3, s.status(9, "END_OF_TRACK")], { groupId: 8n });
    sent(s, [2, 7], { groupId: 2n, endOfGroup: true });
    sent(s, [0, 5], { groupId: 2n, subgroupId: 1n });
  });
  quiet("an end-of-group bit counts only with a FIN", MAIN, (s) => {
    s.subscribe().accept();
    s.subgroup([0], { endOfGroup: true }).relay.reset();
    sent(s, [5], { subgroupId: 1n });
  });
});

describe("extensions", () => {
  const UNKNOWN = "00 01 04 6c697665 01 76 01 3a 05";
  const withUnknownParameter = (s) => s.open("client", "bidi", hex(`03 000c ${UNKNOWN}`));
  it("an unknown parameter is only suspect where SETUP may have negotiated it", async () => {
    const setup = { relay: [{}, { setupOptions: [{ type: 0x5550n, value: 1n }] }] };
    expect(named(await play(18, withUnknownParameter, { setup }))).toEqual(["client parameter-unknown suspect"]);
    expect(named(await play(18, withUnknownParameter))).toEqual(["client parameter-unknown must"]);
  });
  quiet("a parameter of a known extension", [16, 18], (s) => {
    const request = { role: "subscribe-namespace", requestId: 0n, namespace: [utf8("live")] };
    s.request("client", request, { parameters: [{ type: "HIDDEN", value: 1 }] }).accept();
  });
  quiet(
    "greased options, properties and codes",
    [18, 23],
    (s) => {
      s.subscribe().accept({}, { trackProperties: [{ type: 0x11cn, value: 1n }] });
      sent(s, [objectOf(0, { extensions: [{ type: 0x9dn, value: utf8("x") }] })], { hasExtensions: true });
      s.fetch().relay.send("REQUEST_ERROR", { errorCode: 0x9d });
    },
    () => ({ setup: { client: [{}, { setupOptions: [{ type: 0x9dn, value: utf8("x") }] }] } }),
  );
  quiet("a parameter out of place is ignored", [14, 16], (s) => {
    s.subscribe({}, { parameters: [{ type: s.draft === 14 ? "MAX_CACHE_DURATION" : "EXPIRES", value: 1 }] });
  });
});

describe("streams end in any order at a close", () => {
  quiet("a cancel cuts a request or a reply short", [18, 23], (s) => {
    s.open("client", "bidi", hex("03 09")).client.reset();
    s.subscribe().relay.send(hex("04")).reset();
  });
  for (const closer of ["client", "relay"]) {
    quiet(`the relay ends its streams just before the ${closer} closes`, MAIN, (s) => {
      s.subscribe().accept().relay.finish();
      if (s.traits.requestStreams === "all") s.control.relay.reset();
      s.wait(200);
      s.close(closer);
    });
  }
});

describe("a relay answers for itself", () => {
  quiet("it serves from a cache, or from a publisher that does not pass through", MAIN, (s) => {
    s.subscribe().accept();
    sent(s, [0, 1]);
    s.fetch().accept();
    s.fetched([[2, 0]], 2n).relay.finish();
  });

  it.each(MAIN)("a malformed track that it passes on is its publisher's doing, on %s", async (draft) => {
    const played = await play(draft, (s) => {
      s.subscribe({ by: "relay" }).accept();
      s.subscribe().accept();
      for (const [from, trackAlias] of [
        ["client", 1n],
        ["relay", 0n],
      ]) {
        s.datagram({ trackAlias, endOfGroup: true }, from);
        s.datagram({ trackAlias, objectId: 4n }, from);
      }
    });
    expect(named(played)).toEqual(["client past-group-end must"]);
    expect(reasons(played)).toMatch(/contents of a track/);
  });

  it.each(MAIN)("nor is it proven wrong where a publisher began its track anew, on %s", async (draft) => {
    const runs = (count) => (s) => {
      s.subscribe().accept();
      for (let run = 0; run < 2; run++) {
        const payload = utf8("x".repeat(run + 1));
        if (run < count) {
          const upstream = s.subscribe({ by: "relay" }).accept();
          s.datagram({ trackAlias: upstream.id, payload }, "client");
          upstream.done();
        }
        s.datagram({ payload });
      }
    };
    expect(named(await play(draft, runs(2)))).toEqual(["relay object-differs suspect"]);
    expect(named(await play(draft, runs(1)))).toContain("relay object-differs must");
  });

  it("nor is it blamed for passing on what a fault made of a track", async () => {
    const hook = {
      onObject: ({ objectId }, { from }) =>
        from === "client" && objectId === 1n ? Action.finishStream({ bytes: 0 }) : undefined,
    };
    const script = (s) => {
      s.subscribe({ by: "relay" }).accept();
      s.subscribe().accept();
      s.subgroup([0, 1], { trackAlias: 1n, endOfGroup: true }, "client");
      s.subgroup([2], { trackAlias: 1n, subgroupId: 1n }, "client");
      sent(s, [0], { endOfGroup: true });
      sent(s, [2], { subgroupId: 1n });
    };
    expect(named(await play(16, script, { hook }))).toEqual([]);
    expect(named(await play(16, script))).toContain("relay past-group-end must");
  });
});

describe("silence is not a pass", () => {
  const lateObject =
    (groups, ms = 11_000) =>
    (s) => {
      s.subscribe().accept();
      s.datagram({ groupId: 0n, endOfGroup: true });
      s.wait(ms);
      for (let group = 1; group < groups; group++) s.datagram({ groupId: BigInt(group) });
      s.datagram({ groupId: 0n, objectId: 1n });
    };
  it("an object of a group that was forgotten is reported as not judged", async () => {
    const [kept, forgotten] = [
      await play(16, lateObject(LIMITS.groupsOfTrack)),
      await play(16, lateObject(LIMITS.groupsOfTrack + 1)),
    ];
    expect([named(kept), reasons(kept)]).toEqual([["relay past-group-end must"], ""]);
    expect([named(forgotten), reasons(forgotten)]).toEqual([[], "traffic past what the checker remembers"]);
  });
  it("but a backlog of recent groups is kept", async () => {
    const played = await play(16, lateObject(100, 0));
    expect([named(played), reasons(played)]).toEqual([["relay past-group-end must"], ""]);
  });
  it("a second reply to a request that was forgotten is not judged", async () => {
    const { events } = await play(16, (s) => s.subscribe().accept().accept());
    const at = events.findLastIndex(({ role }) => role === "subscribe-ok");
    const model = events.find(({ role }) => role === "subscribe");
    const after = (count) => {
      const others = Array.from({ length: count }, (_, index) => {
        const message = { ...model.message, requestId: BigInt(2 * index + 2) };
        return { ...model, message, seq: 1000 + index, request: index + 2 };
      });
      return judged(events.toSpliced(at, 0, ...others));
    };
    expect(named(after(LIMITS.requests - 1))).toEqual(["relay subscribe-reply must"]);
    const forgotten = after(LIMITS.requests);
    expect([named(forgotten), reasons(forgotten)]).toEqual([[], "traffic past what the checker remembers"]);
  });
  it("and replies to more updates than are kept", async () => {
    const played = await play(18, (s) => {
      const subscription = s.subscribe().accept();
      for (let count = 0; count < LIMITS.updates + 5; count++) subscription.update();
      for (let count = 0; count < LIMITS.updates + 5; count++) subscription.answerUpdate();
    });
    expect([named(played), reasons(played)]).toEqual([[], "traffic past what the checker remembers"]);
  });
  it("and the rest of a session whose events were lost", async () => {
    const { events } = await play(16, (s) => s.subscribe().accept());
    const at = events.findIndex(({ role }) => role === "subscribe");
    expect(named(judged(events.toSpliced(at, 1)))).toEqual(["relay reply-unknown-request must"]);
    const lost = judged(events.toSpliced(at, 1, { type: "EventsLost", count: 1 }));
    expect([named(lost), reasons(lost)]).toEqual([[], "the rest of a session, after events were lost"]);
  });
  it("a rule is exercised only by traffic that could break it", async () => {
    const rules = ["fetch-order", "past-group-end", "goaway-repeated", "stream-count", "token-cache-size"];
    const { exercised } = await play(16, (s) => s.subscribe().accept({ largest: at(1, 1) }));
    expect(exercised.filter((rule) => rules.includes(rule))).toEqual([]);
  });
});
