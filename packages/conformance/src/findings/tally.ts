import type { CountedViolation, Finding } from "@moqtap/engine";
import type { RuleLevel } from "@moqtap/wire";

const GRAVITY: Readonly<Record<RuleLevel, number>> = { must: 0, should: 1, suspect: 2 };

/** Counts violations of one kind as one, so that it does not grow with the traffic. */
export class Tally {
  readonly #kinds = new Map<string, CountedViolation>();

  add({ by, rule, level, draft, section, text, evidence, sessionId }: Finding): void {
    const kind = `${by} ${rule} ${level} ${draft}`;
    const first = this.#kinds.get(kind) ?? { by, rule, level, draft, section, text, evidence, sessionId, count: 0 };
    this.#kinds.set(kind, { ...first, count: first.count + 1 });
  }

  /** The gravest first. */
  list(): CountedViolation[] {
    return [...this.#kinds.values()].sort((a, b) => GRAVITY[a.level] - GRAVITY[b.level]);
  }
}
