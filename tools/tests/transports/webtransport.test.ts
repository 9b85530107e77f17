import { webTransport } from "@moqtap/webtransport";
import { expect, test } from "vitest";
import { transportContract } from "./contract/contract.js";

transportContract({
  name: "WebTransport over HTTP/2",
  transport: webTransport,
  kind: "webtransport",
  cannot: {
    packets: "HTTP/2 runs on TCP",
    "bare codes": "HTTP/2 maps no codes",
    "announced idle timeouts": "HTTP/2 announces none",
  },
});

test("a path that could change a URL's host is refused before any dial", async () => {
  const options = { kind: "webtransport", host: "127.0.0.1", port: 0, path: "@127.0.0.1/", protocols: [] };
  await expect(webTransport.dial(options)).rejects.toThrow('must start with "/"');
});
