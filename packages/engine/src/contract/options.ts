import type { DraftId } from "@moqtap/capability";
import type { Hook, HookFactory } from "../hook/hook.js";
import type { Clock } from "./clock.js";
import type { Judge, ProxyEvent } from "./events.js";
import type { Shaping } from "./shaping.js";

const KiB = 1024;
const MiB = 1024 * KiB;

export interface Limits {
  /** Queued on one stream before its source is paused. */
  readonly maxPendingBytes: number;
  /** Queued in one session before its data streams are paused. Buffered objects have as much again. */
  readonly maxSessionPendingBytes: number;
  /** The longest Delay, Hold, OpenAfter, OpenWhen or SerializeAfter. */
  readonly maxHoldMs: number;
  /** How long queues may drain when the proxy itself closes a session. */
  readonly drainMs: number;
  /** How long a peer's close may wait for what that peer sent before it. */
  readonly maxDrainMs: number;
  /** How long it may wait while the other peer takes nothing. */
  readonly maxDrainStallMs: number;
  /** The largest payload that is buffered for a hook. */
  readonly maxBufferedObjectBytes: number;
  readonly maxControlMessageBytes: number;
  /** A stream or object header with its extensions. */
  readonly maxHeaderBytes: number;
  /** Streams from one peer that are still being forwarded, before it gets no more credit. */
  readonly maxOpenStreams: number;
  /** How long a peer has to answer a probe. */
  readonly maxAnswerMs: number;
  /** How long data waits for the draft, or a track's name, to become known. */
  readonly maxContextWaitMs: number;
}

export const DEFAULT_LIMITS: Limits = Object.freeze({
  maxPendingBytes: MiB,
  maxSessionPendingBytes: 64 * MiB,
  maxHoldMs: 30_000,
  drainMs: 100,
  maxDrainMs: 60_000,
  maxDrainStallMs: 5_000,
  maxBufferedObjectBytes: 4 * MiB,
  maxControlMessageBytes: MiB,
  maxHeaderBytes: 64 * KiB,
  maxOpenStreams: 4096,
  maxAnswerMs: 5_000,
  maxContextWaitMs: 100,
});

/** What events may show. */
export interface Reveal {
  /** Authorization tokens and URL queries. Default false. */
  readonly tokens?: boolean;
  /** The URL's path, which some relays use as a token. Default true. */
  readonly path?: boolean;
  /** Payloads: in an Object or Datagram event or, if not yet whole, in a Payload event. Default false. */
  readonly payloads?: boolean;
}

export interface EngineOptions {
  readonly clock: Clock;
  readonly hook?: Hook | HookFactory;
  /** Observes. It never delays a byte, and an exception from it harms no session. */
  readonly onEvent?: (event: ProxyEvent) => void;
  /** What it finds goes to `onEvent`, as Violation events. */
  readonly judge?: Judge;
  /** Adds a Forwarded event for each unit that has left the socket. */
  readonly departures?: boolean;
  readonly reveal?: Reveal;
  readonly shaping?: Shaping;
  readonly limits?: Partial<Limits>;
  /** The draft of a session in which nothing says which. Default: 14 if installed, else the newest installed. */
  readonly assumeDraft?: DraftId;
  /** Closes any session that turns out to speak something else. */
  readonly requireDraft?: DraftId;
  /** Whether a fetch stream's end-of-range marker carries a payload length. The drafts are unclear. Default false. */
  readonly markerHasPayloadLength?: boolean;
}

/** The defaults with `overrides`. Throws an error that names a bad one. */
export function resolveLimits(overrides: Partial<Limits> = {}): Limits {
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(DEFAULT_LIMITS, name)) {
      throw new RangeError(`Unknown limit "${name}". Use one of: ${Object.keys(DEFAULT_LIMITS).join(", ")}.`);
    }
    const least = name.endsWith("Ms") ? 0 : 1;
    if (!Number.isFinite(value) || value < least) {
      throw new RangeError(`The limit ${name} must be a finite number of at least ${least}, not ${value}.`);
    }
  }
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
}
