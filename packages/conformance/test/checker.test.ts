import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { Checker, RULES } from "../src/index.js";
import { DRAFTS, play } from "./rig.js";

describe.each(DRAFTS)("on %s", (draft) => {
  it("an ordinary session breaks no rule, and exercises only some", async () => {
    const { violations, exercised, notJudged } = await play(draft, (s) => {
      s.subscribe().accept();
      s.subgroup([0, 1, 2]).relay.finish();
    });
    expect({ violations, notJudged }).toEqual({ violations: [], notJudged: [] });
    expect(exercised).toEqual(expect.arrayContaining(["request-id-reused", "object-outside-filter"]));
    expect(exercised).not.toContain("fetch-order");
  });

  it("a violation names its peer, its draft and its evidence", async () => {
    const { violations, events } = await play(draft, (s) => {
      s.subscribe().accept();
      s.subscribe({ requestId: 0n, trackAlias: 7n, name: "audio" });
    });
    const { seq, sessionId } = events.findLast(({ role }) => role === "subscribe");
    expect(violations[0]).toMatchObject({ by: "client", rule: "request-id-reused", level: "must", draft, sessionId });
    expect(violations[0].evidence).toEqual([seq]);
    expect(violations[0].text).toBe("The client sent SUBSCRIBE 0, and had used that ID before.");
  });
});

it("one rule is reported ten times against a peer, and the rest are counted", async () => {
  const { violations, repeats } = await play(16, (s) => {
    const subscription = s.subscribe();
    for (let count = 0; count < 14; count++) subscription.accept();
  });
  expect([violations.length, repeats]).toEqual([10, 3]);
});

it("every session rule has a breach and a near miss among the tests", () => {
  const cases = ["control", "data"].map((kind) =>
    readFileSync(new URL(`${kind}-rules.test.ts`, import.meta.url), "utf8"),
  );
  const tested = [...cases.join().matchAll(/^rule\(\s*"([a-z-]+)"/gm)].map(([, name]) => name);
  const sessionRules = Object.keys(RULES).filter((name) => !name.startsWith("relay-"));
  expect(new Set(tested)).toEqual(new Set(sessionRules));
});

it("a wait proves nothing on a network that is impaired from the start", async () => {
  const { events } = await play(16, (s) => s.control.relay.finish());
  const levelsOf = (options, first = []) => {
    const levels = [];
    const checker = new Checker({ onViolation: ({ level }) => levels.push(level), ...options });
    for (const event of [...first, ...events]) checker.observe(event);
    return levels;
  };
  const configured = (network) => [{ type: "Configured", seq: 0, time: 0, sessionId: 0, rules: [], network }];
  expect(levelsOf({}, configured(undefined))).toEqual(["must"]);
  expect(levelsOf({}, configured("lte"))).toEqual(["suspect"]);
  expect(levelsOf({ networkImpaired: true })).toEqual(["suspect"]);
});
