import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { codecFor } from "@moqtap/capability/internal";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { codecs, packageNames, repositoryRoot } from "./support/drafts.js";
import { liteCodecs, liteNames } from "./support/lite.js";

const here = `${repositoryRoot}tools/tests/codecs`;

const names = [...packageNames, ...liteNames];

describe.each(names)("@moqtap/%s", (name) => {
  test("registers itself under its own number or name", () => {
    const draft = liteNames.includes(name) ? name : Number(name.slice("draft-".length));
    expect(codecFor(draft)).toBe([...codecs, ...liteCodecs][names.indexOf(name)]);
  });

  test("its README's example, bundled for a browser, prints what it says with no Node global", async () => {
    const [, contents] = readFileSync(`${repositoryRoot}packages/${name}/README.md`, "utf8").match(/```js\n(.*?)```/s);
    const bundle = await build({
      stdin: { contents, resolveDir: here },
      bundle: true,
      platform: "browser",
      write: false,
    });
    const printed: string[] = [];
    runInNewContext(bundle.outputFiles[0].text, {
      TextEncoder,
      Uint8Array,
      console: { log: (line) => printed.push(line) },
    });
    expect(printed).toEqual([...contents.matchAll(/\/\/ (.*)/g)].map(([, line]) => line));
    expect(printed).not.toEqual([]);
  });
});

test("messages have precise types", () => {
  const output = execFileSync(`${repositoryRoot}node_modules/.bin/tsc`, ["-p", `${here}/types`], { encoding: "utf8" });
  expect(output).toBe("");
});
