import { expect, test } from "vitest";
import { junitOf } from "../src/run/junit.js";

function junitWith(expectations) {
  const conformance = { exercised: ["setup-first"], notJudged: [], repeats: 0, strict: false };
  const run = { durationMs: 1500, rules: [], expectations, violations: [], conformance };
  return junitOf("true", [{ scenario: "true", outcome: "fail", reasons: ["late"], run }], 1500);
}

test("each outcome has its element, and the totals count them", async () => {
  const expectations = [
    { name: "a", outcome: "pass", detail: "seen" },
    { name: "b", outcome: "inconclusive", detail: "true" },
  ];
  expect(await junitWith(expectations)).toBe(`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="true" tests="4" failures="1" errors="1" time="1.500">
  <testsuite name="true" tests="4" failures="1" errors="1" time="1.500">
    <testcase classname="true" name="verdict">
      <failure type="fail" message="late">late</failure>
    </testcase>
    <testcase classname="true" name="a">
      <system-out>seen</system-out>
    </testcase>
    <testcase classname="true" name="b">
      <error type="inconclusive" message="true">true</error>
    </testcase>
    <testcase classname="true" name="conformance">
      <system-out>Conformance: no violation, with 1 rule exercised.</system-out>
    </testcase>
  </testsuite>
</testsuites>
`);
});

test("text stays text, and what XML cannot hold is replaced", async () => {
  const given = '"><x/>&amp;]]>\u0000\uffff\ud800😀';
  const shown = "&quot;&gt;&lt;x/&gt;&amp;amp;]]&gt;\\u{0}\ufffd\ufffd😀";
  const xml = await junitWith([{ name: given, outcome: "fail", detail: given }]);
  expect(xml).toContain(`name="${shown}">`);
  expect(xml).toContain(`message="${shown}">${shown}</failure>`);
});
