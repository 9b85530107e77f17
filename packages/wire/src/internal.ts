// For moqtap's own packages. Not public API.

export { bidiRoleByPlace } from "./stream-roles.js";
export * from "./uri-secrets.js";
