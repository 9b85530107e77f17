import { Capabilities, type DraftId } from "@moqtap/capability";
import { ACTION_KINDS, codecFor, installedDrafts, SITES } from "@moqtap/capability/internal";
import type { DraftInfo } from "@moqtap/dashboard";
import { toJson } from "@moqtap/recording/internal";

function valueNames(draft: DraftId): DraftInfo["values"] {
  const versions = Object.fromEntries(
    installedDrafts().flatMap((each) => {
      const version = codecFor(each)?.traits.setupVersion;
      return version === undefined ? [] : [[String(version), `draft ${each}`]];
    }),
  );
  const types = [...(codecFor(draft)?.messages ?? [])].map(([name, type]) => {
    const fields = Object.entries(type.valueNames());
    return [name, Object.fromEntries(fields.map(([path, names]) => [path, names === "version" ? versions : names]))];
  });
  return Object.fromEntries(types);
}

/** What the page shows of a draft: its capability grid and the names of its codes and other values. */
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
    values: valueNames(draft),
  };
}
