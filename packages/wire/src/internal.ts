// For moqtap's own packages. Not public API.

export { quicVarint } from "./bytes/varint.js";
export { MESSAGE_ROLES, REQUEST_ROLES } from "./contract/roles.js";
export * from "./control/uri-secrets.js";
export { bidiRoleByPlace } from "./stream-roles.js";
