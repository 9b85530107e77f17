// Both ends are @moq/net, which we did not write.

import { protocolsFor } from "@moqtap/peers";
import { toWebTransport } from "@moqtap/peers/web";
import { Action } from "@moqtap/proxy";
import { describe, expect, test } from "vitest";
import { Moq } from "../support/moq-net.js";
import { describeRoutes, ROUTES, rig } from "../support/rig.js";

const DELAY_MS = 80;
const hook = { onObject: (object) => (object.objectId === 1n ? Action.pass().delayed(DELAY_MS) : undefined) };

describeRoutes([ROUTES.h2, ROUTES.h3], (route) => {
  describe.each([14, 15, 16, 17, 18, 19, 20])("@moq/net on draft %i", (draft) => {
    test.each(["client", "relay"])("the %s publishes, and the other end sees the hook's delay", async (from) => {
      const { relay, proxy, events, dial } = await rig(route, { hook });
      const url = new URL(proxy.url);
      const connection = await dial({ protocols: protocolsFor(draft, "webtransport") });
      const version = draft === 14 ? 0xff00000e : undefined;
      const [client, server] = await Promise.all([
        Moq.Connection.connect(url, { transport: toWebTransport(connection) }),
        Moq.Connection.accept(toWebTransport(await relay.sessions.at(0)), url, { version }),
      ]);
      expect([client.version, server.version]).toEqual([`moq-transport-${draft}`, `moq-transport-${draft}`]);

      const [publisher, subscriber] = from === "client" ? [client, server] : [server, client];
      const broadcast = new Moq.Broadcast.Producer();
      publisher.publish(Moq.Path.from("live/cam"), broadcast);
      const subscription = subscriber.consume(Moq.Path.from("live/cam")).subscribe("video");
      const track = (await broadcast.requested()).accept();
      for (const groupId of [0, 1]) {
        const sent = track.appendGroup();
        const sentAt = performance.now();
        for (const frame of ["first", "late"]) sent.writeString(frame);
        sent.close();
        const group = await subscription.recvGroup();
        expect([group.sequence, await group.readString(), await group.readString()]).toEqual([
          groupId,
          "first",
          "late",
        ]);
        expect(performance.now() - sentAt).toBeGreaterThanOrEqual(DELAY_MS);
      }
      client.close();
      await server.closed;

      expect(events.of("DraftDetected").at(-1).draft).toBe(draft);
      expect(events.of("Object").map((event) => [event.from, event.groupId, event.objectId])).toEqual([
        [from, 0n, 0n],
        [from, 0n, 1n],
        [from, 1n, 0n],
        [from, 1n, 1n],
      ]);
      expect(events.of("ParseError")).toEqual([]);
    });
  });
});
