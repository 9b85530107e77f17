import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Publisher } from "@moqtap/peers";
import { expect, test } from "vitest";
import { ROUTES, relayCertificate, rig, scratch, startRelay } from "../support/rig.js";

const BIN = join(import.meta.dirname, "../../../packages/cli/bin/moqtap.js");
const client = (count, code = 0) => [
  process.execPath,
  join(import.meta.dirname, "fixtures/client.mjs"),
  `${count}`,
  `${code}`,
];
const LOSE = "rules: [{ name: <lose>, on: object, match: { track: video, object: 1 }, do: drop }]\n";

function moqtap(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, [BIN, ...args], { cwd: scratch }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

function file(content) {
  writeFileSync(join(scratch, "s.yaml"), content);
  return "s.yaml";
}

async function relayOfThreeObjects(first = (_connection) => {}) {
  const relay = await startRelay(ROUTES.h2);
  void relay.sessions.at(0).then(async (connection) => {
    const feed = await new Publisher(connection, { role: "server" }).track("live", "video").subscribed();
    first(connection);
    for (const objectId of [0, 1, 2]) await feed.send({ groupId: 0, objectId, payload: "x" });
  });
  return relay;
}

function run(relay, content, flags, command) {
  const upstream = ["--upstream", `${relay.url}/live?jwt=secret`, "--upstream-hash", relayCertificate.hash];
  return moqtap("run", file(content), ...upstream, "--transport", "webtransport", ...flags, "--", ...command);
}

test("a pass prints only JSON, passes the path on, and writes its reports", async () => {
  const relay = await relayOfThreeObjects();
  const flags = ["--json", "--junit", "out/junit.xml", "--report", "out/report.json"];
  const { status, stdout, stderr } = await run(relay, `${LOSE}expect: [{ to: client, exactly: 2 }]`, flags, client(2));
  const lines = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([status, stderr, relay.requests[0].path]).toEqual([0, "got 0,2\n", "/live?jwt=secret"]);
  expect(stdout).not.toMatch(/secret|"Forwarded"/);
  expect(lines[0].type).toBe("Listening");
  expect(lines.at(-1)).toMatchObject({ type: "Verdict", outcome: "pass", rules: [{ hits: 1, fired: 1, refused: 0 }] });
  expect(JSON.parse(readFileSync(join(scratch, "out/report.json"), "utf8"))).toEqual(lines.at(-1));
  expect(readFileSync(join(scratch, "out/junit.xml"), "utf8")).toMatch(
    /tests="4" failures="0" errors="0".*rule &lt;lose/s,
  );
});

test.each([
  ["a command that fails", LOSE, [], client(2, 7), 1, "the command exited with 7"],
  ["a command that fails where it may", `${LOSE}exit: any`, [], client(2, 7), 0, "PASS"],
  [
    "a command that dies of a signal where it may fail",
    `${LOSE}exit: any`,
    [],
    ["sh", "-c", '"$@"; kill -KILL $$', "sh", ...client(2)],
    1,
    "the command was killed by SIGKILL",
  ],
  [
    "an expectation that fails",
    `${LOSE}expect: [{ role: fetch }]`,
    [],
    client(2),
    1,
    "expected { role: fetch }: saw 0",
  ],
  [
    "a command that is stopped before it connects",
    LOSE,
    ["--timeout", "1ms"],
    client(3),
    3,
    "still running after 1 ms",
  ],
  ["a command that is stopped", LOSE, ["--until", "decided"], client(3), 0, "PASS"],
  ["a fault that never happens", LOSE.replace("video", "audio"), [], client(3), 3, "nothing matched it"],
  ["no client", "version: 1", [], [process.execPath, "-e", ""], 3, "no client came"],
])("%s", async (_, content, flags, command, expected, text) => {
  const { status, stdout } = await run(await relayOfThreeObjects(), content, ["--quiet", ...flags], command);
  expect([status, stdout]).toEqual([expected, expect.stringContaining(text)]);
});

test("--strict fails a run in which the relay breaks its draft, and the output says how", async () => {
  const relay = await relayOfThreeObjects((connection) => connection.sendDatagram(Uint8Array.of(0x3f)));
  const { status, stdout } = await run(relay, LOSE, ["--strict"], client(2));
  expect(status).toBe(1);
  expect(stdout).toMatch(/ s1 +must: malformed-datagram .*Conformance: 1 must.*FAIL\n {2}malformed-datagram/s);
});

test("--wait-upstream starts the command only once the relay answers", async () => {
  const relay = await startRelay(ROUTES.h2);
  const command = [process.execPath, "-e", "console.log('started')"];
  expect((await run(relay, "version: 1", ["--wait-upstream"], command)).stdout).toContain("started");
  await relay.close();
  const down = await run(relay, "version: 1", ["--wait-upstream", "200ms", "--junit", "down.xml"], command);
  expect([down.status, down.stdout.includes("started")]).toEqual([3, false]);
  expect(readFileSync(join(scratch, "down.xml"), "utf8")).toMatch(
    /<error type="inconclusive" message="the relay did not/,
  );
});

test("a rule that cannot work is named before any traffic, by run and by check", async () => {
  const bad = "rules:\n  - { name: twice, on: object, do: duplicate }";
  const relay = await startRelay(ROUTES.h2);
  const message = expect.stringContaining('s.yaml:2:5: rules[0]: rule "twice" would be refused');
  expect(await run(relay, bad, [], client(1))).toEqual({ status: 2, stdout: "", stderr: message });
  expect(await moqtap("check", file(bad))).toEqual({ status: 1, stdout: message, stderr: "" });
  expect(await moqtap("check", file("rule: []"))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"rules"?'),
  });
});

test("a printed built-in scenario is a file that check takes, with --set", async () => {
  expect((await moqtap("scenarios")).stdout).toMatch(/^builtin:dies-during-setup +\S/m);
  const printed = file((await moqtap("scenarios", "dies-during-setup")).stdout);
  expect((await moqtap("check", printed, "--draft", "14", "--set", "death={blackhole: {}}")).status).toBe(0);
});

test.each([
  [{ scenario: {}, hook: {} }, /a hook or a scenario, not both/],
  [{ network: "lte" }, /Only the quic transport can impair packets/],
  [{ shaping: { rate: 2 } }, /"2" has no unit/],
  [{ vars: { a: 1 } }, /need a scenario/],
])("startProxy refuses %o", async (options, message) => {
  await expect(rig(ROUTES.h2, options)).rejects.toThrow(message);
});
