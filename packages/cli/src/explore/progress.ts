// A search as it goes: one line that is written over on a terminal, and a line for each run elsewhere.

import { clearLine, cursorTo } from "node:readline";
import type { Progress } from "@moqtap/explore";
import { toJson } from "@moqtap/proxy/internal";
import { colors, printable } from "../output/text.js";

type Run = Extract<Progress, { type: "Run" }>;

const DOING: Readonly<Record<Run["activity"], string>> = {
  clean: "learning",
  saved: "saved finding",
  singles: "trying",
  pairs: "trying pairs",
  random: "trying at random",
  shrinking: "shrinking",
  confirming: "confirming",
};

export function timeInWords(ms: number): string {
  return ms < 100_000 ? `${Math.ceil(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`;
}

function lineOf({ run, of, activity, faults, symptom, leftMs }: Run): string {
  const what = `${DOING[activity]}: ${faults.join(", ") || "no fault"}`;
  return printable(
    `[${run}${of === undefined ? "" : `/${of}`}, ${timeInWords(leftMs)} left] ${what}${symptom ? ` - ${symptom}` : ""}`,
  );
}

interface Manner {
  readonly json?: boolean;
  readonly quiet?: boolean;
  /** Leaves out the runs that would scroll by. */
  readonly brief?: boolean;
}

export function progressPrinter({ json, quiet, brief }: Manner): { show(progress: Progress): void; clear(): void } {
  const { stdout } = process;
  const isTerminal = stdout.isTTY && !json;
  const clear = (): void => {
    if (!isTerminal) return;
    clearLine(stdout, 0);
    cursorTo(stdout, 0);
  };
  function show(progress: Progress): void {
    if (quiet) return;
    clear();
    if (json) console.log(toJson(progress));
    else if (progress.type === "Learned") {
      const { traffic, faults, pairs } = progress;
      console.log(`With no fault, ${printable(traffic)}. That allows ${faults} faults and ${pairs} pairs.`);
    } else if (progress.type === "Finding") {
      console.log(`${colors.red("Found")} at run ${progress.foundAtRun}: ${printable(progress.scenario)}`);
    } else if (isTerminal) stdout.write(lineOf(progress).slice(0, stdout.columns - 1));
    else if (!brief) console.log(lineOf(progress));
  }
  return { show, clear };
}
