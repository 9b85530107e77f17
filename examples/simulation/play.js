// The player as a command, for `moqtap run`. Node has no WebTransport, so moqtap's own transport stands in.

import { appendFileSync } from "node:fs";
import { toWebTransport } from "@moqtap/peers/web";
import { loadTransport } from "@moqtap/proxy";
import { play } from "./player.js";

const { MOQTAP_URL, MOQTAP_CERT_HASH, MOQTAP_REPORT } = process.env;
const transport = await loadTransport();

globalThis.WebTransport = function WebTransport({ hostname: host, port, pathname: path }, { protocols }) {
  const trust = { kind: "hash", sha256: MOQTAP_CERT_HASH };
  return toWebTransport(transport.dial({ kind: "webtransport", host, port: Number(port), path, protocols, trust }));
};

await play({
  url: MOQTAP_URL,
  report: (report) => appendFileSync(MOQTAP_REPORT, `${JSON.stringify(report)}\n`),
  redials: !process.argv.includes("--no-redial"),
});
