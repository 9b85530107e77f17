import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { formatMessage } from "publint/utils";
import { expect, it } from "vitest";
import { rootTarball, tarballOf } from "../src/tarballs.js";
import { packageNamed, published } from "../src/workspace.js";
import { scratch } from "./application.js";

const filesOf = (tarball) => execFileSync("tar", ["-tzf", join(scratch, tarball)], { encoding: "utf8" }).split("\n");

it.each([rootTarball, ...published.map(tarballOf)])("%s passes publint, with a licence and a README", async (name) => {
  const tarball = new Uint8Array(readFileSync(join(scratch, name))).buffer;
  const { messages, pkg } = await publint({ pack: { tarball }, level: "warning" });
  expect(messages.map((message) => formatMessage(message, pkg))).toEqual([]);
  expect(JSON.stringify(pkg)).not.toContain("workspace:");
  expect(filesOf(name)).toEqual(expect.arrayContaining(["package/LICENSE", "package/README.md"]));
});

it.each([rootTarball, tarballOf(packageNamed("@moqtap/quic"))])("%s holds the binding and its licences", (name) => {
  const binding = filesOf(name).find((file) => file.endsWith(`/prebuilt/${process.platform}-${process.arch}.node`));
  expect(binding).toBeDefined();
  const licences = execFileSync("tar", ["-xzOf", join(scratch, name), `${binding}.notices.txt`], { encoding: "utf8" });
  expect(licences).toMatch(/^== quinn-proto-.*Copyright \(c\) 2018 The quinn Developers/ms);
});
