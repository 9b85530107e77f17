import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cannotWrite } from "../new-file.js";

/** A directory for one run, which only its owner can enter. It goes when moqtap exits, if not before. */
export class PrivateDirectory {
  readonly path: string;

  constructor() {
    try {
      this.path = mkdtempSync(join(tmpdir(), "moqtap-run-"));
    } catch (cause) {
      throw cannotWrite(tmpdir(), cause);
    }
    process.on("exit", this.remove);
  }

  readonly remove = (): void => {
    process.off("exit", this.remove);
    try {
      rmSync(this.path, { recursive: true, force: true });
    } catch {
      // Windows refuses while a leftover process has a file open, which is no reason to lose the verdict.
    }
  };
}
