// Bundles the page into one HTML text, and writes it as a module so that it survives being bundled again.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");

async function bundle(entry) {
  const options = { bundle: true, minify: true, write: false, format: "esm", target: "es2022" };
  const { outputFiles } = await build({ ...options, entryPoints: [join(root, "src", "ui", entry)] });
  return outputFiles[0].text;
}

const notice = "/*! Includes Preact, copyright Jason Miller, under the MIT licence. */";
const script = notice + (await bundle("main.tsx"));
const style = await bundle("style/index.css");
const sourceOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// In the page itself, so that an exported file has it too.
const policy = [
  "default-src 'none'",
  `script-src ${sourceOf(script)}`,
  `style-src ${sourceOf(style)}`,
  "connect-src 'self' data:",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>moqtap</title>
<div id="app"><p class="empty">Loading. If this stays, JavaScript is off, or the file is cut short: export it again.</p></div>
<style>${style}</style>
<script type="module">${script}</script>
`;

const doc = "/** The whole page. It is live unless a recording is put before its script. */";
writeFileSync(join(root, "dist", "page.js"), `${doc}\nexport const page = ${JSON.stringify(html)};\n`);
writeFileSync(join(root, "dist", "page.d.ts"), `${doc}\nexport declare const page: string;\n`);
