import type { RuleName } from "@moqtap/wire";
import type { Finding } from "./events.js";

/** The violations of one rule, at one level, by one side. The other fields are the first one's. */
export interface CountedViolation extends Omit<Finding, "type"> {
  readonly count: number;
}

/** How well the peers kept to their drafts. A rule that was not exercised has not been passed. */
export interface Conformance {
  /** The gravest first. */
  readonly violations: readonly CountedViolation[];
  readonly exercised: readonly RuleName[];
  readonly notJudged: readonly { readonly reason: string; readonly count: number }[];
  /** How many more violations were left out, as repeats within one session. */
  readonly repeats: number;
}
