// Runs a user's command through the proxy, for `moqtap run` and `explore`. Not public API.

export { LINES_IN_REASON, quote } from "./exit-words.js";
export { type CommandPlan, runCommand } from "./run-command.js";
