// How a result speaks of the command.

import type { Exit } from "../running/supervise.js";

export const LINES_IN_REASON = 5;

export function describeExit({ code, signal }: Exit, who = "the command"): string {
  return signal ? `${who} was killed by ${signal}` : `${who} exited with ${code}`;
}

/** As Node and Java print one. The line that says what went wrong comes before them. */
const STACK_FRAME = /^\s+at \S/;

/** How a reason quotes the command. */
export function quote(output: readonly string[]): string {
  const lines = output
    .filter((line) => !STACK_FRAME.test(line))
    .slice(-LINES_IN_REASON)
    .map((line) => line.trim());
  return lines.length === 0 ? "" : `; its last output: ${lines.join(" | ")}`;
}

export function describeOddEnding(exit: Exit): string {
  const advice = 'If that is a failure, report {"fail":"why"}; if not, exit with 0 on SIGTERM';
  return `${describeExit(exit)} while it was being stopped. ${advice}`;
}
