// The packages' own tarballs, installed as docs/installing.md says.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { FOLDER, tarballOf } from "../src/tarballs.js";
import { draftOf, drafts, entryPointsOf, packageNamed, published } from "../src/workspace.js";
import { Application, applicationWith, NODE_TYPES } from "./application.js";
import { consumerSource } from "./consumer-source.js";
import { GROUPS, sessionThrough } from "./session.js";

const draft07 = packageNamed("@moqtap/draft-07");
const core = published.filter((each) => !drafts.includes(each));
const pathsOf = (packages) => packages.map((each) => `./${tarballOf(each)}`);

const managers = {
  npm: (app, packages, ...others) => app.run("npm", "install", ...pathsOf(packages), ...others),
  pnpm: (app, packages, ...others) => {
    app.write("pnpm-workspace.yaml", readFileSync(join(app.dir, FOLDER, "overrides.yaml"), "utf8"));
    return app.pnpm("add", ...pathsOf(packages), ...others);
  },
};

describe.each(Object.keys(managers))("with %s, only draft 07 and no Rust", (manager) => {
  const app = applicationWith((app) => managers[manager](app, [...core, draft07], NODE_TYPES));

  it("has no cargo to fall back on", async () => {
    await expect(app.run("cargo", "--version")).rejects.toThrow("ENOENT");
  });

  it("knows draft 7 alone, and makes it the default", async () => {
    const seen = await app.evaluate(`
      import { defaultDraft, draftIsCompiled, loadInstalledDrafts } from "@moqtap/capability";
      await loadInstalledDrafts();
      console.log(JSON.stringify({ compiled: [...Array(100).keys()].filter(draftIsCompiled), usual: defaultDraft() }));`);
    expect(seen).toEqual({ compiled: [7], usual: 7 });
  });

  it("decodes and impairs a draft-07 session", async () => {
    const { received, eventsOf } = await sessionThrough(app, 7);
    expect(received).toEqual(["a0", "a2", "b0", "b2"]);
    expect(eventsOf("DraftDetected").at(-1)).toMatchObject({ draft: 7, installed: true });
    expect(eventsOf("ControlMessage").map(({ message }) => message.type)).toContain("SUBSCRIBE_OK");
    expect([...eventsOf("Impairment"), ...eventsOf("ParseError")]).toEqual([]);
  });

  it("forwards a draft-16 session unparsed, and says so once per direction and per stream", async () => {
    const { received, eventsOf } = await sessionThrough(app, 16);
    expect(received).toEqual(GROUPS.flat());
    expect(eventsOf("DraftDetected").at(-1)).toMatchObject({ draft: 16, installed: false });
    expect(["ControlMessage", "Object", "ParseError"].flatMap(eventsOf)).toEqual([]);
    const reports = eventsOf("Impairment").map(({ from, impairment: { kind, reason } }) => [kind, from, reason]);
    expect(reports.sort()).toEqual([
      ["ControlFrameNotDecodable", "client", undefined],
      ["ControlFrameNotDecodable", "relay", undefined],
      ...GROUPS.map(() => ["FramerBypass", "relay", "DraftNotInstalled"]),
    ]);
  });

  it.each(["quic", "webtransport"])("runs the demo on the %s transport", async (transport) => {
    expect((await app.moqtap("demo", "--transport", transport)).stdout).toContain("draft 7,");
  });

  it("gives a strict consumer the types of every entry point", async () => {
    const specifiers = core.flatMap(entryPointsOf).map(({ specifier }) => specifier);
    await app.checkTypes(consumerSource("@moqtap/", specifiers));
  });
});

describe.each(drafts.map((each) => [each.manifest.name, each]))("%s alone", (name, draft) => {
  const libraries = [packageNamed("@moqtap/wire"), packageNamed("@moqtap/capability")];
  // pnpm is given the draft only, and finds the libraries through the overrides. Once is enough to show that.
  const app = applicationWith((app) =>
    draft === draft07 ? managers.pnpm(app, [draft]) : managers.npm(app, [draft, ...libraries]),
  );

  it("encodes and decodes, and has types that need nothing from Node", async () => {
    const seen = await app.evaluate(`
      import { codec } from "${name}";
      const writer = codec.createStreamWriter({ streamKind: "subgroup", trackAlias: 1n, groupId: 5n, priority: 1 });
      const framer = codec.createStreamFramer();
      framer.push(writer.header);
      framer.push(writer.encode({ objectId: 0n, payload: new Uint8Array(3) }));
      framer.next();
      console.log(JSON.stringify([codec.draft, Number(framer.next().object.groupId)]));`);
    expect(seen).toEqual([draftOf(draft), 5]);
    await app.checkTypes(`export { codec, type Message } from "${name}";`, []);
  });
});

it("a package that is left out is asked of the stand-in registry, not of the public one", async () => {
  const app = new Application();
  await app.create();
  onTestFinished(() => app.close());
  await expect(app.pnpm("add", ...pathsOf([draft07, packageNamed("@moqtap/capability")]))).rejects.toThrow("404");
  expect(app.scopeRequests.join()).toContain("/@moqtap/");
});
