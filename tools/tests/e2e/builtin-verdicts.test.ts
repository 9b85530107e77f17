// Each built-in scenario must pass a sound peer, fail one with its bug, and never pass a dead or absent one.

import { builtinNames } from "@moqtap/scenario";
import { builtinSuite } from "@moqtap/scenario/internal";
import { describe, expect, test } from "vitest";
import { CASES } from "./simulated/cases.js";
import { VIDEO } from "./simulated/media.js";
import { simulate } from "./simulated/world.js";

const DRAFTS = [14, 16, 18];
const PASS = { outcome: "pass", reasons: [], decided: true };
/** A relay whose cached groups come newest first, with one missing. */
const SHUFFLED_BACKLOG = { backlog: [0, 2, 3, 4, 5, 6] };

const nameOf = (key) => key.split(" ")[0];

test("every built-in has a sound peer, a peer with its bug, and a peer to kill", () => {
  const complete = Object.entries(CASES).filter(
    ([, each]) => each.sound && each.tests && Object.keys(each.bugs).length > 0,
  );
  expect([...new Set(complete.map(([key]) => nameOf(key)))].sort()).toEqual(builtinNames());
});

describe.each(Object.entries(CASES))(
  "%s",
  (key, { tests, sound, alsoSound = {}, bugs, drafts = [...DRAFTS, "lite-05"] }) => {
    describe.each(drafts)("on draft %s", (draft) => {
      const run = (changes = {}) => simulate(`builtin:${nameOf(key)}`, draft, { ...sound, ...changes });

      test(`a sound ${tests} passes`, async () => {
        expectVerdict(await run(), PASS);
      });

      for (const [what, changes] of Object.entries(alsoSound)) {
        test(`a ${tests} that ${what} passes`, async () => {
          expectVerdict(await run(changes), PASS);
        });
      }

      for (const [what, [changes, expectation]] of Object.entries(bugs)) {
        test(`a ${tests} that ${what} fails`, async () => {
          const verdict = await run(changes);
          expectVerdict(verdict, { outcome: "fail", decided: true });
          const failed = verdict.expectations.filter(({ outcome }) => outcome === "fail");
          expect(failed.map(({ name }) => name).join("\n"), verdict.reasons.join("\n")).toMatch(expectation);
        });
      }

      test(`a ${tests} that is killed at the fault does not pass`, async () => {
        expect((await run({ killed: tests })).outcome).not.toBe("pass");
      });

      test(`an absent ${tests} decides nothing`, async () => {
        expectVerdict(await run({ absent: tests }), { outcome: "inconclusive" });
      });
    });
  },
);

function expectVerdict({ outcome, reasons, decided }, wanted) {
  expect({ outcome, reasons, decided }, `${outcome}: ${reasons.join("; ")}`).toMatchObject(wanted);
}

describe.each(["player", "publisher", "relay"])("the %s suite", (suite) => {
  const members = builtinSuite(`builtin:${suite}`);
  const peers = { relay: SHUFFLED_BACKLOG, ...(suite !== "player" && { publisher: {} }) };

  describe.each([20, 1000, 2000])("with groups of %i ms", (groupMs) => {
    test.each(members)("$scenario passes sound peers", async ({ scenario, vars }) => {
      expectVerdict(await simulate(scenario, 16, { ...peers, vars, media: { groupMs } }), PASS);
    });
  });
});

test("the player suite fits in 100 s, with a player that takes 2 s to start and never recovers from a close", async () => {
  const players = [{ startsAfterMs: 2000, redials: 0, onGoaway: "unsubscribe", patienceMs: Infinity, reports: [] }];
  const [failed, times] = [[], []];
  for (const { scenario, vars } of builtinSuite("builtin:player")) {
    const { outcome, tookMs } = await simulate(scenario, 16, { vars, players, relay: SHUFFLED_BACKLOG });
    if (outcome !== "pass") failed.push([scenario, outcome]);
    times.push(tookMs);
  }
  expect(failed).toEqual([
    ["builtin:goaway", "fail"],
    ["builtin:clean-close", "fail"],
  ]);
  expect(times.reduce((a, b) => a + b)).toBeLessThan(100_000);
});

describe.each(DRAFTS)("on draft %i", (draft) => {
  test("newer-group-first swaps two live groups, whatever the backlog", async () => {
    const verdict = await simulate("builtin:newer-group-first", draft, { relay: SHUFFLED_BACKLOG });
    expectVerdict(verdict, PASS);
    const sent = verdict.events.filter(({ type, track }) => type === "StreamHeader" && track.name === VIDEO);
    expect(sent.slice(0, 9).map(({ groupId }) => Number(groupId))).toEqual([47, 45, 44, 43, 42, 41, 48, 49, 50]);
    expect(verdict.players[0].groups.slice(6, 9)).toEqual([48n, 50n, 49n]);
  });

  test("--set track picks a track that is not the largest", async () => {
    const verdict = await simulate("builtin:newer-group-first", draft, { vars: { track: "1.m4s" } });
    expectVerdict(verdict, PASS);
    expect(verdict.rules[0].units).toEqual([expect.stringContaining("1.m4s")]);
  });

  test("fin-before-header fails a relay that is killed at the fault", async () => {
    const setting = { vars: { from: "client" }, publisher: {}, killed: "relay" };
    expectVerdict(await simulate("builtin:fin-before-header", draft, setting), { outcome: "fail" });
  });

  test("last-viewer-leaves does not judge a relay whose publisher is elsewhere", async () => {
    const verdict = await simulate("builtin:last-viewer-leaves", draft);
    expectVerdict(verdict, { outcome: "inconclusive", decided: true });
  });

  test.each([0, 200, 2000])("dies-during-setup fails two viewers, %i ms apart, that never redial", async (ms) => {
    const players = [{ redials: 0 }, { redials: 0, startsAfterMs: ms }];
    expectVerdict(await simulate("builtin:dies-during-setup", draft, { players }), { outcome: "fail" });
  });

  test.each(["freezes", "ended freezes"])(
    "shared-congested-link at 20kbit fails a player that reports %s",
    async (kind) => {
      const setting = { vars: { rate: "20kbit" }, players: [{ reports: [kind], patienceMs: Infinity }] };
      // With the larger frames, the first is shown only after `settle`.
      for (const frameBytes of [3000, 5500]) {
        const verdict = await simulate("builtin:shared-congested-link", draft, { ...setting, media: { frameBytes } });
        expectVerdict(verdict, { outcome: "fail", reasons: expect.arrayContaining([expect.stringMatching(/freeze/)]) });
      }
    },
  );

  test(`reset-before-first-byte opens ${draft < 16 ? "no" : "a"} bidirectional stream`, async () => {
    const { rules } = await simulate("builtin:reset-before-first-byte", draft);
    expect(rules.map(({ fired }) => fired)).toEqual([1, draft < 16 ? 0 : 1]);
  });

  test("a scenario that does not apply is given up", async () => {
    const verdict = await simulate("builtin:lost-keyframe", draft, { vars: { track: "nothing", giveUp: "3s" } });
    expect(verdict).toMatchObject({ outcome: "inconclusive", decided: true, inapplicable: expect.any(String) });
    expect(verdict.tookMs).toBeLessThan(4000);
  });
});
