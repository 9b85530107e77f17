// Data can outrun the control message that it needs. Where something depends on that message, the data waits briefly.

import type { Limits } from "../contract/options.js";
import type { Side } from "../hook/hook.js";
import { perSide } from "../hook/sides.js";
import type { WaitParts } from "../lifetime/wait.js";
import type { Reporter } from "../report/reporter.js";
import { recentMap } from "./recent.js";
import type { Request } from "./request.js";

type Waiting = (() => void)[];

interface Parts extends WaitParts {
  readonly limits: Limits;
  readonly reporter: Reporter;
}

export class ContextWaits {
  readonly #parts: Parts;
  readonly #needsNames: () => boolean;
  /** An empty list marks an alias that was waited for in vain. */
  readonly #forName = perSide(() => recentMap<bigint, Waiting>(() => 0));
  readonly #forOrder = new WeakMap<Request, Waiting>();

  constructor(parts: Parts, needsNames: () => boolean) {
    this.#parts = parts;
    this.#needsNames = needsNames;
  }

  /** Whether anything decides by track name. */
  get needsNames(): boolean {
    return this.#needsNames();
  }

  /** Whether data should wait for the name of an alias that has none. */
  worthWaiting(publisher: Side, alias: bigint): boolean {
    return this.needsNames && this.#forName[publisher].get(alias)?.length !== 0;
  }

  /** Calls `resume` when `alias` is named, or soon if it is not, and reports the wait. */
  whenNamed(publisher: Side, alias: bigint, resume: () => void): void {
    const { clock, reporter } = this.#parts;
    const awaited = this.#forName[publisher];
    const others = awaited.get(alias);
    if (others) {
      others.push(resume);
      return;
    }

    const since = clock.now();
    const report = (): void => {
      const found = awaited.get(alias) !== waiting;
      const waited = clock.now() - since;
      reporter.impair({ kind: "TrackNameAwaited", trackAlias: alias, waited, found }, { from: publisher });
    };
    const waiting = [report, resume];
    awaited.set(alias, waiting);
    this.#wakeSoon(waiting);
  }

  named(publisher: Side, alias: bigint): void {
    this.#wake(this.#forName[publisher].get(alias));
    this.#forName[publisher].delete(alias);
  }

  /** Calls `resume` when the publisher has said the order that `request` left to it, or soon if it does not. */
  whenOrderKnown(request: Request, resume: () => void): void {
    const subscription = request.updates ?? request;
    const waiting = this.#forOrder.get(subscription) ?? [];
    this.#forOrder.set(subscription, waiting);
    if (waiting.push(resume) === 1) this.#wakeSoon(waiting);
  }

  learned(request: Request): void {
    if (request.publisherOrder) this.#wake(this.#forOrder.get(request));
  }

  #wakeSoon(waiting: Waiting): void {
    const { lifetime, limits } = this.#parts;
    const giveUp = (): void => {
      timer.cancel();
      unsubscribe();
      this.#wake(waiting);
    };
    const timer = lifetime.after(limits.maxContextWaitMs, giveUp);
    const unsubscribe = lifetime.teardown.onRelease(giveUp);
  }

  #wake(waiting: Waiting = []): void {
    for (const resume of waiting.splice(0)) queueMicrotask(this.#parts.guard(resume));
  }
}
