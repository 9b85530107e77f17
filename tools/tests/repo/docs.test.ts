// The docs' links resolve and their examples work. What cannot be run is in NOT_RUN, with the reason.
// guides.test.ts runs the guides.

import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { parseSync } from "oxc-parser";
import { parse as parseShell } from "shell-quote";
import { afterAll, describe, expect, test } from "vitest";
import { anchorsOf, blocksOf, isGuide, linesOf, linksOf, PAGES, ROOT } from "./markdown.js";

const INSTALLS = "it installs packages, as `npm run check:packages` does";

/** By page, and then by how the block or the shell line starts. */
const NOT_RUN = {
  "README.md": { "1. When group": "output" },
  "docs/terms.md": { client: "a diagram" },
  "docs/reference/api.md": { "API=": "it belongs to the curl lines", curl: "it needs a running proxy with a session" },
  "docs/reference/commands.md": { "2.992 #28": "output" },
  "docs/reference/connecting.md": {
    curl: "it needs a running proxy",
    "const connection": "it needs a browser and a relay",
    "const hash": "it needs a browser and a relay",
  },
  "docs/installing.md": {
    "npm install": INSTALLS,
    "pnpm add": INSTALLS,
    echo: INSTALLS,
    cat: INSTALLS,
    "import { Action": "it needs the single package, which `npm run check:packages` installs",
  },
  "docs/reference/explore.md": { "1. When group": "output", "import { explore }": "it needs a recording and a player" },
  "docs/reference/ui.md": { "run.html#": "an address" },
  "docs/reference/recordings.md": { '{"format"': "a file's content" },
  "docs/contributing/releasing.md": { npm_config_registry: "it publishes to a registry" },
  "docs/contributing/quic.md": { "node packages/quic/scripts": "it compiles the binding, as set-up does" },
  "docs/reference/library.md": { 'test("the player': "it needs Playwright and a player" },
};

