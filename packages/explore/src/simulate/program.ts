// The user's client or upstream, kept apart as a process would be. Whatever it starts, however indirectly, is known
// to be its own: it gets the program's time and chance, its errors end the program, and it stops when the program ends.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Clock, Timer } from "@moqtap/engine";
import { SeededRandom } from "./seeded-random.js";

/** More than these with no time passing is a loop that waits for time, which would never end here. */
const MAX_AT_ONE_TIME = { timers: 10_000, readings: 1_000_000 };
const SPINS = {
  timers: `it ran ${MAX_AT_ONE_TIME.timers} timers with no time between them, as a loop on setImmediate does`,
  readings: "it waits for time to pass by reading the clock in a loop",
};

export const running = new AsyncLocalStorage<Program>();

/** Something real that the clock waits for. Work that is idle may become pending again. */
export interface Work {
  readonly program: Program;
  /** As in "a file". */
  readonly what: string;
  state(): "pending" | "idle" | "done";
}

/** What the programs of one run share. */
export interface World {
  readonly clock: Clock;
  readonly seed: bigint;
  /** Ends the run, since it can no longer be true to a real one. */
  refuse(reason: string): void;
  waitFor(work: Work): void;
}

export class Program {
  /** Its timers run as part of it. */
  readonly clock: Clock;
  readonly random: SeededRandom;
  alive = true;
  /** Whether it has set a timer or dialled. */
  hasBegun = false;
  crash: { readonly error: unknown; readonly how: string } | undefined;
  readonly #onEnd: (() => void)[] = [];
  #counted = { at: 0, timers: 0, readings: 0 };

  constructor(
    /** As in "the client". */
    readonly name: string,
    readonly world: World,
    /** What it finds on `globalThis`, and others do not. */
    readonly globals: Record<string, unknown> = {},
  ) {
    const at = (time: number, callback: () => void): Timer => this.#at(time, callback);
    this.clock = { now: (): number => this.#now(), at, deadline: at };
    this.random = new SeededRandom(`${world.seed} ${name}`);
  }

  /** Runs some of its code, unless it has ended. */
  call<Result>(code: () => Result): Result | undefined {
    if (!this.alive) return undefined;
    try {
      return running.run(this, code);
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  /** As `call`, for code that may be async. `then` follows if it ends well. */
  start<Result>(code: () => Result, then?: (result: Awaited<Result>) => void): void {
    this.call(() => Promise.resolve(code()).then(then, (error) => this.fail(error)));
  }

  fail(error: unknown, how = "threw"): void {
    if (this.alive) this.crash = { error, how };
    this.end();
  }

  /** Ends the program and the run. Returns an error to throw at the code that did it. */
  refuse(why: string): Error {
    const reason = `${this.name} cannot be simulated: ${why}`;
    if (this.alive) this.world.refuse(reason);
    this.end();
    return new Error(reason);
  }

  onEnd(callback: () => void): void {
    if (this.alive) this.#onEnd.push(callback);
    else callback();
  }

  end(): void {
    this.alive = false;
    for (const callback of this.#onEnd.splice(0)) callback();
  }

  #now(): number {
    this.#count("readings");
    return this.world.clock.now();
  }

  #at(time: number, callback: () => void): Timer {
    this.hasBegun = true;
    const fire = (): void => {
      this.#count("timers");
      callback();
    };
    return this.world.clock.at(time, () => this.call(fire));
  }

  #count(what: keyof typeof MAX_AT_ONE_TIME): void {
    const at = this.world.clock.now();
    if (this.#counted.at !== at) this.#counted = { at, timers: 0, readings: 0 };
    if (++this.#counted[what] > MAX_AT_ONE_TIME[what]) throw this.refuse(SPINS[what]);
  }
}
