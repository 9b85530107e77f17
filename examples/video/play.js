// The player as a command for `moqtap run`. It plays until it is stopped.
// With --publish it also publishes the broadcast through the proxy, which a test of a relay needs.
// With --pictures N it logs a checksum of each picture that it paints, and exits after N.

import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { startBroadcast } from "./broadcast.js";
import { bundle, launchOptions, openPlayer, viewport } from "./player.js";

const { values } = parseArgs({ options: { publish: { type: "boolean" }, pictures: { type: "string" } } });
const { MOQTAP_URL: url, MOQTAP_CERT_HASH: hash, MOQTAP_REPORT: reportFile } = process.env;
if (!url || !hash) {
  console.error("Run this under moqtap: moqtap run SCENARIO --upstream URL --until decided -- node play.js");
  process.exit(2);
}

// Playwright ends the browser when this process exits.
process.on("SIGTERM", () => process.exit(0));
if (values.publish) startBroadcast("publish", url);
const [browser] = await Promise.all([chromium.launch({ ...launchOptions, handleSIGTERM: false }), bundle()]);
const page = await browser.newPage({ viewport });
page.on("console", (message) => message.type() === "debug" || console.error(`page: ${message.text()}`));
let pictures = 0;
page.on("console", (message) => {
  if (message.text().startsWith("painted") && ++pictures === Number(values.pictures)) process.exit(0);
});
const report = (each) => reportFile && appendFileSync(reportFile, `${JSON.stringify(each)}\n`);
await openPlayer(page, { url, hash, report, pictures: Boolean(values.pictures) });
