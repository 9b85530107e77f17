// Runs a user's command through the proxy, for `moqtap run` and `explore`. Not public API.

export { type CommandPlan, runCommand } from "./run-command.js";
