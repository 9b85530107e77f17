// A replay goes wherever an upstream does.

import { violationsIn } from "@moqtap/conformance";
import { connectedPair, VirtualClock } from "@moqtap/engine/memory";
import { simulate } from "@moqtap/explore";
import { Subscriber } from "@moqtap/peers";
import { Replay } from "@moqtap/peers/replay";
import { loadTransport } from "@moqtap/proxy";
import { expect, test } from "vitest";
import { Moq } from "../../support/moq-net.js";
import { judged, player, scenarioFile } from "../../support/running.js";
import { moqtap, route } from "../../support/watching.js";
import { groups, placesOf, record, textsOf } from "./rig.js";

const recording = await record(16);

/** Ten seconds of live/video. */
const broadcast = await record(16, async ({ subscribe, clock }) => {
  const feed = await subscribe("video", "live");
  for (let frame = 0; frame < 100; frame++) {
    void feed.send({ groupId: Math.floor(frame / 5), objectId: frame % 5, payload: "frame" });
    await clock.advance(100);
  }
});

test.each([
  ["serve", [recording]],
  ["proxy", ["--upstream", `replay:${recording}`]],
])("moqtap %s plays a recording over sockets", async (name, words) => {
  const command = moqtap(name, ...words, "--listen", "127.0.0.1:0", "--transport", route.transport, "--json");
  const { port, certificateHash: sha256 } = await command.listening();
  const transport = await loadTransport(route.transport);
  const trust = { kind: "hash", sha256 };
  const dial = { kind: "webtransport", host: "127.0.0.1", port, path: "/any", protocols: ["moq-lite-05"], trust };
  const client = new Subscriber(await transport.dial({ ...dial, timeoutMs: 30_000 }), { role: "client" });
  const subscription = client.subscribe("live/cam", "video");
  await client.waitFor("object", () => subscription.objects.length === 9);
  expect(textsOf(subscription.objects).sort()).toEqual(groups(10, 3).map((place) => `frame ${place}`));
  command.child.kill("SIGINT");
  await client.closed;
  expect((await command.exited).code).toBe(0);
});

test("served alone, each session starts from the beginning", async () => {
  const clock = new VirtualClock();
  const served = await Replay.open(recording, { clock });
  const subscriptions = [];
  for (const ms of [300, 1000]) {
    const { client, server } = connectedPair({ clock, kind: "quic", protocol: "moqt-16" });
    served.serve(server);
    subscriptions.push(new Subscriber(client, { role: "client", clock }).subscribe("live/cam", "video"));
    await clock.advance(ms);
  }
  served.close();
  expect(subscriptions.map(({ objects }) => placesOf(objects))).toEqual([groups(10, 3), groups(10, 3)]);
});

test("moqtap serve says why it cannot start", async () => {
  const { code, stderr } = await moqtap("serve", recording, "--session", "4", "--listen", "127.0.0.1:0").exited;
  expect([code, stderr]).toEqual([2, expect.stringMatching(/has no session 4/)]);
});

test("each run of a suite gets the recording from its start", async () => {
  const expecting = (group) => `version: 1\nexpect: [{ on: object, to: client, group: ${group}, within: 20s }]\n`;
  const scenarios = [1, 0].map((group) => scenarioFile(expecting(group)));
  const flags = ["--upstream", `replay:${broadcast}`, "--transport", route.transport, "--until", "decided"];
  const result = await judged([...scenarios, ...flags], player());
  expect(result).toMatchObject({ code: 0, scenarios: [{ outcome: "pass" }, { outcome: "pass" }] });
});

/** Reports each object that is not older than what it has played, and dials again when its session ends. */
const viewer =
  (redials) =>
  async ({ dial, report, clock }) => {
    let newest = 0n;
    const onEvent = ({ type, groupId, objectId }) => {
      if (type !== "object" || groupId < newest) return;
      newest = groupId;
      report({ received: { track: "video", group: Number(groupId), object: Number(objectId) } });
    };
    do {
      const client = new Subscriber(await dial(), { role: "client", onEvent });
      await client.subscribe("live", "video").done.catch(() => {});
      client.close();
    } while (redials);
    await new Promise((resolve) => clock.at(clock.now() + 100_000, resolve));
  };

test.each([16, "lite-05"])(
  "in a simulation on %s, a sound client passes and one that gives up fails",
  async (draft) => {
    const scenario = ["builtin:lost-keyframe", "builtin:outage", "builtin:clean-close"];
    const outcomes = async (client) => {
      const suite = await simulate({ scenario, upstream: `replay:${broadcast},loop`, draft, until: "decided", client });
      return suite.scenarios.map(({ outcome, reasons }) => [outcome, ...reasons].join(": "));
    };
    expect(await outcomes(viewer(true))).toEqual(["pass", "pass", "pass"]);
    expect(await outcomes(viewer(false))).toEqual(["pass", "pass", expect.stringMatching(/^fail/)]);
  },
);

test("two simulations of one recording have the same events", async () => {
  const options = { scenario: "builtin:reset-group", upstream: `replay:${broadcast}`, draft: 18, until: "decided" };
  const run = async () => (await simulate({ ...options, client: viewer(true) })).events;
  const events = await run();
  expect(events.filter(({ type }) => type === "Object").length).toBeGreaterThan(20);
  expect(await run()).toEqual(events);
});

test.each([14, 15, 16, 17, 18, 19, 20, "lite-03", "lite-04", "lite-05"])(
  "@moq/net on %s finds the broadcast, and reads it all",
  async (requireDraft) => {
    const seen = [];
    const client = async ({ url }) => {
      const session = await Moq.Connection.connect(new URL(url), { websocket: { enabled: false } });
      const { path } = await session.announced().next();
      const track = session.consume(path).subscribe("video");
      while (seen.length < 9) {
        const group = await track.recvGroup();
        for (let text = await group.readString(); text; text = await group.readString()) seen.push(text);
      }
    };
    const { error, events } = await simulate({ upstream: `replay:${recording},loop`, requireDraft, client });
    expect(error).toBeUndefined();
    expect(seen).toEqual(groups(10, 3).map((place) => `frame ${place}`));
    expect(violationsIn(events).filter(({ by }) => by === "relay")).toEqual([]);
  },
);
