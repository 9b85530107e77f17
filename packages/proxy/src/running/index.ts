// What `moqtap run` and `simulate` share, so that they come to the same verdicts. Not public API.

export { isSuite, membersOf } from "./members.js";
export { cutShort, INTERRUPTED, type Result, type RunReport, resultOf } from "./result.js";
export { type MemberPlan, runSuite, type SuiteEntry, type SuitePlan, type SuiteReport } from "./suite.js";
export { type Exit, type Limits, limitsOf, type Supervised, supervise, type Time } from "./supervise.js";
