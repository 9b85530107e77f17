import { webTransport } from "@moqtap/webtransport";
import { transportContract } from "../src/contract.js";

transportContract({
  name: "WebTransport over HTTP/2",
  transport: webTransport,
  kind: "webtransport",
  cannot: { packets: "HTTP/2 runs on TCP" },
});
