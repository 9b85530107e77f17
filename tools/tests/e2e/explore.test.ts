// `moqtap explore` and `--upstream-command`, with real processes and sockets.

import { exec } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN } from "../../../packages/cli/test/command.js";
import { scratch } from "../support/rig.js";

const fixture = (name) => `"${process.execPath}" "${join(import.meta.dirname, "fixtures", name)}"`;
const CLIENT = `${fixture("client.mjs")} 20 0`;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function relayFlags(fate = "") {
  const port = await freePort();
  const start = `RELAY_PORT=${port} exec ${fixture("relay.mjs")} webtransport ${fate}`;
  return `--upstream 'https://127.0.0.1:${port}/?jwt=hush-hush-1234' --insecure --transport webtransport --upstream-command '${start}'`;
}

/** `line` starts with "moqtap". */
function shell(line) {
  return new Promise((resolve) => {
    exec(line.replace("moqtap", `"${process.execPath}" "${BIN}"`), { cwd: scratch }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const lastLine = ({ stdout }) => JSON.parse(stdout.trimEnd().split("\n").at(-1));

test("a finding comes with a command that fails until the bug is mended", async () => {
  const flags = `${await relayFlags()} --faults goaway --first --out found --json --junit found.xml`;
  const search = await shell(`moqtap explore ${flags} -- ${CLIENT} quits-at-goaway`);
  const { findings, ...rest } = lastLine(search);
  expect([search.status, rest]).toMatchObject([1, { type: "Explored", outcome: "found", reasons: [] }]);
  expect(findings).toMatchObject([
    { scenario: "found/goaway.yaml", recording: "found/goaway.jsonl", without: { failed: 0, runs: 5 } },
  ]);
  const files = ["found.xml", findings[0].scenario, findings[0].recording].map((name) =>
    readFileSync(join(scratch, name), "utf8"),
  );
  expect(files[0]).toMatch(/<failure type="fail" message="When the client gets GOAWAY/);
  expect([search.stdout, search.stderr, ...files].join()).not.toContain("hush-hush");

  const { rerun } = findings[0];
  expect([(await shell(rerun)).status, (await shell(rerun.replace(" quits-at-goaway", ""))).status]).toEqual([1, 0]);
}, 300_000);

test("a command that fails with no fault ends the search with 3", async () => {
  const { status, stdout } = await shell(
    `moqtap explore ${await relayFlags()} --out none -- ${fixture("client.mjs")} 1 7`,
  );
  expect([status, stdout]).toEqual([
    3,
    expect.stringMatching(/does not pass with no fault: the command exited with 7/),
  ]);
}, 120_000);

test("the death of a relay that the run started fails the run", async () => {
  writeFileSync(join(scratch, "plain.yaml"), "version: 1\n");
  const run = await shell(
    `moqtap run plain.yaml ${await relayFlags("dies")} --json --quiet -- ${fixture("client.mjs")} 999 0`,
  );
  expect([run.status, lastLine(run).reasons]).toEqual([1, [expect.stringMatching(/^the relay was killed by SIGKILL/)]]);
}, 120_000);
