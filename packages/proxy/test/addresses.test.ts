import { expect, test } from "vitest";
import { Access } from "../src/api/access.js";
import { exposedAddress, parseListen, parseUpstream, requireApart } from "../src/options/addresses.js";

const check = (listen, upstream) => () => requireApart(parseListen(listen), parseUpstream(upstream));

test.each([
  ["127.0.0.1:4443", "https://127.0.0.1:4443/live"],
  ["127.0.0.1:4443", "moqt://LOCALHOST:4443"],
  ["0.0.0.0:443", "https://127.0.0.1"],
  ["[::]:4443", "https://[::1]:4443"],
])("a proxy on %s would dial itself at %s", (listen, upstream) => {
  expect(check(listen, upstream)).toThrow(/upstream's address.*--listen \S+:4444/);
});

test.each([
  ["127.0.0.1:4444", "https://127.0.0.1:4443"],
  ["127.0.0.1:4443", "https://[::1]:4443"],
  ["0.0.0.0:4443", "https://relay.example:4443"],
])("a proxy on %s is apart from %s", (listen, upstream) => {
  expect(check(listen, upstream)).not.toThrow();
});

test.each([
  "0",
  "1",
  "127.1",
  "0x0",
  "0X7f.1",
  "00.0.0.0",
  "127.0.0.01",
  "2130706433",
  "0.",
  "256.0.0.1",
  "[0]",
  "[:]",
  "\uff10",
])("%s is refused as a host to listen on", (host) => {
  expect(() => parseListen(`${host}:4443`)).toThrow("neither a host name nor a whole IP address");
  expect(() => new Access({ host: host.replace(/[[\]]/g, ""), token: "t" })).toThrow("neither a host name");
});

test.each([
  ["127.0.0.1:1", undefined],
  ["127.9.9.9:1", undefined],
  ["localhost:1", undefined],
  ["[0:0:0:0:0:0:0:1]:1", undefined],
  ["[::ffff:127.0.0.1]:1", undefined],
  ["0.0.0.0:1", "0.0.0.0:1"],
  ["[0::0]:1", "[::]:1"],
  ["192.0.2.1:1", "192.0.2.1:1"],
])("a listener on %s is open to other machines at %s", async (listen, exposed) => {
  expect(await exposedAddress(parseListen(listen))).toBe(exposed);
});

test.each(["relay1", "1relay", "10.example", "0xford"])("%s is a host name", (host) => {
  expect(parseListen(`${host}:1`).host).toBe(host);
});
