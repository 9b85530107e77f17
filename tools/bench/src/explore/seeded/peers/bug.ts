/** The search's author had seen these names, and nothing else of them. */
const NAMED = [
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
] as const;

/** The search's author knew nothing of these. */
export const UNSEEN = [
  "header-in-one-read",
  "replies-in-order",
  "catalog-without-limit",
  "retry-refused",
  "reset-during-handover",
  "request-before-setup",
  "first-viewer-owns-track",
  "reset-becomes-fin",
  "group-without-readers",
] as const;

/** The defects that can be switched on. Each has a scenario in bugs/seeded that describes and provokes it. */
export const BUGS = [...NAMED, ...UNSEEN] as const;

export type Bug = (typeof BUGS)[number];

/** What one process keeps from session to session. */
export class Build {
  /** The front of an object that was never finished, under "dirty-reassembly-buffer". */
  leftover: Uint8Array[] = [];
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
