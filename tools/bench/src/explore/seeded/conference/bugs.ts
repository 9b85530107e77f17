// The seeded bugs. Each has a witness of the same name in bugs/conference, which says what it does.

export const BUGS = [
  "player-unknown-alias",
  "player-unhandled-reset",
  "player-stops-accepting",
  "player-split-message",
  "player-endless-drain",
  "player-overtaken-group",
  "player-goaway-no-resubscribe",
  "player-ignores-request-limit",
  "player-stuck-redial",
  "player-stale-aliases",
  "player-reset-clears-backlog",
  "player-old-session-close",
  "player-refused-repair",
  "relay-stop-ends-subscription",
  "relay-leaver-drops-all",
  "relay-leaks-late-streams",
  "relay-data-after-done",
  "relay-keeps-refusal",
  "relay-reset-before-open",
  "relay-stale-announcement",
] as const;

export type Bug = (typeof BUGS)[number];
