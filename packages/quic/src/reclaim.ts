import { type NativeConnection, requireBinding } from "./native.js";

/** Trimming walks the whole heap, so one trim serves all the connections that end in this time. */
const TRIM_AFTER_MS = 1000;

let trimIsDue = false;

/** Frees an ended connection now, and soon gives its memory back to the system. */
export function reclaim(connection: NativeConnection): void {
  connection.release();
  if (trimIsDue) return;
  trimIsDue = true;
  setTimeout(() => {
    trimIsDue = false;
    requireBinding().trimMemory();
  }, TRIM_AFTER_MS).unref();
}