const CLI = join(ROOT, "packages/cli");
const BIN = join(CLI, "bin/moqtap.js");
const MOQTAP = /^(moqtap|node packages\/cli\/bin\/moqtap\.js|npx --no moqtap|pnpm exec moqtap) /;
const NPM_SCRIPT = /^npm (?:run (\S+)|(start|test)\b)/;
const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const scratch = mkdtempSync(join(tmpdir(), "moqtap-docs-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const blocks = PAGES.flatMap(blocksOf);
const excuseOf = (page, text) => Object.keys(NOT_RUN[page] ?? {}).find((start) => text.trimStart().startsWith(start));
const written = (...languages) =>
  blocks
    .filter(({ language }) => languages.includes(language))
    .map((block) => ({ ...block, title: `${block.page}: ${block.text.split("\n")[0].slice(0, 50)}` }));
const runnable = (...languages) =>
  written(...languages).filter(({ page, text }) => !isGuide(page) && !excuseOf(page, text));

/** Rejects unless it exits with 0. It runs in the command's package, where the library and every draft resolve. */
function node(args, cwd = CLI) {
  const env = { ...process.env, MOQTAP_CACHE_DIR: join(scratch, "cache") };
  return promisify(execFile)(process.execPath, args, { cwd, env, timeout: 50_000, killSignal: "SIGKILL" });
}

function saved(name, text) {
  const path = join(mkdtempSync(join(scratch, "file-")), name);
  writeFileSync(path, text);
  return path;
}

test.each(PAGES)("the relative links of %s resolve", (page) => {
  const broken = linksOf(page).filter((link) => {
    if (URL.canParse(link)) return false;
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  expect(PAGES.slice(1).filter((page) => !linksOf("README.md").includes(page))).toEqual([]);
});

test("each example is checked below or excused, and no excuse is left over", () => {
  const examples = blocks.flatMap((block) =>
    block.language === "sh" ? linesOf(block).map((text) => ({ ...block, text })) : [block],
  );
  const isChecked = ({ page, language, text }) =>
    isGuide(page) ||
    (language === "sh" ? MOQTAP.test(text) || NPM_SCRIPT.test(text) : ["yaml", "json", "js", "ts"].includes(language));
  expect(examples.filter((each) => !isChecked(each) && !excuseOf(each.page, each.text))).toEqual([]);

  const used = examples.map(({ page, text }) => `${page}: ${excuseOf(page, text)}`);
  const listed = Object.entries(NOT_RUN).flatMap(([page, own]) => Object.keys(own).map((key) => `${page}: ${key}`));
  expect(listed.filter((excuse) => !used.includes(excuse))).toEqual([]);
});

test("every npm script that is named exists", () => {
  const named = written("sh")
    .flatMap(linesOf)
    .flatMap((line) => NPM_SCRIPT.exec(line)?.slice(1).filter(Boolean) ?? []);
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named));
});

test.each(written("json", "js", "ts"))("$title is well formed", ({ language, text }) => {
  if (language === "json") expect(JSON.parse(text)).toBeDefined();
  else expect(parseSync(`example.${language}`, text, { sourceType: "module" }).errors).toEqual([]);
});

describe.concurrent("examples", () => {
  test.for(runnable("yaml"))("$title passes moqtap check", async ({ text }, { expect }) => {
    const { stdout } = await node([BIN, "check", saved("scenario.yaml", text)]);
    expect(stdout).toMatch(/^Nothing would be refused/);
  });

  test.for(runnable("js", "ts"))("$title runs", async ({ text }, { expect }) => {
    const program = /^export default/m.test(text) ? loadsHook(saved("hook.mjs", text)) : withResultsAsserted(text);
    await expect(node(["--input-type=module", "--eval", program])).resolves.toBeDefined();
  });

  const commandBlocks = written("sh")
    .map((block) => ({ ...block, commands: linesOf(block).flatMap(argumentsOf) }))
    .filter(({ commands }) => commands.length > 0);

  // Later lines read what earlier ones wrote, and a line that several blocks have is run once.
  const directory = mkdtempSync(join(scratch, "sh-"));

  test.for(commandBlocks)(
    "$page: moqtap $commands.0.0 and the rest of its block work",
    async ({ page, commands }, { expect }) => {
      for (const args of commands) {
        const needsPeer = args.includes("--upstream") || args[0] === "serve";
        if (needsPeer) expect(await flagsOf(args[0])).toEqual(expect.arrayContaining(args.filter(isFlag)));
        else if (!isGuide(page)) expect((await once(args, () => run(args, directory))).stdout).not.toBe("");
      }
    },
  );
});

function loadsHook(path) {
  return `import { requireHook } from "@moqtap/engine/internal";
    import { loadHookFile } from "./dist/hook-file.js";
    const hook = await loadHookFile(${JSON.stringify(path)});
    requireHook(typeof hook === "function" ? hook({ id: 1 }) : hook);`;
}

/** Turns each `call(); // result` into an assertion. */
function withResultsAsserted(text) {
  const asserted = text.replace(/^(\w.*\)); \/\/ (\{.*\}|true|false)$/gm, "deepStrictEqual($1, $2);");
  return `import { deepStrictEqual } from "node:assert";\n${asserted}`;
}

/** The arguments of a moqtap line, up to a comment or the user's own command. Nothing for any other line. */
function argumentsOf(line) {
  if (!MOQTAP.test(line)) return [];
  const words = parseShell(line.replace(MOQTAP, "")).map((word) => word.pattern ?? word);
  const end = words.findIndex((word) => typeof word !== "string" || word === "--");
  return [end < 0 ? words : words.slice(0, end)];
}

function isFlag(word) {
  return word.startsWith("-");
}

const results = new Map();

/** Several pages show the same command. */
function once(args, start) {
  if (!results.has(args.join(" "))) results.set(args.join(" "), start());
  return results.get(args.join(" "));
}

async function flagsOf(command) {
  const { stdout } = await once([command, "--help"], () => node([BIN, command, "--help"]));
  expect(stdout).toContain(`Usage: moqtap ${command} `);
  return stdout.match(/(?<=^ {2}(?:-\w, )?)-[\w-]+/gm);
}

/** A command that serves a page gets its Ctrl-C once it has printed the address. */
function run(args, directory) {
  const running = node([BIN, ...args], directory);
  if (args[0] === "view" || args.includes("--ui")) {
    running.child.stdout.on(
      "data",
      (text) => /http:\/\//.test(text) && !running.child.killed && running.child.kill("SIGINT"),
    );
  }
  return running;
}
