import { networkInterfaces } from "node:os";
import { Action } from "@moqtap/proxy";
import { expect, test } from "vitest";
import { describeRoutes, describeUnless, drafts, exchange, Log, PAYLOADS, ROUTES, rig, text } from "../support/rig.js";

const addresses = Object.values(networkInterfaces()).flat();
const noIpv6 = addresses.some(({ address }) => address === "::1") ? undefined : "this machine has no IPv6 loopback";

describeRoutes([ROUTES.h2, ROUTES.h3, ROUTES.raw], (route) => {
  test.each(drafts.filter((draft) => draft <= 14))("draft %i is detected from SETUP alone", async (draft) => {
    const { events, meet } = await rig(route, { assumeDraft: 20 });
    expect(await exchange(await meet({ draft }))).toEqual(PAYLOADS);
    expect(events.of("DraftDetected").at(-1)).toMatchObject({ draft, source: expect.stringMatching(/-setup$/) });
    expect(events.of("Object").map((event) => event.payloadLength)).toEqual([4, 3, 3]);
    expect(events.of("ParseError")).toEqual([]);
  });

  test("with no hook and no observer, traffic passes and nothing is parsed", async () => {
    const { proxy, meet } = await rig(route, { onEvent: undefined });
    expect(await exchange(await meet())).toEqual(PAYLOADS);
    expect(proxy.counters()).toMatchObject({ framersCreated: 0, releaseTimerStarted: false });
  });

  test("a hook that throws is reported, and the object goes on", async () => {
    const onObject = () => {
      throw new Error("the hook is broken");
    };
    const { events, meet } = await rig(route, { hook: { onObject } });
    expect(await exchange(await meet())).toEqual(PAYLOADS);
    expect((await events.first("HookFailed")).error).toContain("the hook is broken");
  });

  test("a refused, a garbled and a closed session leave another alone", async () => {
    const { meet, dial, events } = await rig(route, {
      relay: { answer: ({ protocols }) => (protocols[0] === "moqt-15" ? 403 : protocols[0]) },
      hook: (session) => ({ onObject: () => (session.id === 2 ? Action.closeSession({ code: 3 }) : undefined) }),
    });
    const healthy = await meet();
    await expect(dial({ protocols: ["moqt-15"] })).rejects.toThrow();

    const doomed = await meet({ session: 1 });
    doomed.client.openUni().write(Buffer.alloc(100, 0x02));
    await events.first("Impairment", (event) => event.sessionId === 2);
    await expect(exchange(doomed)).rejects.toThrow();
    expect(await doomed.publisher.closed).toMatchObject({ by: "peer", code: 3n });

    expect(await exchange(healthy)).toEqual(PAYLOADS);
  });

  test("past the session limit a client is refused, until a session ends", async () => {
    const { meet, dial, events, relay, proxy } = await rig(route, { limits: { maxSessions: 1 } });
    const first = await meet();
    const refusal = route.client === "quic" ? { message: expect.stringContaining("limit of 1") } : { status: 503 };
    await expect(dial()).rejects.toMatchObject(refusal);
    expect(await events.first("SessionRefused")).toMatchObject({ cause: "session-limit" });
    expect(relay.requests).toHaveLength(1);

    expect(await exchange(first)).toEqual(PAYLOADS);
    first.subscriber.close();
    await expect.poll(() => proxy.counters().sessionsOpen, { timeout: 30_000 }).toBe(0);
    expect(await exchange(await meet({ session: 1 }))).toEqual(PAYLOADS);
  });

  test("a close reaches the other peer with its code and reason", async () => {
    const { publisher, subscriber } = await (await rig(route)).meet();
    await subscriber.ready;
    publisher.close(0x15, "going away");
    const { by, code, reason } = await subscriber.closed;
    expect([by, code, text(reason)]).toEqual(["peer", 0x15n, "going away"]);
  });

  test("closing the proxy gives up a dial that is under way", async () => {
    const asked = new Log();
    const { proxy, dial, events } = await rig(route, { relay: { answer: () => new Promise(asked.add) } });
    const outcome = expect(dial()).rejects.toThrow();
    await asked.at(0);
    await proxy.close();
    await outcome;
    expect(await events.first("SessionRefused")).toMatchObject({ reason: "the proxy is shutting down" });
  });

  test("host names work on both legs", async () => {
    const { meet } = await rig(route, { listen: "localhost:0", relay: { host: "localhost" } });
    expect(await exchange(await meet({ host: "localhost" }))).toEqual(PAYLOADS);
  });

  describeUnless(noIpv6, "IPv6", () => {
    test("works on both legs, and for the hash", async () => {
      const { meet, proxy } = await rig(route, { listen: "[::1]:0", relay: { host: "::1" } });
      expect(proxy.url).toContain(`://[::1]:${proxy.port}`);
      const response = await fetch(`http://[::1]:${proxy.port}/fingerprint`);
      expect(await response.text()).toBe(proxy.certificateHash);
      expect(await exchange(await meet({ host: "::1" }))).toEqual(PAYLOADS);
    });
  });
});
