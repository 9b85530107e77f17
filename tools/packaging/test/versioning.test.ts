import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { allPackages, drafts, root } from "../src/workspace.js";

const changeset = join(root, "node_modules", "@changesets", "cli", "bin.js");
const manifests = [root, ...allPackages.map(({ dir }) => dir)].map((dir) => relative(root, join(dir, "package.json")));

// Below 1.0 a minor release leaves the range of those who depend on it, and a patch does not.
it.each(["patch", "minor"])("a %s changeset for one draft changes that package alone", (bump) => {
  const scratch = mkdtempSync(join(tmpdir(), "moqtap-versioning-"));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  for (const file of [...manifests, "pnpm-workspace.yaml", ".changeset/config.json"]) {
    cpSync(join(root, file), join(scratch, file));
  }
  const read = (file) => JSON.parse(readFileSync(join(scratch, file), "utf8"));
  const before = new Map(manifests.map((file) => [file, read(file)]));
  const { name, version } = drafts[0].manifest;
  expect(allPackages.filter(({ manifest }) => manifest.devDependencies?.[name])).not.toEqual([]);

  writeFileSync(join(scratch, ".changeset", "one-draft.md"), `---\n"${name}": ${bump}\n---\n\nMend a table.\n`);
  execFileSync(process.execPath, [changeset, "version"], { cwd: scratch });

  const changed = manifests.filter((file) => JSON.stringify(read(file)) !== JSON.stringify(before.get(file))).map(read);
  expect(changed).toEqual([expect.objectContaining({ name, version: expect.not.stringMatching(`^${version}$`) })]);
});
