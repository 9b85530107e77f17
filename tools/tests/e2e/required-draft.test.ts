// `requireDraft` on the drafts that settle their version in SETUP, where the client offers more than one.

import { codecFor } from "@moqtap/capability/internal";
import { Publisher, protocolsFor } from "@moqtap/peers";
import { toWebTransport } from "@moqtap/peers/web";
import { expect, test } from "vitest";
import { Moq } from "../support/moq-net.js";
import { describeRoutes, ROUTES, rig } from "../support/rig.js";

const MOQ_LITE = 0xff0dad02n;

async function versionsAt(relay, draft) {
  const publisher = new Publisher(await relay.sessions.at(0), { role: "server", draft });
  return (await publisher.waitFor("control", ({ facts }) => facts.role === "setup")).facts.versions;
}

describeRoutes(Object.values(ROUTES), (route) => {
  const inSetup = [7, 8, 9, 10, 11, 12, 13, 14];

  test.each(inSetup)("the relay is offered draft %i, and not moq-lite", async (draft) => {
    const { relay, dial } = await rig(route, { requireDraft: draft });
    const codec = codecFor(draft);
    const { setupVersion } = codec.traits;
    const setup = { ...codec.compose({ role: "setup", from: "client" }), supportedVersions: [MOQ_LITE, setupVersion] };
    const client = await dial({ protocols: protocolsFor(draft, route.client) });
    client.openBidi().send.write(codec.encodeMessage(setup));
    expect(await versionsAt(relay, draft)).toEqual([setupVersion]);
  });
});

describeRoutes([ROUTES.h2, ROUTES.h3], (route) => {
  test("@moq/net, which puts moq-lite first, ends up on draft 14", async () => {
    const { relay, proxy, events, dial } = await rig(route, { requireDraft: 14 });
    const transport = toWebTransport(await dial({ protocols: ["moq-lite-04", "moqt-16"] }));
    const [client, versions] = await Promise.all([
      Moq.Connection.connect(new URL(proxy.url), { transport }),
      versionsAt(relay, 14),
    ]);
    expect([client.version, versions]).toEqual(["moq-transport-14", [0xff00000en]]);
    expect(events.of("MessageEdited")).toMatchObject([{ edit: "SetupVersions", from: "client" }]);
    client.close();
  });
});
