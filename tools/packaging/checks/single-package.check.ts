// The root's `moqtap` package, which holds every draft.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { rootTarball } from "../src/tarballs.js";
import { draftOf, drafts, packageNamed, publicSubpaths, root, rootManifest } from "../src/workspace.js";
import { type Application, applicationWith, NODE_TYPES } from "./application.js";
import { consumerSource } from "./consumer-source.js";
import { sessionThrough } from "./session.js";

const subpaths = publicSubpaths.map((subpath) => `moqtap/${subpath}`);

function installFromGit(app: Application): Promise<unknown> {
  // The clone that npm makes need not compile again what this checkout has compiled.
  app.env.TURBO_CACHE_DIR = join(root, ".turbo", "cache");
  app.env.CARGO_TARGET_DIR ??= join(root, "packages", "quic", "native", "target");
  const head = execFileSync("git", ["rev-parse", "HEAD"], { cwd: root, encoding: "utf8" }).trim();
  return app.run("npm", "install", `git+${pathToFileURL(root)}#${head}`, NODE_TYPES);
}

function itIsWhole(app: Application): void {
  it("knows its version", async () => {
    expect((await app.moqtap("--version")).stdout.trim()).toBe(rootManifest.version);
  });

  it("has the built-in scenarios and their schema", async () => {
    const [file] = readdirSync(join(packageNamed("@moqtap/scenario").dir, "builtin"));
    const name = basename(file, ".yaml");
    expect((await app.moqtap("scenarios")).stdout).toContain(name);
    await app.moqtap("check", `builtin:${name}`);
    const schema = await app.run("node", "--print", 'require("moqtap/scenario/scenario.schema.json").$schema');
    expect(schema.stdout).toContain("json-schema.org");
  });

  it("exports the library, with every draft registered", async () => {
    const compiled = await app.evaluate(`
      import { draftIsCompiled, startProxy } from "moqtap";
      const proxy = await startProxy({ upstream: "https://127.0.0.1:4443", listen: "127.0.0.1:0" });
      await proxy.close();
      console.log(JSON.stringify([...Array(100).keys(), "lite-03", "lite-04", "lite-05", "lite-06"].filter(draftIsCompiled)));
      for (const subpath of ${JSON.stringify(subpaths)}) await import(subpath);`);
    expect(compiled).toEqual(drafts.map(draftOf));
  });

  it("offers the packages' entry points, but not the internal ones", async () => {
    const loads = await app.evaluate(`
      const names = ["moqtap/scenario", "moqtap/quic/network", "moqtap/recording", "moqtap/proxy/internal", "moqtap/dashboard"];
      console.log(JSON.stringify(await Promise.all(names.map((name) => import(name).then(() => true, () => false)))));`);
    expect(loads).toEqual([true, true, true, false, false]);
  });

  it("simulates a run, and another from its recording", async () => {
    const runs = await app.evaluate(`
      import { simulate } from "moqtap";
      import { Publisher, Subscriber } from "moqtap/peers";
      async function upstream({ connection }) {
        const feed = await new Publisher(connection, { role: "server" }).track("live", "video").subscribed();
        for (const objectId of [0, 1, 2]) await feed.send({ groupId: 0, objectId, payload: "frame" });
      }
      async function client({ dial, report }) {
        const subscriber = new Subscriber(await dial(), { role: "client" });
        subscriber.subscribe("live", "video");
        await new Promise((resolve) => setTimeout(resolve, 20_000));
        report({ metric: "objects", value: subscriber.objects.length });
      }
      const scenario = { rules: [{ name: "lose", on: "object", match: { object: 1 }, do: "drop" }] };
      const first = await simulate({ scenario, upstream, client, draft: 16, record: "run.jsonl" });
      const second = await simulate({ upstream: "replay:run.jsonl", client, draft: 16 });
      console.log(JSON.stringify([first, second].map(({ outcome, metrics }) => [outcome, metrics.objects.last])));`);
    expect(runs).toEqual([
      ["pass", 2],
      ["pass", 3],
    ]);
  });

  it("serves the web page", async () => {
    const page = await app.evaluate(`
      import { startProxy } from "moqtap";
      const proxy = await startProxy({ upstream: "https://127.0.0.1:4443", listen: "127.0.0.1:0", ui: { port: 0 } });
      console.log(JSON.stringify(await (await fetch(proxy.uiUrl)).text()));
      await proxy.close();`);
    expect(page).toContain("<title>moqtap</title>");
  });

  it("gives a strict consumer the types of every entry point", async () => {
    await app.checkTypes(consumerSource("moqtap/", subpaths));
  });
}

function itHasQuic(app: Application): void {
  it("carries raw QUIC", async () => {
    expect((await sessionThrough(app, 16)).received).toEqual(["a0", "a2", "b0", "b2"]);
  });

  it("runs the demo with no word of a fallback", async () => {
    expect(await app.moqtap("demo")).toEqual({ stdout: expect.stringContaining("never received"), stderr: "" });
  });
}

describe("from git (the last commit), with no Rust", () => {
  const app = applicationWith(installFromGit);
  itIsWhole(app);

  it("runs the demo on the other transport, and says why", async () => {
    const { stdout, stderr } = await app.moqtap("demo");
    expect(stdout).toContain("never received");
    expect(stderr).toContain("The QUIC binding is not built");
  });
});

describe.runIf(process.env.MOQTAP_CHECK_CARGO)("from git, with Rust (skipped without MOQTAP_CHECK_CARGO=1)", () => {
  itHasQuic(applicationWith(installFromGit, { rust: true }));
});

describe("from its tarball, with pnpm and no Rust", () => {
  const app = applicationWith((app) => app.pnpm("add", `./${rootTarball}`, NODE_TYPES));
  itIsWhole(app);
  itHasQuic(app);

  it("loads the heavy libraries only when they are needed", async () => {
    app.write(
      "log-imports.js",
      `import { appendFileSync } from "node:fs";
      export function resolve(specifier, context, next) {
        appendFileSync("imports.log", specifier + "\\n");
        return next(specifier, context);
      }`,
    );
    await app.run("node", "--loader", "./log-imports.js", "node_modules/moqtap/dist/code/moqtap.js", "drafts");
    const imported = readFileSync(join(app.dir, "imports.log"), "utf8");
    expect(imported).toContain("commander");
    expect(imported).not.toMatch(/@fails-components|@peculiar/);
  });
});
