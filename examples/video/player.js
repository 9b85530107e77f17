// Opens page.js in Chromium. The test and play.js share this.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { build, stop } from "esbuild";

const HTML = '<!doctype html><title>Player</title><body><script type="module" src="/page.js"></script>';

/** Chromium from CHROMIUM or PATH, else Playwright's own. It can reach 127.0.0.1 and look up no name. */
export const launchOptions = {
  executablePath:
    process.env.CHROMIUM ??
    (process.env.PATH ?? "")
      .split(delimiter)
      .flatMap((directory) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(directory, name)))
      .find(existsSync),
  args: [
    "--autoplay-policy=no-user-gesture-required",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
  ],
};

/** Without a GPU, a large window costs more CPU than the video. */
export const viewport = { width: 320, height: 180 };

let bundling;

/** The page's script. */
export function bundle() {
  const entryPoints = [join(import.meta.dirname, "page.js")];
  bundling ??= build({ entryPoints, bundle: true, format: "esm", write: false }).finally(stop);
  return bundling.then(({ outputFiles }) => outputFiles[0].contents);
}

/** Plays the broadcast at `url` in a Playwright page, and hands each of the page's reports to `report`. */
export async function openPlayer(page, { url, hash, report, pictures = false }) {
  const script = await bundle();
  const server = createServer((request, response) => {
    const [type, body] = request.url === "/page.js" ? ["text/javascript", script] : ["text/html", HTML];
    response.writeHead(200, { "content-type": type }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  page.once("close", () => server.close());
  page.on("pageerror", (error) => console.error(`page: ${error.stack}`));
  page.on("crash", () => report({ fail: "the page crashed" }));
  await page.exposeFunction("sendReports", (reports) => reports.forEach((each) => void report(each)));
  await page.goto(`http://127.0.0.1:${server.address().port}/?${new URLSearchParams({ url, hash, pictures })}`);
}
