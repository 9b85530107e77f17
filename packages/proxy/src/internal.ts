// For the moqtap command alone. Not public API.

export { eventLine, headerLine, toHex, toJson } from "@moqtap/recording/internal";
export { LINES_IN_REASON, quote } from "./command/exit-words.js";
export type { ClientReports } from "./faults/client-reports.js";
export { cannotWrite, createFile } from "./new-file.js";
export { exposedAddress, isReplay, parseListen, parseReplaySource, withoutSecrets } from "./options/addresses.js";
export { asOptionError } from "./options/check-options.js";
export { messageOf, OptionError } from "./options/errors.js";
export { secretHider } from "./options/secrets.js";
export { serveRecording } from "./replay/serve.js";
export { launchProxy } from "./start-proxy.js";
