// Runs cases on a rig, and sums them up by cell of the table.

import type { ActionKind, DraftId, Refusal, Site, StreamShape, Support } from "@moqtap/capability";
import { type Case, casesOf, cellKeyOf, nameOf, streamFacts, streamOf, unitFacts } from "./cases.js";
import { judgeTable, judgeTrial, verdictOf } from "./judge.js";
import { endsSession, outcomeOf } from "./outcome.js";
import type { Rig } from "./rig.js";
import type { Build } from "./rules.js";
import { sample } from "./sample.js";
import { Stage, stageKeyOf } from "./stage.js";
import { Trial } from "./trial.js";

/** What became of the hook's answer. */
export type Result = "applied" | "refused" | "failed" | "hook failed" | "no event" | "hook not called";

/** One cell of the table, and the cases that tried it. */
export interface Cell {
  readonly draft: DraftId;
  readonly installed: boolean;
  readonly site: Site;
  readonly stream: StreamShape | undefined;
  readonly lateOpen: true | undefined;
  readonly action: ActionKind;
  readonly support: Support;
  readonly results: Partial<Record<Result, number>>;
  /** The refusals that ActionRefused events gave. */
  readonly refusals: Refusal["kind"][];
  /** The refusals that the table gave, for the units that were sent. */
  readonly tableRefusals: Refusal["kind"][];
  readonly mismatches: { readonly case: string; readonly problems: readonly string[] }[];
}

export interface Sweep {
  readonly cells: readonly Cell[];
  /** Cases that were not run, because the sweep gave up. */
  readonly notRun: number;
}

/** On sockets a mismatch may cost a timeout, so a sweep that is plainly red stops early. */
const MOST_MISMATCHES_ON_SOCKETS = 20;
/** Request streams stay half open, so a stage is not kept for ever. */
const MOST_EVENTS_PER_STAGE = 2000;

export async function sweep(rig: Rig, builds: readonly Build[]): Promise<Sweep> {
  const cases = builds.flatMap((build, turn) => {
    const all = casesOf(build, rig.legs);
    return rig.exhaustive ? all : sample(all, turn);
  });
  const cells = new Map<string, Cell>();
  const cellOf = (testCase: Case): Cell => {
    const key = cellKeyOf(testCase);
    const cell = cells.get(key) ?? emptyCell(testCase);
    cells.set(key, cell);
    return cell;
  };
  // A lane takes all the cases that can share a stage, since a handshake costs more than a case.
  const batches = new Map<string, Case[]>();
  for (const testCase of cases) {
    cellOf(testCase);
    const key = stageKeyOf(testCase);
    if (!batches.get(key)?.push(testCase)) batches.set(key, [testCase]);
  }

  const queue = batches.values();
  let notRun = cases.length;
  let mismatches = 0;
  const work = async (): Promise<void> => {
    const lane = await rig.openLane();
    for (const batch of queue) {
      let stage: Stage | undefined;
      for (const testCase of batch) {
        if (!rig.exact && mismatches >= MOST_MISMATCHES_ON_SOCKETS) break;
        if (!stage || Trial.needsNewStage(testCase)) {
          stage?.close();
          stage = new Stage(lane, testCase);
        }
        const trial = new Trial(stage, testCase, outcomeOf(testCase));
        const problems = [...judgeTable(testCase), ...(await problemsOf(trial, rig.exact))];
        record(cellOf(testCase), trial, problems);
        notRun--;
        if (problems.length > 0) mismatches++;
        const isWorn = stage.events.length > MOST_EVENTS_PER_STAGE;
        if (problems.length > 0 || isWorn || endsSession(testCase, trial.outcome)) {
          stage.close();
          stage = undefined;
        }
      }
      stage?.close();
    }
    await lane.close();
  };
  await Promise.all(Array.from({ length: rig.lanes }, work));
  return { cells: [...cells.values()], notRun };
}

async function problemsOf(trial: Trial, exact: boolean): Promise<string[]> {
  try {
    await trial.play();
  } catch (error) {
    return [error instanceof Error ? error.message : String(error)];
  }
  return [...judgeTrial(trial, exact)];
}

function emptyCell(testCase: Case): Cell {
  const { traffic, installed, site, lateOpen, kind: action } = testCase;
  const support = verdictOf(testCase, streamFacts(testCase));
  const place = { draft: traffic.draft, installed, site, stream: streamOf(testCase), lateOpen, action };
  return { ...place, support, results: {}, refusals: [], tableRefusals: [], mismatches: [] };
}

function record(cell: Cell, trial: Trial, problems: readonly string[]): void {
  const { testCase, reports } = trial;
  const result = resultOf(trial);
  cell.results[result] = (cell.results[result] ?? 0) + 1;
  const note = (list: Refusal["kind"][], { kind }: Refusal): void => {
    if (!list.includes(kind)) list.push(kind);
  };
  for (const report of reports) if (report.type === "ActionRefused") note(cell.refusals, report.refusal);
  const verdict = verdictOf(testCase, unitFacts(testCase));
  if ("refusal" in verdict) note(cell.tableRefusals, verdict.refusal);
  if (problems.length > 0) cell.mismatches.push({ case: nameOf(testCase), problems });
}

function resultOf({ reports, shown }: Trial): Result {
  switch (reports.at(-1)?.type) {
    case "ActionApplied":
      return "applied";
    case "ActionRefused":
      return "refused";
    case "ActionFailed":
      return "failed";
    case "HookFailed":
      return "hook failed";
    default:
      return shown ? "no event" : "hook not called";
  }
}
