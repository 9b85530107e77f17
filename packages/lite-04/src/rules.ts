// The session rules that moq-lite 04 has, each with its section, and its level where that is not the usual one.
// No frozen text of this version was found, so these are the rules of 03 that it keeps.

import type { RuleSections } from "@moqtap/wire/tables";

export const rules: RuleSections = {
  "request-id-reused": "7.5 of lite-03",
  "alias-unexplained": "7.11 of lite-03",
  "object-outside-filter": ["7.5 of lite-03", "suspect"],
  "data-after-cancel": "4.2 of lite-03",
  "namespace-done-unknown": "5.1.1 of lite-03",
  "malformed-message": ["7.1 of lite-03", "should"],
  "malformed-object": "6.3.1 of lite-03",
  "fin-inside-object": ["7.12 of lite-03", "suspect"],
  "subscribe-reply-first": "5.1.2 of lite-03",
  "namespace-repeated": "5.1.1 of lite-03",
  "relay-object-changed": "7.12 of lite-03",
};
