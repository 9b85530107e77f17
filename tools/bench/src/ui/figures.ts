export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? Number.NaN;
}

/** Prints a figure. One that misses its target fails the run. */
export function report(name: string, figure: string, meetsTarget = true): void {
  console.log(`${name.padEnd(46)} ${figure}${meetsTarget ? "" : "  MISSED"}`);
  if (!meetsTarget) process.exitCode = 1;
}
