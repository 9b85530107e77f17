import type { Case } from "../case.js";
import { COMMAND_CASES } from "./command.js";
import { LIMIT_CASES } from "./limits.js";
import { LIVENESS_CASES } from "./liveness.js";
import { LOAD_CASES } from "./load.js";
import { resetChurn } from "./reset-churn.js";

/** Every case, in the order in which they run. */
export const CASES: readonly Case[] = [...LIVENESS_CASES, ...LOAD_CASES, ...LIMIT_CASES, resetChurn, ...COMMAND_CASES];
