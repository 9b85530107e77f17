// `moqtap run` with several scenarios.

import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { membersOf, runSuite } from "@moqtap/proxy/internal/running";
import { expect, test } from "vitest";
import { junitOf } from "../../../packages/cli/src/run/junit.js";
import { suiteOf } from "../../../packages/cli/src/run/one-run.js";
import { describeUnless } from "../support/rig.js";
import { judged, LOSE, newPath, player, relayProcess, scenarioFile, script } from "../support/running.js";
import { moqtap } from "../support/watching.js";

const passing = () => scenarioFile(LOSE, "passing.yaml");
const failing = () => scenarioFile(`${LOSE}expect: [{ role: fetch, after: lose, within: 100ms }]`, "failing.yaml");
const otherDraft = () => scenarioFile(`drafts: 14\n${LOSE}`, "other-draft.yaml");
const DECIDED = ["--until", "decided"];
const NO_RELAY = ["--upstream", "https://127.0.0.1:9"];
const STARTS = script("console.log('the command ran')");
const outcomesOf = ({ scenarios }) => scenarios.map(({ outcome }) => outcome);

test("each scenario has its run, its row, its testsuite and its recording, and one failure fails all", async () => {
  const [junit, report, record] = ["junit.xml", "report.json", "run.jsonl"].map(newPath);
  const flags = [
    ...(await relayProcess()),
    ...DECIDED,
    "--quiet",
    "--junit",
    junit,
    "--report",
    report,
    "--record",
    record,
  ];
  const { code, stdout } = await moqtap("run", failing(), otherDraft(), passing(), ...flags, "--", ...player()).exited;
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(
      /\nfail .*failing.*\ninconclusive .*other-draft.*\npass .*passing.*\n\n1 passed, 1 failed, 1 inc/,
    ),
  ]);
  expect(outcomesOf(JSON.parse(readFileSync(report, "utf8")))).toEqual(["fail", "inconclusive", "pass"]);
  expect(readFileSync(junit, "utf8").match(/<testsuite /g)).toHaveLength(3);
  expect(readdirSync(dirname(record))).toEqual([
    "run.01-failing.jsonl",
    "run.02-other-draft.jsonl",
    "run.03-passing.jsonl",
  ]);

  const again = await moqtap("run", passing(), otherDraft(), ...flags, "--", ...STARTS).exited;
  expect(again).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("02-other-draft.jsonl: it exists"),
  });
});

test.each([
  ["passes if all do", passing, 0],
  ["is inconclusive if one that was named is", otherDraft, 3],
])("a suite %s", async (_, second, code) => {
  const result = await judged([passing(), second(), ...(await relayProcess()), ...DECIDED], player());
  const types = result.stdout.split("\n").map((line) => JSON.parse(line).type);
  expect([result.code, types]).toEqual([code, ["Listening", "Verdict", "Listening", "Verdict", "Suite"]]);
});

test("--set goes to the scenarios that have the variable", async () => {
  const varied = scenarioFile(`vars: { group: 99999 }\n${LOSE.replace("3", `"\${group}"`)}`);
  const result = await judged([passing(), varied, ...(await relayProcess()), ...DECIDED, "--set", "group=1"], player());
  expect(result.scenarios.map(({ run }) => run.rules[0].units)).toEqual([
    [expect.stringContaining("3/0")],
    [expect.stringContaining("1/0")],
  ]);
});

