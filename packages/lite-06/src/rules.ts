// The session rules that moq-lite 06 has, each with its section, and its level where that is not the usual one.

import type { RuleSections } from "@moqtap/wire/tables";

export const rules: RuleSections = {
  "setup-path": "7.3.2",
  "goaway-repeated": "7.18",
  "goaway-uri": "7.18",
  "request-after-goaway": "5.1.6",
  "request-id-reused": "7.9",
  "subscribe-namespace-reply": "5.1.1",
  "alias-unexplained": "7.19",
  // The text forbids a group before the start, and only implies the other bounds.
  "object-outside-filter": ["7.9", "suspect"],
  "data-after-cancel": "4.3",
  "subgroup-split": ["6.3.2", "must"],
  "past-track-end": ["7.14", "suspect"],
  "namespace-done-unknown": "5.1.1",
  "malformed-message": ["7.1", "should"],
  "malformed-object": "6.3.2",
  "malformed-datagram": "6.4",
  "fin-inside-object": ["7.20", "suspect"],
  "start-group-early": "7.13",
  "namespace-repeated": "5.1.1",
  "relay-object-changed": "7.20",
};
