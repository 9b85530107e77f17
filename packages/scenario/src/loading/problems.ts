// What is wrong with a scenario, and where.

import type { z } from "zod";

export type Path = readonly PropertyKey[];

/** A fault at a place in a scenario's data. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
  /** The key is at fault, not its value. */
  readonly atKey?: boolean;
}

/** Says where a problem is, such as "late.yaml:7:5". */
export interface Locate {
  (problem: Problem): string;
  /** The part of a path that the reader wrote, where that is not all of it. */
  shorten?(path: Path): Path;
}

const MAX_SHOWN = 20;

/** A scenario that cannot be used. Each line of the message is one problem, with its place and its mend. */
export class ScenarioError extends Error {
  override readonly name = "ScenarioError";
}

/** A problem whose message takes a search to make. Of many problems, few are shown. */
export function lazyProblem(path: Path, describe: () => string): Problem {
  return {
    path,
    get message(): string {
      return describe();
    },
  };
}

/** One line: the place, the path and the message. */
export function describeProblem(problem: Problem, locate: Locate): string {
  const steps = locate.shorten?.(problem.path) ?? problem.path;
  const path = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`)).join("");
  return [locate(problem), path.replace(/^\./, ""), problem.message].filter(Boolean).join(": ");
}

/** Throws a ScenarioError if there are any problems. */
export function refuse(problems: readonly Problem[], locate: Locate): void {
  if (problems.length === 0) return;
  const lines = problems.slice(0, MAX_SHOWN).map((problem) => describeProblem(problem, locate));
  if (problems.length > MAX_SHOWN) lines.push(`and ${problems.length - MAX_SHOWN} more`);
  throw new ScenarioError(lines.join("\n"));
}

/** Reads `data` by `schema`, or throws a ScenarioError. */
export function read<T>(schema: z.ZodType<T, unknown>, data: unknown, locate: Locate, base: Path = []): T {
  const result = schema.safeParse(data, { reportInput: true });
  if (result.success) return result.data;
  refuse(
    result.error.issues.flatMap((issue) => problemsOf(issue, base)),
    locate,
  );
  throw result.error;
}

const KINDS: Readonly<Record<string, string>> = { object: "a map", record: "a map", array: "a list" };

/** What kinds of value were wanted, if the issue is only that the value is of another kind. */
function wantedKinds(issue: z.core.$ZodIssue): string[] | undefined {
  if (issue.code === "invalid_type") return [KINDS[issue.expected] ?? issue.expected];
  if (issue.code !== "invalid_union") return undefined;
  const kinds = issue.errors.map(kindsOfBranch);
  return kinds.every((each) => each !== undefined) ? [...new Set(kinds.flat())] : undefined;
}

function kindsOfBranch([first]: readonly z.core.$ZodIssue[]): string[] | undefined {
  return first?.path.length === 0 ? wantedKinds(first) : undefined;
}

function problemsOf(issue: z.core.$ZodIssue, base: Path): Problem[] {
  const path = [...base, ...issue.path];
  const wanted = wantedKinds(issue)?.join(", or ");
  if (wanted) {
    const fault = issue.input === undefined ? "is missing. It " : issue.input === null ? "is empty. It " : "";
    return [{ path, message: `${fault}must be ${wanted}.` }];
  }
  if (issue.code === "invalid_union") {
    // The alternatives differ in kind, so the one of the value's own kind is what the user meant.
    const meant = issue.errors.find((branch) => !kindsOfBranch(branch)) ?? [];
    return meant.flatMap((inner) => problemsOf(inner, path));
  }
  return [{ path, message: issue.message, atKey: issue.code === "custom" && issue.params?.atKey === true }];
}