test.each([
  ["a variable that none has", () => [passing(), "--set", "trak=a"], "trak (--set, vars): none of these scenarios"],
  ["a missing file", () => ["none.yaml"], "Cannot read none.yaml"],
  [
    "a rule that cannot work",
    () => [scenarioFile("rules: [{ name: a, on: object, do: duplicate }]")],
    "would be refused",
  ],
  ["a draft that one leaves out", () => [otherDraft(), "--require-draft", "16"], "leaves out draft 16"],
  ["a network with no packets", () => [scenarioFile("network: lte"), "--transport", "webtransport"], "only the quic"],
  ["a seed that is no number", () => ["--seed", "-1"], "A seed is a whole number"],
])("%s is found before the first run", async (_, words, message) => {
  const result = await moqtap("run", passing(), ...words(), ...NO_RELAY, "--", ...STARTS).exited;
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test.each([
  ["no client comes", [], /no client came/],
  [
    "the relay is down",
    ["--wait-upstream", "200ms", "--transport", "webtransport"],
    /the last dial said: .*ECONNREFUSED/,
  ],
])("if %s, the rest of a built-in suite is not run", async (_, flags, reason) => {
  const { code, scenarios, reasons } = await judged(["builtin:player", ...NO_RELAY, ...flags], STARTS);
  expect([code, reasons, scenarios.filter(({ run }) => run).length]).toEqual([3, [expect.stringMatching(reason)], 1]);
  expect(scenarios.length).toBeGreaterThan(2);
});

test.each([
  ["no --", () => [passing(), ...NO_RELAY, process.execPath, "nothing.js"]],
  ["--scenario", () => ["--scenario", passing(), ...NO_RELAY, "--", process.execPath, "nothing.js"]],
])("a command line with %s is one run", async (_, words) => {
  const { code, stdout } = await moqtap("run", "--json", ...words()).exited;
  expect([code, JSON.parse(stdout.split("\n").at(-1))]).toMatchObject([3, { type: "Verdict", exit: { code: 1 } }]);
});

/** Runs these as a built-in suite would, so that the test does not hang on what the shipped ones hold. */
async function asBuiltIn(sources, command) {
  const [, upstream, , , transport] = await relayProcess();
  const flags = { upstream, transport, quiet: true };
  const options = { upstream, transport, insecure: true, listen: "127.0.0.1:0", ui: true };
  const members = (await membersOf(sources, options)).map((member) => ({ ...member, isNamed: false }));
  const plan = { name: "suite", flags, options, command, interruption: new AbortController().signal };
  return runSuite(members, suiteOf(plan));
}

const needsFetch = () =>
  scenarioFile("giveUpAfter: 500ms\nrules: [{ name: a, on: control, match: { role: fetch }, do: drop }]");

test("a built-in suite stops its command, and skips what does not apply to the traffic or the draft", async () => {
  const suite = await asBuiltIn([passing(), needsFetch(), otherDraft()], player());
  expect(suite).toMatchObject({
    outcome: "pass",
    scenarios: [
      { outcome: "pass", run: { endedBy: "decided" } },
      { outcome: "skipped", run: { sessions: 1 } },
      { outcome: "skipped", reasons: ["it does not apply to draft 16"] },
    ],
  });
  expect(suite.scenarios[2].run).toBeUndefined();
  expect(await junitOf("suite", suite.scenarios, 0)).toMatch(/<testsuites [^>]*errors="0" skipped="2".*<skipped /s);
});

test("a built-in suite in which nothing applies is no pass", async () => {
  const suite = await asBuiltIn([needsFetch(), otherDraft()], player());
  expect(suite).toMatchObject({ outcome: "inconclusive", reasons: ["no scenario was decided"] });
});

test("a malformed report keeps a built-in suite from passing, even in a run that does not apply", async () => {
  const slow = scenarioFile(readFileSync(needsFetch(), "utf8").replace("500ms", "3s"));
  expect((await asBuiltIn([slow], player("garbles"))).reasons).toEqual([`${slow} was inconclusive`]);
});

describeUnless(process.platform === "win32" && "Windows has no signals", "Ctrl-C", () => {
  test("keeps what was found, and runs no more", async () => {
    const endless = scenarioFile(`${LOSE}expect: [{ never: { role: goaway } }]`);
    const report = newPath("report.json");
    const flags = [...(await relayProcess()), ...DECIDED, "--json", "--quiet", "--report", report];
    const { child, lines, exited } = moqtap("run", passing(), endless, passing(), ...flags, "--", ...player());
    await lines.at(2);
    child.kill("SIGINT");
    expect((await exited).code).toBe(3);
    expect(JSON.parse(readFileSync(report, "utf8")).scenarios).toMatchObject([
      { outcome: "pass" },
      { run: { endedBy: "interrupt" } },
      { outcome: "inconclusive", reasons: ["it was not run"] },
    ]);
  });
});
