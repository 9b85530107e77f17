import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { moqtap } from "./command.js";

test("drafts lists every draft package, and marks the default", () => {
  const packages = readdirSync(new URL("../..", import.meta.url)).filter((name) => /^(draft|lite)-/.test(name));
  const drafts = moqtap(["drafts", "--json"]).json();
  expect(drafts.map(({ draft }) => draft)).toEqual(
    packages.map((name) => (name.startsWith("lite") ? name : Number(name.slice(6)))),
  );
  expect(drafts.filter((row) => row.default)).toMatchObject([{ draft: 14, protocol: "moq-00" }]);
});

test("capabilities prints one documented line per cell", () => {
  const lines = moqtap(["capabilities", "--draft", "14", "--json"]).stdout.trimEnd().split("\n");
  expect(lines).toHaveLength(6 * 26);
  expect(lines).toContain(
    '{"draft":14,"site":"Object","action":"Replace","support":{"kind":"No","refusal":{"kind":"WrongSite"}}}',
  );
});

test("the grid follows --stream, and has no colour in a pipe", () => {
  const row = (...args) =>
    /^Truncate +(no \[\d\]|yes) /m.exec(moqtap(["capabilities", "--draft", "18", ...args]).stdout)[1];
  expect([row(), row("--stream", "request")]).toEqual(["no [5]", "yes"]);
});
