import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { packageNamed } from "./workspace.js";

/** The QUIC bindings that have been built, one file per platform. */
export function builtBindings(): string[] {
  const prebuilt = join(packageNamed("@moqtap/quic").dir, "prebuilt");
  const names = existsSync(prebuilt) ? readdirSync(prebuilt) : [];
  return names.filter((name) => name.endsWith(".node")).map((name) => join(prebuilt, name));
}
