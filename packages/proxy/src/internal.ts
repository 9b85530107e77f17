// For the moqtap command alone. Not public API.

export { exposedAddress, parseListen, withoutSecrets } from "./addresses.js";
export { asOptionError } from "./check-options.js";
export { messageOf, OptionError } from "./errors.js";
export { toHex, toJson } from "./json.js";
export { cannotWrite, createFile } from "./recording/new-file.js";
export type { ScenarioControl } from "./scenario-control.js";
export { launchProxy } from "./start-proxy.js";
