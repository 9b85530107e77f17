/** The defects that can be switched on. Each has a scenario in bugs/broadcast that describes and provokes it. */
export const BUGS = [
  "header-blocks-accept",
  "message-in-one-read",
  "reset-inside-object",
  "unknown-reset-code",
  "skipped-group-returns",
  "fin-ends-newest-group",
  "audio-before-video",
  "refusal-stops-all",
  "parked-stream-reset",
  "skips-one-group-only",
  "redials-once",
  "aliases-outlive-session",
  "reset-clears-queue",
  "dirty-reassembly-buffer",
  "reset-after-done",
  "stop-ends-feed",
  "done-drops-stragglers",
  "supersedes-unopened-stream",
  "old-session-unannounces",
  "reset-after-stop",
  "header-in-one-read",
  "replies-in-order",
  "catalog-without-limit",
  "retry-refused",
  "reset-during-handover",
  "request-before-setup",
  "first-viewer-owns-track",
  "reset-becomes-fin",
  "group-without-readers",
  "reset-before-type",
  "reused-read-buffer",
  "reply-after-timeout",
  "decodes-object-twice",
  "trusts-stream-count",
  "skip-timer-outlives-session",
  "handover-before-setup",
  "resume-not-retried",
  "one-waiter-per-track",
  "refusal-is-cached",
  "slow-viewer-blocks-all",
  "close-while-blocked",
  "padding-is-fatal",
  "group-without-objects",
  "lost-track-not-renewed",
  "clean-close-ends-playback",
  "close-before-setup",
  "reset-after-skip",
  "retry-on-closed-session",
  "old-close-ends-new-session",
  "older-group-not-forwarded",
  "fin-cancels-request",
  "publisher-loss-untold",
  "waiter-outlives-session",
] as const;

export type Bug = (typeof BUGS)[number];

/** What one process keeps from session to session. */
export class Build {
  /** The front of an object that was never finished, under "dirty-reassembly-buffer". */
  leftover: Uint8Array[] = [];
  /** The last stream that any feed asked for, under "slow-viewer-blocks-all". */
  opening: Promise<unknown> = Promise.resolve();
  readonly #bug: Bug | undefined;

  /** With no bug, the peer is sound. */
  constructor(bug?: Bug) {
    this.#bug = bug;
  }

  has(bug: Bug): boolean {
    return this.#bug === bug;
  }
}

/** Fails as JavaScript does, so that the message gives no hint of the cause. */
export function missing(property: string): never {
  throw new TypeError(`Cannot read properties of undefined (reading '${property}')`);
}

/** Uses the global timer, which a simulation replaces. */
export function sleep(ms: number): Promise<undefined> {
  return new Promise((resolve) => setTimeout(() => resolve(undefined), ms));
}

export const forever = (): Promise<never> => new Promise(() => {});
export const ignore = (): undefined => undefined;
