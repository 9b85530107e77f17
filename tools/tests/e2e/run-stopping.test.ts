// How `moqtap run` ends a command. Every process that lingers holds a socket, which closes only once it has gone.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { Publisher } from "@moqtap/peers";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "../../../packages/cli/test/command.js";
import { describeUnless, ROUTES, relayCertificate, scratch, startRelay } from "../support/rig.js";

const LOSE = "rules: [{ name: lose, on: object, match: { object: 1 }, do: drop }]\n";
/** Waits for more objects than will ever come. */
const HUNG_PLAYER = [process.execPath, join(import.meta.dirname, "fixtures/client.mjs"), "99", "0"];

const node = (script) => [process.execPath, "-e", script];
const LINGER = `const socket = process.getBuiltinModule('net').connect(process.env.WITNESS_PORT, '127.0.0.1', () => {
  setTimeout(() => socket.end('outlived'), 15_000); console.log('ready'); process.send?.('');
});`;
const STUBBORN = `process.on('SIGTERM', () => console.log('asked')); ${LINGER}`;
const parentOf = (script, onReady = "") =>
  node(`require('child_process')
    .spawn(process.execPath, ['-e', ${JSON.stringify(script)}], { stdio: ['ignore', 1, 2, 'ipc'] })
    .on('message', () => { ${onReady} })`);

async function start(flags, command, scenario = LOSE) {
  const relay = await startRelay(ROUTES.h2);
  void relay.sessions.at(0).then(async (connection) => {
    const feed = await new Publisher(connection, { role: "server" }).track("live", "video").subscribed();
    for (const objectId of [0, 1, 2]) await feed.send({ groupId: 0, objectId, payload: "x" });
  });
  writeFileSync(join(scratch, "s.yaml"), scenario);
  const upstream = ["--upstream", relay.url, "--upstream-hash", relayCertificate.hash, "--transport", "webtransport"];
  const args = [BIN, "run", "s.yaml", ...upstream, "--json", "--report", "report.json", ...flags, "--", ...command];
  const lingering = [];
  const witness = createServer((socket) => lingering.push(text(socket).catch(() => "")));
  await once(witness.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void witness.close());
  const env = { ...process.env, WITNESS_PORT: witness.address().port };
  const child = spawn(process.execPath, args, { cwd: scratch, env, stdio: ["ignore", "pipe", "pipe"] });
  onTestFinished(() => void child.kill());

  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
      child.emit("output");
    });
  }
  return {
    child,
    ended: once(child, "close").then(async ([status, signal]) => ({
      status,
      signal,
      output: output + (await Promise.all(lingering)),
    })),
    async printed(words) {
      while (!output.includes(words)) await once(child, "output");
    },
  };
}

const report = () => JSON.parse(readFileSync(join(scratch, "report.json"), "utf8"));
const NO_SURVIVOR = expect.not.stringContaining("outlived");

test.each([
  ["exit", 1, "the command was still running after 8000 ms"],
  ["decided", 3, "the run was still undecided after 8000 ms"],
])("--timeout stops a hung player under --until %s", async (until, status, reason) => {
  const scenario = `${LOSE}expect: [{ never: { role: goaway } }]`;
  const { ended } = await start(["--until", until, "--timeout", "8s"], HUNG_PLAYER, scenario);
  expect((await ended).status).toBe(status);
  expect(report()).toMatchObject({ endedBy: "timeout", reasons: [reason], rules: [{ fired: 1 }] });
});

test("npm, which on Windows is a script, starts, and what it has started is stopped with it", async () => {
  const player = JSON.stringify(pathToFileURL(HUNG_PLAYER[1]));
  writeFileSync(join(scratch, "player.mjs"), `${LINGER} await import(${player}).catch(() => {});`);
  writeFileSync(join(scratch, "package.json"), JSON.stringify({ scripts: { test: "node player.mjs 99 0" } }));
  const { ended } = await start(["--until", "decided"], ["npm", "--no-update-notifier", "test"]);
  expect(await ended).toMatchObject({ status: 0, output: NO_SURVIVOR });
});

test("an empty command is wrong usage", async () => {
  expect(await (await start([], [""])).ended).toMatchObject({ status: 2, output: expect.stringMatching(/Cannot run/) });
});

describeUnless(process.platform === "win32" && "Windows has no signals or process groups", "with signals", () => {
  test.each(["SIGINT", "SIGTERM"])("%s makes a run that would pass inconclusive", async (signal) => {
    const { child, ended, printed } = await start([], HUNG_PLAYER);
    await printed('"ActionApplied"');
    child.kill(signal);
    expect((await ended).status).toBe(3);
    expect(report()).toMatchObject({ endedBy: "interrupt", reasons: ["the run was interrupted"] });
  });

  test("a command that ignores SIGTERM is killed after --timeout", async () => {
    const { ended } = await start(["--timeout", "2s"], node(STUBBORN));
    expect(await ended).toMatchObject({ status: 3, output: NO_SURVIVOR });
    expect(report().endedBy).toBe("timeout");
  });

  test("a child that ignores SIGTERM is killed, though its parent has gone", async () => {
    const { child, ended, printed } = await start([], parentOf(STUBBORN));
    await printed("ready");
    child.kill("SIGINT");
    await printed("asked");
    expect(await ended).toMatchObject({ status: 3, output: NO_SURVIVOR });
  });

  test("what a command leaves running when it exits is stopped", async () => {
    const { ended } = await start([], parentOf(LINGER, "process.exit()"));
    expect(await ended).toMatchObject({ output: NO_SURVIVOR });
    expect(report()).toMatchObject({ endedBy: "exit", exit: { code: 0 } });
  });

  test("a second SIGINT ends moqtap at once, and the command with it", async () => {
    const { child, ended, printed } = await start([], node(STUBBORN));
    await printed("ready");
    child.kill("SIGINT");
    await printed("asked");
    // One that follows the first closely is taken for its echo, so this keeps pressing.
    const pressing = setInterval(() => child.kill("SIGINT"), 50);
    onTestFinished(() => clearInterval(pressing));
    expect(await ended).toMatchObject({ signal: "SIGINT", output: NO_SURVIVOR });
  });

  test("a hang-up ends the command too", async () => {
    const { child, ended, printed } = await start([], node(STUBBORN));
    await printed("ready");
    child.kill("SIGHUP");
    expect(await ended).toMatchObject({ signal: "SIGHUP", output: NO_SURVIVOR });
  });
});
