// A pass needs evidence, and a failure names it. The relay and the player are real processes.

import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { describeUnless } from "../support/rig.js";
import { judged, LOSE, newPath, player, relayProcess, scenarioFile, script } from "../support/running.js";
import { moqtap } from "../support/watching.js";

const survives = (window) =>
  `${LOSE}expect:\n  - { never: { event: SessionEnded, by: client }, after: lose, for: ${window} }\n`;
const DECIDED = ["--until", "decided", "--timeout", "40s"];
const said = (pattern) => expect.arrayContaining([expect.stringMatching(pattern)]);

async function run(command, { scenario = survives("500ms"), fate = "lives", flags = DECIDED } = {}) {
  return judged([scenarioFile(scenario), ...(await relayProcess(fate)), ...flags], command);
}

test("a sound player passes, and the summary says what was hit and what the wire allowed", async () => {
  const words = [scenarioFile(survives("500ms")), ...(await relayProcess()), ...DECIDED, "--quiet"];
  const { code, stdout } = await moqtap("run", ...words, "--", ...player()).exited;
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^lose .* hit .*video 3\/0$/m)]);
  expect(stdout).toContain("what the wire allowed, not what was painted");
  expect(stdout).toMatch(
    /video +\d+ +from relay +\d+ ms +\d+ ms +lose: \d+ ms\n +to client +\d+ ms +\d+ ms +lose: \d+ ms/,
  );
});

test.each([
  ["waits", "sound", DECIDED],
  ["exits with 1 for want of data", "starves", []],
  ["closes and exits with 1 for want of data", "gives-up", []],
])("a relay that is killed in the window decides nothing about a player that %s", async (_, habit, flags) => {
  const result = await run(player(habit), { scenario: survives("3s"), fate: "dies", flags });
  expect(result).toMatchObject({ code: 3, rules: [{ fired: 1 }], reasons: said(/relay/) });
});

test("a frozen player fails", async () => {
  expect(await run(player("freezes"), { scenario: survives("2s") })).toMatchObject({
    code: 1,
    reasons: said(/client/),
  });
});

test("a failure that is reported ends the run at once, and its secrets are hidden", async () => {
  const result = await run(player("reports"), { scenario: survives("10min") });
  expect(result).toMatchObject({ code: 1, endedBy: "decided", reasons: said(/cannot decode .*jwt=\[redacted\]/) });
  expect(result.stdout).not.toContain("SECRET");
});

test("a malformed report is named, and is no pass", async () => {
  const result = await run(player("garbles"));
  expect(result).toMatchObject({ code: 3, reasons: said(/MOQTAP_REPORT, line 1: it is not JSON: \{"fail": oops\}/) });
});

test("the last lines of a command that fails are in the reason, the report and JUnit, as text and with no secret", async () => {
  const junit = newPath("junit.xml");
  const code = `for (let n = 0; n < 5000; n++) console.error("line", n);
    console.error("x".repeat(280), process.env.MOQTAP_URL.split("=")[1], "y".repeat(100_000));
    process.stderr.write("\\x1b[31m<b>\\x00 no picture");
    process.exitCode = 7;`;
  const result = await run(script(code), { flags: ["--junit", junit] });
  expect(result.stderr).toMatch(/^line 0\n.*line 4999\n.*SECRET.*no picture$/s);
  expect(result.reasons).toEqual(said(/exited with 7; its last output: line 4997 .* no picture$/));
  expect([result.output.length, ...result.output.slice(-2)]).toEqual([
    20,
    `${"x".repeat(280)} [redacted] yyyyyyyy...`,
    "<b>\x00 no picture",
  ]);
  const xml = readFileSync(junit, "utf8");
  expect(xml).toMatch(/line 4982\n.*&lt;b&gt;\\u\{0\} no picture/s);
  expect(xml + result.stdout).not.toContain("SECRET");
});

describeUnless(process.platform === "win32" && "Windows has no signals and no sh", "with signals and a shell", () => {
  test("a player that is killed under a wrapper that lives on fails", async () => {
    const result = await run(["sh", "-c", '"$@"; sleep 60', "sh", ...player("crashes")], { scenario: survives("2s") });
    expect(result).toMatchObject({ code: 1, endedBy: "decided", reasons: said(/client/) });
  });

  test("a player that reports its failure only when it is stopped fails", async () => {
    expect(await run(player("reports-late"))).toMatchObject({ code: 1, reasons: said(/the picture froze/) });
  });

  test.each([
    ["500", 1],
    ["2000", 0],
  ])("a metric that comes only then is held to its bound of %s", async (bound, code) => {
    const scenario = `${survives("500ms")}  - { metric: freezeMs, atMost: ${bound}, optional: true }`;
    expect(await run(player("measures-late"), { scenario })).toMatchObject({
      code,
      metrics: { freezeMs: { max: 1030 } },
    });
  });

  test("a player that exits with 1 when it is stopped does not pass", async () => {
    const result = await run(player("exits-late"));
    expect(result).toMatchObject({ code: 3, reasons: said(/exited with 1 while it was being stopped/) });
  });

  test("a script can write to /dev/stderr, and its report file is private and is removed", async () => {
    const { stderr } = await run(["sh", "-c", 'ls -l "$MOQTAP_REPORT" > /dev/stderr']);
    const [, path] = /^-rw-------.* (\/\S+)\n$/.exec(stderr);
    expect(existsSync(dirname(path))).toBe(false);
  });
});
