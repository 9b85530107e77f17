import { expect, it } from "vitest";
import { published, rootManifest, SCOPE } from "../src/workspace.js";

const pairsOf = (ranges = {}) => Object.entries(ranges).map(([name, range]) => `${name}@${range}`);

// The bundle holds the workspace's code only, so the root must bring what that code imports.
it.each(["dependencies", "peerDependencies"])("the root's %s are the packages' third-party ones", (field) => {
  const needed = published
    .flatMap(({ manifest }) => pairsOf(manifest[field]))
    .filter((pair) => !pair.startsWith(SCOPE));
  expect(pairsOf(rootManifest[field]).sort()).toEqual([...new Set(needed)].sort());
});

it("the root names no workspace package, which npm would look for in a registry", () => {
  expect(JSON.stringify(rootManifest)).not.toMatch(/workspace:|"@moqtap\//);
});
