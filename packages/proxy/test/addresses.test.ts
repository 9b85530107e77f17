import { expect, test } from "vitest";
import { parseListen, parseUpstream, requireApart } from "../src/addresses.js";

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
