import type { Reveal } from "@moqtap/engine";
import { hideSecretsInUrl } from "@moqtap/engine/internal";

const HIDDEN = "[redacted]";
/** These spell out bytes for the wire, any of which could be a token. */
const BYTES = new Set(["hex", "text"]);

function hide(value: unknown, inMessage: boolean): unknown {
  if (typeof value === "string") return inMessage ? HIDDEN : hideSecretsInUrl(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array || (inMessage && Array.isArray(value))) return HIDDEN;
  if (Array.isArray(value)) return value.map((item) => hide(item, false));
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      BYTES.has(key) ? HIDDEN : hide(inner, inMessage || key === "fields" || key === "edit"),
    ]),
  );
}

/** Rules as an event may show them. Only a draft knows which field is secret, so of a message only numbers stay. */
export function shownRules(rules: readonly unknown[], { tokens, path }: Reveal = {}): readonly unknown[] {
  return tokens && path !== false ? structuredClone(rules) : rules.map((rule) => hide(rule, false));
}
