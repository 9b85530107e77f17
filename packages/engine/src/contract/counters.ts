import { createHistogram, type RecordableHistogram } from "node:perf_hooks";
import type { ClassCounters } from "./shaping.js";

/** How late deferred releases were, in ms. All zero before the first. */
export interface Lateness {
  readonly count: number;
  readonly p50: number;
  readonly p95: number;
  readonly max: number;
}

/** Running totals over all sessions. The engine adds to these as it works. */
export class Totals {
  sessions = 0;
  sessionsRefused = 0;
  streams = 0;
  datagrams = 0;
  datagramsNotSent = 0;
  /** Stream and datagram bytes, both directions. */
  bytesIn = 0;
  bytesOut = 0;
  /** These four count what is read for a hook, an observer or shaping, and stay zero with none. */
  framersCreated = 0;
  controlMessagesParsed = 0;
  objectsParsed = 0;
  datagramsParsed = 0;
  parseErrors = 0;
  actionsApplied = 0;
  actionsRefused = 0;
  actionsFailed = 0;
  hookFailures = 0;
  observerFailures = 0;
  impairments = 0;
}

export interface Counters extends Readonly<Totals> {
  readonly sessionsOpen: number;
  readonly streamsOpen: number;
  /** Bytes that wait in queues now. */
  readonly queuedBytes: number;
  /** Whether anything has been scheduled on the release timer. */
  readonly releaseTimerStarted: boolean;
  readonly lateness: Lateness;
  /** By class name. */
  readonly shaping: Readonly<Record<string, ClassCounters>>;
}

const NANOSECONDS_PER_MS = 1e6;

export class LatenessRecorder {
  private histogram: RecordableHistogram | undefined;

  record(ms: number): void {
    this.histogram ??= createHistogram();
    // The histogram takes only positive integers, so every sample is stored one nanosecond up.
    this.histogram.record(Math.round(ms * NANOSECONDS_PER_MS) + 1);
  }

  read(): Lateness {
    const { histogram } = this;
    if (!histogram) return { count: 0, p50: 0, p95: 0, max: 0 };
    const toMs = (sample: number): number => (sample - 1) / NANOSECONDS_PER_MS;
    return {
      count: histogram.count,
      p50: toMs(histogram.percentile(50)),
      p95: toMs(histogram.percentile(95)),
      max: toMs(histogram.max),
    };
  }
}
