import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { packageNamed } from "./workspace.js";

/** Throws unless @moqtap/quic has a binding to pack. */
export function requireBinding(): void {
  const prebuilt = join(packageNamed("@moqtap/quic").dir, "prebuilt");
  if (existsSync(prebuilt) && readdirSync(prebuilt).some((name) => name.endsWith(".node"))) return;
  throw new Error("@moqtap/quic has no binding to pack. Install Rust (https://rustup.rs) and run `npm run build`.");
}
