// The shaping in force, and each session's view of it: which class an object is in, and which bucket that draws on.

import type { Clock } from "../contract/clock.js";
import {
  type ClassConfig,
  type ClassCounters,
  type QueueConfig,
  resolveQueue,
  type Shaping,
  validateShaping,
} from "../contract/shaping.js";
import type { ObjectInfo, Side, Track } from "../hook/hook.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import type { Reporter } from "../report/reporter.js";
import { Bucket } from "./bucket.js";
import { keysOf, matches } from "./matcher.js";

/** An object's class in one direction of one session. */
export interface Assignment {
  readonly class: ClassConfig;
  readonly bucket: Bucket | undefined;
  readonly counters: ClassCounters;
  readonly queue: Required<QueueConfig>;
}

/** One `Shaping`, from when it is configured until it is replaced. */
class Regime {
  readonly queue: Required<QueueConfig>;
  readonly matchesNames: boolean;
  readonly #clock: Clock;
  /** By owner: a session, or this regime for the shared ones. */
  readonly #buckets = new Map<object, Map<string, Bucket>>();

  constructor(
    clock: Clock,
    readonly shaping: Shaping,
  ) {
    this.#clock = clock;
    this.queue = resolveQueue(shaping.queue);
    this.matchesNames = shaping.classes.some(({ match }) => match?.namespace || match?.trackName !== undefined);
  }

  bucketFor({ bucket: name }: ClassConfig, session: object, from: Side): Bucket | undefined {
    const config = this.shaping.buckets.find((candidate) => candidate.name === name);
    if (!config) return undefined;
    const owner = config.scope === "shared" ? this : session;
    const owned = this.#buckets.get(owner) ?? new Map<string, Bucket>();
    const key = `${from}/${name}`;
    const bucket = owned.get(key) ?? new Bucket(this.#clock, config, this.shaping.discipline);
    this.#buckets.set(owner, owned.set(key, bucket));
    return bucket;
  }

  forget(session: object): void {
    this.#buckets.delete(session);
  }

  retire(): void {
    for (const owned of this.#buckets.values()) for (const bucket of owned.values()) bucket.retire();
  }
}

export class Shaper {
  readonly #clock: Clock;
  readonly #byClass = new Map<string, ClassCounters>();
  #regime: Regime | undefined;

  constructor(clock: Clock, shaping: Shaping | undefined) {
    this.#clock = clock;
    this.configure(shaping);
  }

  get regime(): Regime | undefined {
    return this.#regime;
  }

  /** What waited under the old shaping is let through. */
  configure(shaping: Shaping | undefined): void {
    if (shaping) validateShaping(shaping);
    this.#regime?.retire();
    this.#regime = shaping && new Regime(this.#clock, shaping);
  }

  countersOf(name: string): ClassCounters {
    const counters = this.#byClass.get(name) ?? { seenBytes: 0, deliveredBytes: 0, droppedBytes: 0 };
    this.#byClass.set(name, counters);
    return counters;
  }

  counters(): Record<string, ClassCounters> {
    return structuredClone(Object.fromEntries(this.#byClass));
  }
}

export class SessionShaper {
  readonly #shaper: Shaper;
  readonly #detector: DraftDetector;
  readonly #reporter: Reporter;
  #throttle: Regime | undefined;
  #checked: Regime | undefined;
  readonly #matched = new WeakMap<ClassConfig, number>();

  constructor(shaper: Shaper, detector: DraftDetector, reporter: Reporter) {
    this.#shaper = shaper;
    this.#detector = detector;
    this.#reporter = reporter;
  }

  get active(): boolean {
    return this.#throttle !== undefined || this.#shaper.regime !== undefined;
  }

  get matchesNames(): boolean {
    return this.#shaper.regime?.matchesNames ?? false;
  }

  /** The first class that claims an object or, with none given, unparsed data. */
  assign(from: Side, object: ObjectInfo | undefined, track: Track | undefined): Assignment | undefined {
    const throttled = this.#throttle?.shaping.classes[0]?.match?.from === from;
    const regime = throttled ? this.#throttle : this.#shaper.regime;
    if (!regime) return undefined;
    if (!throttled && this.#checked !== regime) this.#reportUnmatchable(regime);
    const config = regime.shaping.classes.find((candidate) => this.#claims(candidate, from, object, track));
    if (!config) return undefined;
    const bucket = regime.bucketFor(config, this, from);
    return { class: config, bucket, counters: this.#shaper.countersOf(config.name), queue: regime.queue };
  }

  /** Limits what `from` sends in this session, in place of other shaping, until the result is called. */
  throttle(name: string, from: Side, bitsPerSecond: number, clock: Clock): () => void {
    const regime = new Regime(clock, {
      buckets: [{ name, bitsPerSecond }],
      classes: [{ name, bucket: name, match: { from } }],
    });
    this.#throttle?.retire();
    this.#throttle = regime;
    return () => {
      regime.retire();
      if (this.#throttle === regime) this.#throttle = undefined;
    };
  }

  abandon(): void {
    this.#shaper.regime?.forget(this);
  }

  #claims(config: ClassConfig, from: Side, object: ObjectInfo | undefined, track: Track | undefined): boolean {
    const { match = {} } = config;
    if ((match.from ?? from) !== from) return false;
    if (!object) return match.kind === undefined && keysOf(match).length === 0;
    if (!matches(match, object, track)) return false;
    if (match.everyNth === undefined) return true;
    const count = (this.#matched.get(config) ?? 0) + 1;
    this.#matched.set(config, count);
    return count % match.everyNth === 0;
  }

  #reportUnmatchable(regime: Regime): void {
    this.#checked = regime;
    for (const { name, match = {} } of regime.shaping.classes) {
      const unsupported = this.#detector.protocol.capabilities.unsupportedMatcherKey(match.kind, keysOf(match));
      if (unsupported) this.#reporter.impair({ kind: "ShapeRuleUnmatchable", class: name, key: unsupported.key });
    }
  }
}
