export const EXIT = { done: 0, failed: 1, usage: 2, inconclusive: 3 } as const;

let hasLostOutput = false;

/** Says that output which was asked for is missing. The exit code is then neither a pass's nor a failed test's. */
export function lostOutput(message: string): void {
  console.error(`moqtap: ${message}`);
  if (!hasLostOutput) {
    process.once("exit", () => {
      process.exitCode = EXIT.usage;
    });
  }
  hasLostOutput = true;
}

export function isOutputWhole(): boolean {
  return !hasLostOutput;
}
