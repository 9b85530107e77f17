import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PrivateDirectory } from "../src/command/private-directory.js";
import { ReportFeed } from "../src/command/report-feed.js";
import { ClientReports } from "../src/faults/client-reports.js";

function follow() {
  const directory = new PrivateDirectory();
  onTestFinished(directory.remove);
  const taken = [];
  const reports = new ClientReports((report) => taken.push(report), String);
  const feed = new ReportFeed(join(directory.path, "reports"), reports);
  const problems = () => feed.finish().then(() => reports.qualify({ outcome: "pass", reasons: [] }).reasons);
  return { path: feed.path, taken, problems };
}

test("lines are read live, whatever their endings and however they are split", async () => {
  const { path, taken, problems } = follow();
  const bytes = Buffer.from('\ufeff"a"\r\n\n"é"\n\ufeff"last"');
  const middleOfLetter = bytes.indexOf("é") + 1;
  appendFileSync(path, bytes.subarray(0, middleOfLetter));
  await expect.poll(() => taken, { timeout: 10_000 }).toEqual(["a"]);
  appendFileSync(path, bytes.subarray(middleOfLetter));
  expect([await problems(), taken]).toEqual([[], ["a", "é", "last"]]);
});

test("all of a burst at the end is read", async () => {
  const { path, taken, problems } = follow();
  appendFileSync(path, '"some report"\n'.repeat(50_000));
  expect([await problems(), taken.length]).toEqual([[], 50_000]);
});

test("a flood of bad lines is counted, and what follows it is not read", async () => {
  const { path, taken, problems } = follow();
  appendFileSync(path, `${"y\n".repeat(5003)}1`);
  expect([(await problems()).at(-1), taken]).toEqual(["5001 more reports could not be read", []]);
});

test.each([
  ['1\n{"fail":"cut sh', "line 2: it is not JSON"],
  [`"${"x".repeat(300_000)}"\n1\n`, "line 1: it is longer than 65536 bytes"],
  [Buffer.from("\xff\xfe{\0}\0\n1", "latin1"), "line 1: it is not UTF-8"],
])("a bad line is named, and the others count: %#", async (content, problem) => {
  const { path, taken, problems } = follow();
  appendFileSync(path, content);
  expect([await problems(), taken]).toEqual([[expect.stringContaining(problem)], [1]]);
});

test.each([
  ["written over", (path) => writeFileSync(path, "22\n"), [1, 22]],
  ["ENOENT", rmSync, [1]],
])("a file that is not just appended to is no pass: %s", async (problem, change, all) => {
  const { path, taken, problems } = follow();
  writeFileSync(path, "1\n");
  await expect.poll(() => taken, { timeout: 10_000 }).toEqual([1]);
  change(path);
  expect([await problems(), taken]).toEqual([[expect.stringContaining(problem)], all]);
});
