import { codecFor } from "@moqtap/capability/internal";
import { violationsIn } from "@moqtap/conformance";
import { expect, test } from "vitest";
import { playing } from "../../../packages/scenario/test/rig.js";

const subscribe = { on: "control", match: { role: "subscribe" }, times: 1 };

test.each([7, 11, 14, 16, 18, 23, "lite-03", "lite-06"])(
  "no peer is blamed on %s for requests that the proxy edited or injected",
  async (draft) => {
    const codec = codecFor(draft);
    const sample = codec.compose({
      role: "subscribe",
      requestId: 0n,
      namespace: [Buffer.from("a")],
      trackName: Buffer.from("b"),
    });
    const stating = (facts) => codec.editor.referring(sample, facts);
    const path = "broadcastPath" in sample ? { broadcastPath: "live/cam" } : stating({ namespace: ["live", "cam"] });
    const inject = { to: "relay", message: "SUBSCRIBE", fields: { ...path, trackName: "audio" } };
    const rules = [
      { name: "id", ...subscribe, do: { edit: stating({ requestId: 8 }) } },
      { name: "extra", when: { plus: "10ms" }, do: { inject } },
    ];
    const r = await playing({ rules }, { draft });
    const served = r.publisher.track("live/cam", "audio").subscribed();
    await r.clock.advance(10);
    const extra = await served;
    await extra.send({ groupId: 7, objectId: 0, payload: "sound" });
    const tracks = [r];
    for (let nth = 1; nth <= 5; nth++) tracks.push(await r.subscribe(`track ${nth}`));
    for (const { play } of tracks) await play([1, 2], 1);
    extra.done();
    r.feed.done();
    tracks[1].subscription.unsubscribe();
    await r.clock.advance(20_000);
    expect(tracks.map(({ received }) => received())).toEqual(Array(6).fill(["1.0", "2.0"]));
    expect([...violationsIn(r.events)].map(({ by, rule, text }) => `${by} ${rule}: ${text}`)).toEqual([]);
  },
);
