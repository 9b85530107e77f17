// Usage: main.js [million | watching] [--recording FILE]. A recording that exists is used again.

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { benchLiveMemory, benchOpening, recordMillion } from "./million.js";
import { benchWatching } from "./watching.js";

const { values, positionals } = parseArgs({ options: { recording: { type: "string" } }, allowPositionals: true });
const parts = positionals.length > 0 ? positionals : ["million", "watching"];
const executablePath = process.env.PATH?.split(delimiter)
  .map((directory) => join(directory, "chromium"))
  .find(existsSync);
if (!executablePath || parts.some((part) => part !== "million" && part !== "watching")) {
  console.error(executablePath ? "The parts are million and watching." : "This benchmark needs chromium on PATH.");
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), "moqtap-bench-ui-"));
process.env.MOQTAP_CACHE_DIR = scratch;
const args = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const browser = await chromium.launch({ executablePath, args });
const machine = `${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
console.log(`${machine}, Node ${process.version}, Chromium ${browser.version()}`);
try {
  if (parts.includes("million")) {
    const recording = values.recording ?? join(scratch, "million.jsonl");
    if (!existsSync(recording)) await recordMillion(recording);
    await benchOpening(browser, recording);
    await benchLiveMemory(browser, recording);
  }
  if (parts.includes("watching")) await benchWatching(browser);
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true, force: true });
}
