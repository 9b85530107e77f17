import type { Replay, ReplayOptions } from "@moqtap/peers/replay";
import { LRUCache } from "lru-cache";
import type { ReplaySource } from "../options/addresses.js";
import { asOptionError } from "../options/check-options.js";

/** A suite or a search opens one file many times. */
const printed = new LRUCache<string, true>({ max: 1000 });

function printOnce(text: string): void {
  if (!printed.has(text)) console.error(`moqtap: ${text}`);
  printed.set(text, true);
}

/** Rejects with an OptionError that says why the file cannot be replayed. */
export async function openReplay(
  { path, loop, session }: ReplaySource,
  { onNote, ...options }: Pick<ReplayOptions, "clock" | "live" | "assumeDraft" | "onNote">,
): Promise<Replay> {
  const { Replay } = await import("@moqtap/peers/replay");
  const note = onNote ?? ((text): void => printOnce(`replay of ${path}: ${text}`));
  return asOptionError(() => Replay.open(path, { ...options, loop, session, onNote: note }));
}
