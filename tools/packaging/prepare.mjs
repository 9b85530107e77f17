// The root's `prepare` and `prepack`: turns a bare clone into the single package that `npm install git+...` delivers.
import { rmSync } from "node:fs";
import { basename } from "node:path";

const { npm_lifecycle_event: script, npm_execpath: manager = "" } = process.env;

// pnpm runs `prepare` on every install in the checkout, where no bundle is wanted.
if (script !== "prepare" || !basename(manager).startsWith("pnpm")) {
  // What `npm install` lays out is not the workspace, so set-up must not take it for installed.
  if (process.env.npm_command === "install") {
    rmSync(new URL("../../node_modules/.installed-lockfile", import.meta.url), { force: true });
  }
  await import("../setup.mjs");
  const { bundle } = await import("./dist/bundle.js");
  await bundle();
}
