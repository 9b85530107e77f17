// For moqtap's own packages. Not public API.

export * from "./control/uri-secrets.js";
export { bidiRoleByPlace } from "./stream-roles.js";
