// Follows each guide as a reader would: saves its files, runs its commands in order, and looks for the output that it shows.
// A command that names relay.example cannot run, so docs.test.ts checks its flags.

import { exec } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, isGuide, linesOf, PAGES, ROOT } from "./markdown.js";

const NODE = `"${process.execPath}"`;
const MOQTAP = `${NODE} "${join(ROOT, "packages/cli/bin/moqtap.js")}"`;
const RELAY = `${NODE} "${join(ROOT, "tools/tests/e2e/fixtures/forwarding-relay.mjs")}"`;

/** An empty project in which the workspace's packages resolve, and `./relay` is the reader's relay. */
function newProject() {
  const directory = mkdtempSync(join(tmpdir(), "moqtap-guide-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  symlinkSync(join(ROOT, "tools/tests/node_modules"), join(directory, "node_modules"));
  writeFileSync(join(directory, "relay"), `#!/bin/sh\nexec ${RELAY} "$@"\n`, { mode: 0o755 });
  return directory;
}

/** The guides import the single package, which joins the workspace's and registers the drafts. */
function forWorkspace(code) {
  const renamed = code.replaceAll('"moqtap"', '"@moqtap/proxy"').replaceAll('"moqtap/', '"@moqtap/');
  return renamed === code ? code : `import "@moqtap/draft-16";\n${renamed}`;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Resolves with the output if it exits with 0. A command that serves a page gets its Ctrl-C once it has printed the address. */
function run(line, cwd) {
  const command = `exec ${line.replace(/^node/, NODE).replace(/^moqtap/, MOQTAP)}`;
  const env = { ...process.env, MOQTAP_CACHE_DIR: join(cwd, "cache") };
  return new Promise((resolve, reject) => {
    const child = exec(command, { cwd, env, timeout: 50_000, killSignal: "SIGKILL" }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
    if (/^moqtap view | --ui\b/.test(line)) {
      child.stdout.on("data", (text) => /http:\/\//.test(text) && !child.killed && child.kill("SIGINT"));
    }
  });
}

test.each(PAGES.filter(isGuide))("%s works as written", async (page) => {
  const directory = newProject();
  const port = await freePort();
  let output = "";
  for (const block of blocksOf(page)) {
    if (block.language === "text") {
      for (const part of block.text.split("...")) expect(output).toContain(part);
    } else if (block.language === "sh") {
      for (const line of linesOf(block).filter((each) => !each.includes("relay.example"))) {
        output = await run(line.replaceAll("4443", port), directory);
      }
    } else {
      const [, name] = /^(?:\/\/|#) (\S+)\n/.exec(block.text);
      writeFileSync(join(directory, name), forWorkspace(block.text));
    }
  }
  expect(output).not.toBe("");
});
