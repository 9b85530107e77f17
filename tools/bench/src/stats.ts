/** A figure, with the least and the most that any round gave. */
export interface Spread {
  readonly value: number;
  readonly least: number;
  readonly most: number;
}

export function percentile(samples: readonly number[], percent: number): number {
  const sorted = [...samples].sort((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil((sorted.length * percent) / 100) - 1)] as number;
}

export function median(samples: readonly number[]): number {
  return percentile(samples, 50);
}

export function mean(samples: readonly number[]): number {
  return samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
}

/** The median of the rounds. */
export function spreadOf(rounds: readonly number[]): Spread {
  return { value: median(rounds), least: Math.min(...rounds), most: Math.max(...rounds) };
}

/** The ratio of two medians. Its spread is that of the rounds' own ratios. */
export function ratioOf(over: readonly number[], under: readonly number[]): Spread {
  const ratios = over.map((value, round) => value / (under[round] as number));
  return { ...spreadOf(ratios), value: median(over) / median(under) };
}

/** The ratio of two sums, so that rare costs such as a full collection count. */
export function ratioOfTotals(over: readonly number[], under: readonly number[]): Spread {
  return { ...ratioOf(over, under), value: mean(over) / mean(under) };
}

/** Three significant digits, and never an exponent. */
export function digits(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function show({ value, least, most }: Spread, unit: string): string {
  return `${digits(value)}${unit} (${digits(least)} to ${digits(most)})`;
}
