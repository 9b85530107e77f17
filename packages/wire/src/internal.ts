// For moqtap's own packages. Not public API.

export * from "./uri-secrets.js";
