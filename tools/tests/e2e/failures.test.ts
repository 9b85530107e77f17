// What goes wrong, as a user of the library sees it.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCertificate, startProxy } from "@moqtap/proxy";
import { expect, test } from "vitest";
import { occupy } from "../support/ports.js";
import { describeRoutes, exchange, PAYLOADS, ROUTES, relayCertificate, rig, scratch } from "../support/rig.js";

function trusting({ cert, hash }) {
  const ca = join(scratch, `${hash}.pem`);
  writeFileSync(ca, cert);
  return { upstreamHash: undefined, ca };
}

const stranger = await createCertificate({ hosts: ["other.test"] });

describeRoutes([ROUTES.h2, ROUTES.h3, ROUTES.raw], (route) => {
  /** WebTransport can give the client only a status. Raw QUIC gives it the words. */
  async function expectRefusal({ dial, events }, cause, words) {
    const told = route.client === "quic" ? { message: expect.stringMatching(words) } : { status: 502 };
    await expect(dial()).rejects.toMatchObject(told);
    expect(await events.first("SessionRefused")).toMatchObject({ cause, reason: expect.stringMatching(words) });
  }

  test("a relay that is down is named, and the proxy serves once it is back", async () => {
    const first = await rig(route);
    await first.relay.close();
    await expectRefusal(first, "unreachable", new RegExp(`relay at 127.0.0.1:${first.relay.port}`));

    const { relay } = await rig(route, { relay: { port: first.relay.port } });
    first.relay.sessions = relay.sessions;
    expect(await exchange(await first.meet())).toEqual(PAYLOADS);
  });

  test("a silent relay is given up after maxDialMs", async () => {
    const port = await occupy(route.transport === "quic" ? "UDP" : "TCP");
    const upstream = `${route.relay === "quic" ? "moqt" : "https"}://127.0.0.1:${port}`;
    await expectRefusal(await rig(route, { upstream, limits: { maxDialMs: 40 } }), "unreachable", /in 40 ms/);
  });

  test.each([
    ["the system's roots", { upstreamHash: undefined }, /self.signed|unknown|not trusted/i],
    ["another hash", { upstreamHash: stranger.hash }, new RegExp(relayCertificate.hash)],
    ["another authority", trusting(stranger), /self.signed|signature|unknown|not trusted/i],
    ["the right authority, for another name", { ...trusting(stranger), relay: stranger }, /127\.0\.0\.1.*--ca/],
  ])("a certificate judged by %s is refused, with the cause", async (_name, options, words) => {
    await expectRefusal(await rig(route, options), "certificate", words);
  });

  test.each([
    ["its authority", trusting(relayCertificate)],
    ["insecure", { upstreamHash: undefined, insecure: true }],
  ])("a relay is trusted by %s", async (_name, options) => {
    expect(await exchange(await (await rig(route, options)).meet())).toEqual(PAYLOADS);
  });
});

describeRoutes([ROUTES.h2, ROUTES.h3], ({ transport }) => {
  test.each(transport === "quic" ? ["UDP", "TCP"] : ["TCP"])("a %s port in use is named", async (protocol) => {
    const listen = `127.0.0.1:${await occupy(protocol)}`;
    const { message } = await startProxy({ upstream: "https://127.0.0.1:1", listen, transport }).catch(
      (error) => error,
    );
    expect(message).toContain(listen);
    expect(message).toMatch(new RegExp(`${protocol}.* in use`));
  });
});

test.each([
  "",
  "localhost:4443",
  "http://localhost",
  "https://",
  "moqt://localhost:0",
  "https://localhost:70000?jwt=secret",
  "localhost:4443/#secret",
  "user:secret@localhost:4443",
  "https://user:secret/x@localhost",
  "https://user:secret?x@localhost",
  "localhost:4443/?user=a@secret",
])("the upstream URL %j is refused with the forms that work", async (upstream) => {
  const { message } = await startProxy({ upstream, listen: "127.0.0.1:0" }).catch((error) => error);
  expect(message).toMatch(/upstream URL.*https:\/\/host:port.*moqt:\/\/host:port/);
  expect(message).not.toContain("secret");
});

test.each(["4443", "127.0.0.1", "127.0.0.1:65536", "::1:4443"])("the listen address %j is refused", async (listen) => {
  await expect(startProxy({ upstream: "https://127.0.0.1:1", listen })).rejects.toThrow("Use HOST:PORT");
});
