// Checks that a sweep as a whole showed what it must: both sides of each condition, and every refusal.

import { Capabilities, type Refusal } from "@moqtap/capability";
import { REFUSAL_SOURCES } from "@moqtap/capability/internal";
import type { Build } from "./rules.js";
import type { Cell, Sweep } from "./sweep.js";

export interface Audit {
  readonly problems: readonly string[];
  /** What could not be shown, and why. */
  readonly notes: readonly string[];
}

/** No codec will ever have this number. */
const NEVER_INSTALLED = 0;

export function audit({ cells, notRun }: Sweep, builds: readonly Build[]): Audit {
  if (notRun > 0) return { problems: [`gave up, with ${notRun} cases not run`], notes: [] };
  const audits = [auditConditions(cells, builds), auditRefusals(cells, builds)];
  return { problems: audits.flatMap(({ problems }) => problems), notes: audits.flatMap(({ notes }) => notes) };
}

function auditConditions(cells: readonly Cell[], builds: readonly Build[]): Audit {
  const problems: string[] = [];
  const notes = new Set<string>();
  for (const { draft, installed, site, action, support, results } of cells) {
    if (support.kind !== "Conditional") continue;
    const delimits = builds.some(({ traffic }) => traffic.draft === draft && traffic.datagramPayloadDelimited);
    const cannotHold = support.precondition === "DatagramPayloadDelimited" && !(installed && delimits);
    const cell = `${action} at ${site} on ${installed ? `draft ${draft}` : "a draft that is not installed"}`;
    if (cannotHold) notes.add(`${cell} ran on one side only: ${support.precondition} cannot hold there`);
    else if (!results.applied) problems.push(`${cell} was never carried out`);
    if (!results.refused && !results.failed) problems.push(`${cell} never ran without ${support.precondition}`);
  }
  return { problems, notes: [...notes] };
}

function auditRefusals(cells: readonly Cell[], builds: readonly Build[]): Audit {
  const problems: string[] = [];
  const notes: string[] = [];
  const emitted = new Set(cells.flatMap(({ refusals }) => refusals));
  const tabled = new Set(cells.flatMap(({ tableRefusals }) => tableRefusals));
  for (const site of ["Control", "Object"] as const) {
    const support = Capabilities.forDraft(NEVER_INSTALLED).supports(site, "Pass");
    if (support.kind === "Unreachable") tabled.add(support.refusal.kind);
  }
  const drafts = builds.filter(({ installed }) => installed).map(({ traffic }) => traffic);
  const arises: Partial<Record<Refusal["kind"], boolean>> = {
    WouldRedefineSubgroupId: drafts.some((traffic) => traffic.implicitSubgroupId),
    ReservedHeaderMode: drafts.some((traffic) => traffic.reservedSubgroupIdMode),
    WouldDestroyStatusObject: drafts.some((traffic) => traffic.objectIds === "sent"),
    ControlStreamResetIllegal: drafts.some((traffic) => traffic.controlStreams !== "none"),
    PayloadNotDelimited: drafts.some((traffic) => traffic.hasDatagrams),
    HeaderNotDecoded:
      drafts.some((traffic) => traffic.hasDatagrams) ||
      builds.some(({ installed, unreachableOnly }) => !installed && !unreachableOnly),
    NotInProtocol: drafts.some((traffic) => traffic.fetchAnsweredOn === "request-stream"),
  };
  // No stream reaches these cells, so no case does.
  for (const { draft } of drafts) {
    const support = Capabilities.forDraft(draft).supportsOn("StreamHeader", "Open", "fetch");
    if (support.kind === "No") tabled.add(support.refusal.kind);
  }

  for (const kind of new Set([...emitted, ...tabled, ...(Object.keys(REFUSAL_SOURCES) as Refusal["kind"][])])) {
    const source = REFUSAL_SOURCES[kind];
    if (arises[kind] === false && !emitted.has(kind)) {
      notes.push(`${kind} cannot arise on the installed drafts that were swept`);
      continue;
    }
    if (!source) problems.push(`${kind} is not declared`);
    if (emitted.has(kind) === (source === "table-only")) {
      problems.push(`${kind} is declared as ${source}, and was ${emitted.has(kind) ? "" : "never "}observed`);
    }
    if (tabled.has(kind) === (source === "executor")) {
      problems.push(`${kind} is declared as ${source}, and the table ${tabled.has(kind) ? "gave" : "never gave"} it`);
    }
  }
  return { problems, notes };
}
