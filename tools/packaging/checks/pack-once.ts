import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packAll } from "../src/tarballs.js";

export default function packOnce({ provide }) {
  const scratch = mkdtempSync(join(tmpdir(), "moqtap-packages-"));
  packAll(scratch);
  provide("scratch", scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
