// The session rules that moq-lite 05 has, each with its section, and its level where that is not the usual one.

import type { RuleSections } from "@moqtap/wire/tables";

export const rules: RuleSections = {
  "setup-path": "7.3.2",
  "request-after-goaway": "5.1.6",
  "request-id-reused": "7.7",
  "subscribe-namespace-reply": "7.4",
  "alias-unexplained": "7.17",
  "object-outside-filter": ["7.7", "suspect"],
  "data-after-cancel": "4.3",
  "past-track-end": ["7.12", "suspect"],
  "namespace-done-unknown": "5.1.1",
  "malformed-message": ["7.1", "should"],
  "malformed-object": "6.3.2",
  "malformed-datagram": "6.4",
  "fin-inside-object": ["7.18", "suspect"],
  "start-group-early": "7.11",
  "relay-object-changed": "7.18",
};
