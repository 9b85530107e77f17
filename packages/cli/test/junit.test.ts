import { expect, test } from "vitest";
import { junitOf } from "../src/run/reports.js";

const reportWith = (expectations) => ({
  scenario: "true",
  outcome: "fail",
  reasons: ["late"],
  durationMs: 1500,
  rules: [],
  expectations,
});

test("each outcome has its element, and the totals count them", async () => {
  const expectations = [
    { name: "a", outcome: "pass", detail: "seen" },
    { name: "b", outcome: "inconclusive", detail: "true" },
  ];
  expect(await junitOf(reportWith(expectations))).toBe(`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="true" tests="3" failures="1" errors="1" time="1.500">
  <testsuite name="true" tests="3" failures="1" errors="1" time="1.500">
    <testcase classname="true" name="verdict">
      <failure type="fail" message="late">late</failure>
    </testcase>
    <testcase classname="true" name="a">
      <system-out>seen</system-out>
    </testcase>
    <testcase classname="true" name="b">
      <error type="inconclusive" message="true">true</error>
    </testcase>
  </testsuite>
</testsuites>
`);
});

test("text stays text, and what XML cannot hold is replaced", async () => {
  const given = '"><x/>&amp;]]>\u0000\uffff\ud800😀';
  const shown = "&quot;&gt;&lt;x/&gt;&amp;amp;]]&gt;\\u{0}\ufffd\ufffd😀";
  const xml = await junitOf(reportWith([{ name: given, outcome: "fail", detail: given }]));
  expect(xml).toContain(`name="${shown}">`);
  expect(xml).toContain(`message="${shown}">${shown}</failure>`);
});
