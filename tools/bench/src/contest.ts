import type { Load } from "./load.js";
import { buildRustProxy } from "./proxy-process.js";
import { Route, type Trial } from "./route.js";
import type { Side } from "./sides.js";

/** Every side's trials of one load, a trial for each round. */
export class Results {
  constructor(private readonly trials: ReadonlyMap<Side, readonly Trial[]>) {}

  of(side: Side, figure: (trial: Trial) => number): number[] {
    return (this.trials.get(side) ?? []).map(figure);
  }

  /** The largest value in any trial of any side. */
  most(figure: (trial: Trial) => number): number {
    return Math.max(...[...this.trials.values()].flat().map(figure));
  }
}

/** The proxy's CPU time for each object, in microseconds. */
export const cpuPerObject = (trial: Trial): number => (1000 * trial.proxyCpuMs) / trial.objects;

/** The proxy's share of one core, in percent. */
export const cpuShare = (trial: Trial): number => (100 * trial.proxyCpuMs) / trial.wallMs;

/** Sides that take turns, so that a change in the machine's speed falls on all of them. */
export class Contest {
  private constructor(private readonly routes: readonly Route[]) {}

  /** Starts a process for each side, which serves all that `use` measures. */
  static async among<T>(sides: readonly Side[], use: (contest: Contest) => Promise<T>): Promise<T> {
    if (sides.some(({ proxy }) => proxy === "rust")) buildRustProxy();
    const routes: Route[] = [];
    try {
      for (const side of sides) routes.push(await Route.open(side));
      return await use(new Contest(routes));
    } finally {
      await Promise.all(routes.map((route) => route.close()));
    }
  }

  /** Gives each side new sessions and one uncounted trial to warm up, then `rounds` trials. */
  async measure(load: Load | ((side: Side) => Load), seconds: number, rounds = 3): Promise<Results> {
    await this.each(this.routes, (route) => route.prepare(typeof load === "function" ? load(route.side) : load));
    await this.each(this.routes, (route) => route.run(seconds));
    return this.takeTurns(seconds, rounds);
  }

  /** Runs `rounds` trials of the load that the sides last had, on the same sessions. */
  async takeTurns(seconds: number, rounds = 3): Promise<Results> {
    const trials = new Map(this.routes.map(({ side }) => [side, [] as Trial[]]));
    for (let round = 0; round < rounds; round++) {
      const order = round % 2 === 0 ? this.routes : [...this.routes].reverse();
      await this.each(order, async (route) => trials.get(route.side)?.push(await route.run(seconds)));
    }
    return new Results(trials);
  }

  /** Runs `load` through all sides at once, uncounted. V8 takes some seconds to compile what a load needs. */
  async warmUp(load: Load, seconds: number): Promise<void> {
    await this.each(this.routes, (route) => route.prepare(load));
    await this.together((route) => route.run(seconds), 1);
  }

  /** Runs `action` on all sides at once, for work so light that they do not disturb each other. */
  async together(action: (route: Route) => Promise<Trial>, rounds = 3): Promise<Results> {
    const trials = new Map(this.routes.map(({ side }) => [side, [] as Trial[]]));
    for (let round = 0; round < rounds; round++) {
      await Promise.all(this.routes.map(async (route) => trials.get(route.side)?.push(await action(route))));
    }
    return new Results(trials);
  }

  private async each(routes: readonly Route[], action: (route: Route) => Promise<unknown>): Promise<void> {
    for (const route of routes) {
      await action(route).catch((cause: Error) => {
        throw new Error(`${route.side.name}: ${cause.message}`, { cause });
      });
    }
  }
}
