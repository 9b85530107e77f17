// node moq-net-main.js BUNDLE PROTOCOL: runs a bundle of players/moq-net.js as a page would.

import { pathToFileURL } from "node:url";
import "@moqtap/tests/support/polyfills";
import { dialProxy } from "../common/dial-proxy.js";

const [bundle = "", protocol = ""] = process.argv.slice(2);
const { play } = await import(pathToFileURL(bundle).href);
console.debug = (): void => {};
// A page outlives a rejection that nobody handles.
process.on("unhandledRejection", (error) => console.warn(`unhandled: ${error}`));

try {
  const transport = await dialProxy(protocol);
  await play(new URL(process.env.MOQTAP_URL ?? ""), transport);
  await transport.closed;
  process.exit(0);
} catch (error) {
  console.error(`playback failed: ${(error as Error).message}`);
  process.exit(1);
}
