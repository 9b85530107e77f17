import { expect, it } from "vitest";
import { published, rootManifest, SCOPE } from "../src/workspace.js";

const pairsOf = (ranges = {}) => Object.entries(ranges).map(([name, range]) => `${name}@${range}`);

// The bundle holds the workspace's code only, so the root must bring what that code imports.
it("the root's dependencies are the packages' third-party ones", () => {
  const needed = published
    .flatMap(({ manifest }) => pairsOf({ ...manifest.dependencies, ...manifest.peerDependencies }))
    .filter((pair) => !pair.startsWith(SCOPE));
  expect(pairsOf(rootManifest.dependencies).sort()).toEqual([...new Set(needed)].sort());
});

it("the root names no workspace package, which npm would look for in a registry", () => {
  expect(JSON.stringify(rootManifest)).not.toMatch(/workspace:|"@moqtap\//);
});
