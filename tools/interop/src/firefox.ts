// node firefox.js BINARY [--NAME=VALUE ...] ROLE: a headless Firefox as a peer like the others. Lines of input go to
// the page in peers/firefox, and what the page says is printed.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { SOURCES } from "./install.js";

const [binary = "", ...args] = process.argv.slice(2);
const query = [
  `role=${args.pop()}`,
  ...args.filter((flag) => flag.startsWith("--draft=")).map((flag) => flag.slice(2)),
];
const entryPoints = [join(SOURCES, "firefox", "page.js")];
const [script] = (await build({ entryPoints, bundle: true, write: false })).outputFiles;

const site = createServer(async (request, response) => {
  if (request.url === "/input") {
    response.writeHead(200, { "content-type": "text/event-stream" });
    createInterface(process.stdin)
      .on("line", (line) => response.write(`data: ${JSON.stringify(line)}\n\n`))
      .on("close", stop);
  } else if (request.url === "/output") {
    console.log(await text(request));
    response.writeHead(204).end();
  } else if (request.url === "/page.js") {
    response.writeHead(200, { "content-type": "text/javascript" }).end(script?.text);
  } else {
    response.writeHead(200, { "content-type": "text/html" }).end('<!doctype html><script src="page.js"></script>');
  }
});
await once(site.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}/?${query.join("&")}`;

const profile = mkdtempSync(join(tmpdir(), "moqtap-firefox-"));
copyFileSync(join(SOURCES, "firefox", "user.js"), join(profile, "user.js"));
const firefox = spawn(binary, ["--headless", "--no-remote", "--profile", profile, url], {
  // The binary may be a script that starts the browser, so the whole process group is ended.
  detached: true,
  stdio: ["ignore", 2, 2],
  env: {
    ...process.env,
    HOME: profile,
    MOZ_CRASHREPORTER_DISABLE: "1",
    // Without this, a release build ignores the preference that turns remote settings off.
    MOZ_REMOTE_SETTINGS_DEVTOOLS: "1",
  },
});

function stop(): void {
  if (firefox.pid !== undefined && firefox.exitCode === null) process.kill(-firefox.pid, "SIGKILL");
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
await once(firefox, "exit").catch((error: Error) => console.error(error.message));
rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
process.exit();
