// Our own publisher and subscriber keep the rules. So whatever the proxy does to them, neither may get a "must".

import fc from "fast-check";
import { expect, it } from "vitest";
import { violationsIn } from "../src/index.js";
import { eventsOf, FAULTS, LEGAL, sessionWith } from "./faulted-session.js";
import { DRAFTS, said } from "./rig.js";

const RUNS = Number(process.env.MOQTAP_FUZZ_RUNS ?? 120);

it.each(DRAFTS)("with no fault, they break no rule at all on %s", async (draft) => {
  for (const publishing of ["client", "relay"]) {
    const events = await eventsOf({ draft, publishing, latencyMs: 5, delivery: "stream-per-group", faults: [] });
    expect(events.filter(({ type }) => type === "Object").length).toBeGreaterThan(14);
    expect(said(violationsIn(events))).toBe("");
  }
});

it.each([
  ["legal", LEGAL],
  ["legal or illegal", FAULTS],
])("no must is raised under any %s faults", { timeout: 600_000 }, async (_, table) => {
  let faulted = 0;
  const property = fc.asyncProperty(sessionWith(table), async (session) => {
    const events = await eventsOf(session);
    expect(events.filter(({ type }) => type === "HookFailed")).toEqual([]);
    faulted += Number(events.some(({ type }) => type === "ActionApplied"));
    expect(said(violationsIn(events).filter(({ level }) => level === "must"))).toBe("");
  });
  await fc.assert(property, { numRuns: RUNS, includeErrorInReport: true });
  expect(faulted).toBeGreaterThan(RUNS * 0.7);
});
