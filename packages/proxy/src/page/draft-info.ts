import { Capabilities, type DraftId } from "@moqtap/capability";
import { ACTION_KINDS, codecFor, SITES } from "@moqtap/capability/internal";
import type { DraftInfo } from "@moqtap/dashboard";
import { toJson } from "@moqtap/recording/internal";

/** What the page shows of a draft: its capability grid and the names of its codes. */
export function draftInfo(draft: DraftId): DraftInfo {
  const table = Capabilities.forDraft(draft);
  const codec = codecFor(draft);
  const names = (space: keyof DraftInfo["codes"]): Record<string, string> =>
    Object.fromEntries(codec?.codes[space] ?? []);
  const cells = SITES.flatMap((site) =>
    ACTION_KINDS.map((action) => ({ site, action, support: table.supports(site, action) })),
  );
  return {
    draft,
    installed: codec !== undefined,
    capabilities: JSON.parse(toJson(cells)),
    codes: { termination: names("termination"), reset: names("reset"), status: names("status") },
  };
}
