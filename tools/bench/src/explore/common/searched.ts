import type { explore } from "@moqtap/explore";

export type Searched = Awaited<ReturnType<typeof explore>>;
export type Finding = Searched["findings"][number];

/** Each budget counts the clean runs, and those that shrink and confirm. */
export const RUNS = 150;
/** For a seeded bug that was missed. */
export const MORE_RUNS = 600;
export const SOUND_RUNS = 300;
