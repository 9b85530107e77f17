// For the moqtap command alone. Not public API.

export { messageOf, OptionError } from "./errors.js";
export { toHex, toJson } from "./json.js";
