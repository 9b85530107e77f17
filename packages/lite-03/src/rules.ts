// The session rules that moq-lite 03 has, each with its section, and its level where that is not the usual one.

import type { RuleSections } from "@moqtap/wire/tables";

export const rules: RuleSections = {
  "request-id-reused": "7.5",
  "alias-unexplained": "7.11",
  "object-outside-filter": ["7.5", "suspect"],
  "data-after-cancel": "4.2",
  "namespace-done-unknown": "5.1.1",
  "malformed-message": ["7.1", "should"],
  "malformed-object": "6.3.1",
  "fin-inside-object": ["7.12", "suspect"],
  "subscribe-reply-first": "5.1.2",
  "namespace-repeated": "5.1.1",
  "relay-object-changed": "7.12",
};
