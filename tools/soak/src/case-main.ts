// Runs one variant of one case, with its far peers. It sends its figures to the parent, and exits with the verdict.

import type { Case, Variant } from "./case.js";
import { CASES } from "./cases/index.js";

const { name, variant, scale }: { name: string; variant: Variant; scale: number } = JSON.parse(process.argv[2] ?? "");

function note(figure: string): void {
  process.send?.(figure);
}

function finish(verdict: string, code: number): void {
  process.send?.(verdict, undefined, undefined, () => process.exit(code));
}

process.on("disconnect", () => process.exit(1));
process.on("SIGTERM", () => process.exit(1));
process.on("uncaughtException", (error) => finish(error.message, 1));

const chosen = CASES.find((candidate) => candidate.name === name) as Case;
await chosen.run({ ...variant, note, scaled: (count) => Math.ceil(count * scale) });
finish("", 0);
