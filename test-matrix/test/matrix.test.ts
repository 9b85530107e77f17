import { readFile } from "node:fs/promises";
import { loadInstalledDrafts } from "@moqtap/capability";
import { describe, expect, test } from "vitest";
import { audit } from "../src/audit.js";
import { casesOf, cellKeyOf } from "../src/cases.js";
import { memoryRig } from "../src/rig.js";
import { failuresOf, run, trafficFor } from "../src/run.js";
import { sample } from "../src/sample.js";
import { CAPABILITIES_PAGE, withCurrentTable } from "../src/table-page.js";

const drafts = await loadInstalledDrafts({ from: import.meta.url });
const numbered = drafts.filter(Number.isInteger);
const sampled = { ...memoryRig, exhaustive: false };

// `npm run matrix` sweeps every draft and transport. These differ most.
test.each([drafts[0], numbered.at(-1), drafts.at(-1)])("the table holds on draft %s in memory", async (draft) => {
  const result = await run(memoryRig, [trafficFor(draft)]);
  expect(failuresOf(result)).toEqual([]);
  expect(result.cells.length).toBeGreaterThan(200);
});

test("docs/reference/capabilities.md is current; `npm run matrix -- --update-docs` makes it so", async () => {
  const page = await readFile(CAPABILITIES_PAGE, "utf8");
  expect(page).toBe(withCurrentTable(page));
});

// The sweep and the table read the same traits, so a wrong trait would fool both.
test.each(numbered)("draft %i has the traits that its verdicts rest on", (draft) => {
  expect(trafficFor(draft)).toMatchObject({
    resetCodesDefined: draft >= 11,
    implicitSubgroupId: draft >= 11,
    datagramPayloadDelimited: draft !== 14,
    reservedSubgroupIdMode: draft >= 15,
    requestStreams: draft >= 16 ? expect.not.stringMatching("none") : "none",
  });
});

test.each([3, 4, 5, 6])("lite-0%i has the traits that its verdicts rest on", (version) => {
  expect(trafficFor(`lite-0${version}`)).toMatchObject({
    objectIds: "by-position",
    fetchAnsweredOn: "request-stream",
    hasDatagrams: version >= 5,
    controlStreams: version >= 5 ? "setup-only" : "none",
  });
});

test("the sample for sockets leaves out no cell", () => {
  const cases = casesOf({ traffic: trafficFor(numbered.at(-1)), installed: true }, memoryRig.legs);
  expect(new Set(sample(cases, 0).map(cellKeyOf))).toEqual(new Set(cases.map(cellKeyOf)));
});

describe("the sweep goes red", () => {
  const traffic = trafficFor(14);
  const [ordinary] = traffic.shapes;

  test("when the bytes after a drop are not the expected ones", async () => {
    const shapes = [{ ...ordinary, afterDrop: ordinary.after }];
    const failures = failuresOf(await run(sampled, [{ ...traffic, shapes }]));
    expect(failures).toContainEqual(expect.stringMatching(/DropElide at Object: subgroup.*bytes: expected/));
  });

  test("when the table and the rules differ in one cell", async () => {
    const failures = failuresOf(await run(sampled, [{ ...traffic, shapes: [ordinary], implicitSubgroupId: false }]));
    expect(failures).toContainEqual(expect.stringMatching(/DropElide at Object.*the table: expected/));
  });

  test("when a refusal is never observed, or a table-only one is", async () => {
    const { cells } = await run(sampled, [traffic]);
    const swap = (kind) => (kind === "LengthChanged" ? "StreamNotFramed" : kind);
    const doctored = cells.map((cell) => ({ ...cell, refusals: cell.refusals.map(swap) }));
    expect(audit({ cells: doctored, notRun: 0 }, [{ traffic, installed: true }]).problems.toSorted()).toEqual([
      "LengthChanged is declared as classify, and was never observed",
      "StreamNotFramed is declared as table-only, and was observed",
    ]);
  });
});
