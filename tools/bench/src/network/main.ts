// Prints a Markdown table, and exits with 1 if a figure misses its target. Method: docs/contributing/measurements.md.

import { parseArgs } from "node:util";
import { presetFigures } from "./presets.js";
import { shapingFigures } from "./shaping.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "30" } },
});
const parts = new Map([
  ["shaping", shapingFigures()],
  ["presets", presetFigures(Number(values.seconds) * 1000)],
]);
if (!(Number(values.seconds) > 0) || positionals.some((name) => !parts.has(name))) {
  console.error("Usage: main.js [shaping] [presets] [--seconds N], where N is the time for each preset.");
  process.exit(2);
}

console.log("| What | Target | Measured | Holds |\n|---|---|---|---|");
for (const [name, figures] of parts) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  for await (const { what, target, measured, holds } of figures) {
    console.log(`| ${what} | ${target} | ${measured} | ${holds ? "yes" : "NO"} |`);
    if (!holds) process.exitCode = 1;
  }
}
