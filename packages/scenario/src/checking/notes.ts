// What works as written, and may not be the test that its author meant.

import type { DraftId } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { Scenario } from "../loading/load.js";
import { describeProblem } from "../loading/problems.js";
import type { ActionSpec } from "../syntax/actions.js";
import type { Finding } from "./check.js";

const UNSEEN_DROP =
  "drops objects that carry no IDs, so the receiver sees no gap and takes the next for the lost one. " +
  "No network does that. The realistic loss is a reset.";

function drops(action: ActionSpec | undefined): boolean {
  return action !== undefined && (Boolean(action.drop) || drops(action.delay?.then ?? action.hold?.then));
}

export function notesOn({ spec, locate }: Scenario, checked: readonly DraftId[]): Finding[] {
  const drafts = checked.filter((draft) => codecFor(draft)?.traits.objectIds === "by-position");
  return spec.rules.flatMap((rule, index): Finding[] => {
    if (drafts.length === 0 || rule.on !== "object" || !drops(rule.do)) return [];
    const message = `on ${drafts.join(", ")}, rule "${rule.name}" ${UNSEEN_DROP}`;
    return [{ severity: "note", drafts, message: describeProblem({ path: ["rules", index], message }, locate) }];
  });
}
