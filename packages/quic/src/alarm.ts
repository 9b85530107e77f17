// The binding's alarm. All callers share one, since it holds a file descriptor and is never closed.

import type { Alarm, Timer } from "@moqtap/engine";
import { type NativeAlarm, quicUnavailableReason, requireBinding } from "./native.js";

interface Sleeper {
  readonly due: number;
  readonly callback: () => void;
}

/** One for each release timer at most, so a scan is cheap. */
const sleepers = new Set<Sleeper>();
let native: NativeAlarm | undefined;

function setForEarliest(): void {
  let earliest = Number.POSITIVE_INFINITY;
  for (const { due } of sleepers) earliest = Math.min(earliest, due);
  native?.set(earliest - performance.now());
}

function ring(): void {
  const now = performance.now();
  try {
    for (const sleeper of sleepers) if (sleeper.due <= now && sleepers.delete(sleeper)) sleeper.callback();
  } finally {
    setForEarliest();
  }
}

function alarm(ms: number, callback: () => void): Timer {
  const sleeper = { due: performance.now() + ms, callback };
  sleepers.add(sleeper);
  setForEarliest();
  return { cancel: (): void => void sleepers.delete(sleeper) };
}

/** Undefined where the binding is missing, or has no alarm on this system. */
export function nativeAlarm(): Alarm | undefined {
  const Native = quicUnavailableReason() === undefined ? requireBinding().Alarm : undefined;
  native ??= Native && new Native(ring);
  return Native && alarm;
}
