// `moqtap proxy` as a process, on its default transport and on the one that it falls back to.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { occupy } from "../support/ports.js";
import {
  describeRoutes,
  dial,
  exchange,
  Log,
  meet,
  PAYLOADS,
  ROUTES,
  relayCertificate,
  scratch,
  startRelay,
  subscribe,
  text,
} from "../support/rig.js";

const COMMAND = fileURLToPath(new URL("../../../packages/cli/bin/moqtap.js", import.meta.url));
const STACK_FRAME = /^\s+at .*:\d+:\d+/m;
const TRUST = ["--upstream-hash", relayCertificate.hash];

function run(route, upstream, ...flags) {
  const env = { ...process.env, ...(route.transport === "quic" ? {} : { MOQTAP_NO_NATIVE: "1" }) };
  const args = [COMMAND, "proxy", "--upstream", upstream, "--listen", "127.0.0.1:0", ...flags];
  const child = spawn(process.execPath, args, { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = new Log();
  createInterface(child.stdout).on("line", lines.add);
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const exited = once(child, "close").then(([code]) => {
    const stdout = lines.items.join("\n");
    expect(stdout + stderr).not.toMatch(STACK_FRAME);
    return { code, lines: lines.items, stdout, stderr };
  });
  return {
    exited,
    async listening() {
      const line = await Promise.race([lines.at(0), exited.then(() => stderr)]);
      const [, port, certificateHash] = /127\.0\.0\.1:(\d+).*([0-9a-f]{64})/.exec(line) ?? expect.fail(line);
      return { port: Number(port), certificateHash };
    },
    interrupt() {
      child.kill("SIGINT");
      return exited;
    },
  };
}

function hookFile(name, source) {
  writeFileSync(join(scratch, name), source);
  return join(scratch, name);
}

describeRoutes([ROUTES.h2, ROUTES.h3], (route) => {
  test("--hook drops an object, --json prints only JSON, and Ctrl-C closes both peers cleanly", async () => {
    const hook = hookFile(
      "drop.mjs",
      "export default ({ Action }) => ({ onObject: (o) => (o.objectId === 1n ? Action.drop() : undefined) });",
    );
    const relay = await startRelay(route);
    const command = run(route, relay.url, ...TRUST, "--json", "--hook", hook);
    const proxy = await command.listening();
    const peers = await meet(route, proxy, relay);
    const { feed, subscription } = await subscribe(peers);
    for (const objectId of [0, 1, 2]) await feed.send({ groupId: 0, objectId, payload: "frame" });
    await peers.subscriber.waitFor("object", (object) => object.objectId === 2n);
    expect(subscription.objects.map((object) => object.objectId)).toEqual([0n, 2n]);

    const { code, lines, stderr } = await command.interrupt();
    expect(code).toBe(0);
    for (const peer of [peers.subscriber, peers.publisher]) {
      const { by, code, reason } = await peer.closed;
      expect([by, code, text(reason)]).toEqual(["peer", 0n, "moqtap: the proxy is shutting down"]);
    }
    const events = lines.map((line) => JSON.parse(line));
    expect(events[0]).toEqual({ type: "Listening", url: `https://127.0.0.1:${proxy.port}`, ...proxy });
    expect(events.filter(({ type }) => type === "Object").map(({ objectId }) => objectId)).toEqual(["0", "1", "2"]);
    expect(events.at(-1)).toMatchObject({ type: "SessionEnded", by: "proxy", failed: false });
    expect(stderr).toMatch(route.transport === "quic" ? /^$/ : /^moqtap: using WebTransport over HTTP\/2[^\n]*\n$/);
  });

  test.each([
    ["is named in the readable output", [], "stdout", /the hook is broken/],
    ["is counted under --quiet, which prints one line", ["--quiet"], "stderr", /3 hook failures/],
  ])("a hook that throws %s", async (_name, flags, stream, words) => {
    const hook = hookFile("throw.mjs", "export default { onObject() { throw new Error('the hook is broken'); } };");
    const relay = await startRelay(route);
    const command = run(route, relay.url, ...TRUST, "--hook", hook, ...flags);
    expect(await exchange(await meet(route, await command.listening(), relay))).toEqual(PAYLOADS);
    const result = await command.interrupt();
    expect(result[stream]).toMatch(words);
    expect([result.code, result.lines.length === 1]).toEqual([0, flags.includes("--quiet")]);
  });

  test("an untrusted relay and a relay that is down are each named, and the command goes on", async () => {
    const relay = await startRelay(route);
    const command = run(route, relay.url);
    const proxy = await command.listening();
    await expect(dial(route, proxy)).rejects.toMatchObject({ status: 502 });
    await relay.close();
    await expect(dial(route, proxy)).rejects.toMatchObject({ status: 502 });
    const { code, lines } = await command.interrupt();
    expect(code).toBe(0);
    expect(lines[1]).toMatch(/certificate.*--upstream-hash/);
    expect(lines[2]).toMatch(new RegExp(`relay at 127.0.0.1:${relay.port}.*(unreachable|ECONNREFUSED)`));
  });

  test("a port in use exits with 1", async () => {
    const listen = `127.0.0.1:${await occupy(route.transport === "quic" ? "UDP" : "TCP")}`;
    const result = await run(route, "https://127.0.0.1:1", "--listen", listen, "--json").exited;
    expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(`${listen}.* in use`) });
  });
});

test.each([
  [[]],
  [["--json"]],
  [["--quiet"]],
  [["--quiet", "--ui"]],
  [["--quiet", "--record", join(scratch, "run.jsonl")]],
])("with %j, a misspelt method in a hook's function is named once on standard error", async (flags) => {
  const hook = hookFile("misspelt.mjs", "export default () => ({ onObjects() {} });");
  const relay = await startRelay(ROUTES.h2);
  const command = run(ROUTES.h2, relay.url, ...TRUST, "--hook", hook, ...flags);
  const proxy = await command.listening();
  for (const session of [0, 1]) await exchange(await meet(ROUTES.h2, proxy, relay, { session }));
  expect((await command.interrupt()).stderr.match(/no method onObjects/g)).toHaveLength(1);
});

test("a hook's timer does not keep the command from ending", async () => {
  const flags = ["--hook", hookFile("timer.mjs", "setInterval(() => {}, 1000); export default {};")];
  const command = run(ROUTES.h2, "https://127.0.0.1:1", ...flags);
  await command.listening();
  const results = await Promise.all([command.interrupt(), run(ROUTES.h2, "no URL", ...flags).exited]);
  expect(results.map(({ code }) => code)).toEqual([0, 2]);
});

test.each([
  ["--require-draft", "61", true],
  ["--assume-draft", "61", true],
  ["--require-draft", "16", false],
])("%s %s starts, and warns only if the draft is not installed", async (flag, draft, warns) => {
  const command = run(ROUTES.h2, "https://127.0.0.1:1", flag, draft, "--quiet");
  await command.listening();
  const { code, stderr } = await command.interrupt();
  expect([code, stderr.includes(`draft ${draft} (${flag}) is not installed`)]).toEqual([0, warns]);
});

test.each([
  ["a bad URL", ["localhost:4443"], /"localhost:4443" is not valid/],
  ["a raw QUIC relay with no binding", ["moqt://127.0.0.1:1"], /needs the quic transport/],
  ["a broken hook file", ["https://127.0.0.1:1", "--hook", hookFile("bad.mjs", "{")], /bad\.mjs failed to load/],
])("%s exits with 2", async (_name, args, words) => {
  const result = await run(ROUTES.h2, ...args).exited;
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(words) });
});
