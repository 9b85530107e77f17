// node compare.js [DRAFT] [--no-redial]: runs builtin:player over sockets and in simulation. Exits with 1 if they differ.

import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { loadInstalledDrafts } from "@moqtap/capability";
import { simulate } from "@moqtap/explore";
import { protocolsFor } from "@moqtap/peers";
import { createCertificate, loadTransport } from "@moqtap/proxy";
import { serve } from "./broadcast.js";
import { play } from "./player.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values, positionals } = parseArgs({ allowPositionals: true, options: { "no-redial": { type: "boolean" } } });
const draft = Number(positionals[0] ?? 16) || positionals[0];
const redials = !values["no-redial"];

async function overSockets() {
  const [transport, certificate] = await Promise.all([loadTransport(), createCertificate()]);
  const [protocol] = protocolsFor(draft, "webtransport");
  const relay = await transport.listen({ host: "127.0.0.1", port: 0, ...certificate }, async (request) =>
    serve({ connection: await request.accept(protocol) }),
  );
  const args = [
    ...[here("../node_modules/@moqtap/cli/bin/moqtap.js"), "run", "builtin:player", "--json", "--quiet"],
    ...["--upstream", `https://127.0.0.1:${relay.port}`, "--upstream-hash", certificate.hash],
    ...["--", process.execPath, here("play.js"), ...(redials ? [] : ["--no-redial"])],
  ];
  const run = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "pipe"] });
  const [output, errors] = await Promise.all([text(run.stdout), text(run.stderr)]);
  await relay.close();
  const suite = JSON.parse(output.trim().split("\n").at(-1) || "{}");
  if (suite.type !== "Suite") throw new Error(`moqtap run gave no verdict: ${errors.slice(-1000)}`);
  return suite;
}

/** The outcome, how often each fault fired, each expectation's outcome, and the rules that a peer broke. */
function gistOf({ outcome, run }) {
  const { rules = [], expectations = [], violations = [] } = run ?? {};
  const details = [
    // That rule is no fault. It passes every object until the run ends, and a real run's length varies.
    ...rules.map(({ name, fired }) => (name === "later-object" && fired > 0 ? `${name} fired` : `${name} x${fired}`)),
    ...expectations.map((each) => each.outcome),
    ...violations.map(({ by, rule }) => `${by} ${rule}`).sort(),
  ];
  return `${outcome} (${details.join(", ")})`;
}

// @moq/net logs each request.
for (const level of ["debug", "warn", "error"]) console[level] = () => {};
await loadInstalledDrafts({ from: import.meta.url });

const startedAt = performance.now();
const client = ({ url, report }) => play({ url, report, redials });
const simulated = await simulate({ scenario: "builtin:player", upstream: serve, draft, client });
const simulatedMs = performance.now() - startedAt;
const real = await overSockets();

for (const [index, entry] of real.scenarios.entries()) {
  const [theirs, ours] = [entry, simulated.scenarios[index]].map(gistOf);
  console.log(`${theirs === ours ? "same   " : "DIFFERS"} ${entry.scenario.split(" ")[0]}: ${theirs}`);
  if (theirs === ours) continue;
  console.log(`        simulated: ${ours}`);
  process.exitCode = 1;
}
console.log(`Over sockets it took ${Math.round(real.durationMs)} ms, and in simulation ${Math.round(simulatedMs)} ms.`);
