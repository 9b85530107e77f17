import { codecFor } from "@moqtap/capability/internal";
import { describe, expect, it } from "vitest";
import { rulesOf } from "../src/index.js";
import { DRAFTS, play, said } from "./rig.js";

/** "14:9.1 lite-06:7.9" as a map from draft to section. */
const sectionsIn = (text) => new Map(text.split(" ").map((each) => each.split(":")));

/**
 * Plays `script` twice on each draft. With `bad`, `by` must be named for that rule and no other.
 * Without, it is the nearest legal thing, which must exercise the rule and be left alone.
 *
 * `sections` are from the texts. It plays on those drafts and the earliest with the rule or, when fuzzing, on all.
 * `only` keeps to the listed drafts, where the script cannot be played on the others.
 */
export function rule(name, by, sections, script, { only, level, variant, options = () => ({}) } = {}) {
  const expected = sectionsIn(sections);
  const statedIn = (draft) => rulesOf(codecFor(draft)).find(({ rule }) => rule === name);
  const others = only ? [] : DRAFTS.filter(statedIn);
  const played = process.env.MOQTAP_FUZZ_RUNS ? others : others.slice(0, 1);
  const drafts = DRAFTS.filter((draft) => expected.has(String(draft)) || played.includes(draft));
  describe(variant ? `${name}, ${variant}` : name, () => {
    it.each(drafts)(`names the ${by} on %s`, async (draft) => {
      const { violations } = await play(draft, (s) => script(s, true), options(true, codecFor(draft)));
      const stated = statedIn(draft);
      const section = expected.get(String(draft)) ?? stated.section;
      expect(violations, said(violations)).toMatchObject([{ rule: name, by, section, level: level ?? stated.level }]);
    });

    it.each(drafts)("leaves a near miss alone on %s", async (draft) => {
      const result = await play(draft, (s) => script(s, false), options(false, codecFor(draft)));
      expect(result.violations, said(result.violations)).toEqual([]);
      expect(result.exercised).toContain(name);
    });
  });
}
