import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A directory that lasts as long as this run. */
export const scratch = mkdtempSync(join(tmpdir(), "moqtap-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
