import type { Clock, PacketPath } from "@moqtap/engine";
import { type Direction, Lane, type PacketCounters } from "./lane.js";
import { checkSettings, type NetworkSettings } from "./settings.js";

/** How a Network is made. */
export interface NetworkOptions {
  readonly clock: Clock;
  /** Which call its paths are for. It tells up from down. */
  readonly end: "listen" | "dial";
  /** Default 0. */
  readonly seed?: number;
  readonly settings?: NetworkSettings;
}

function newDirection(): Direction {
  const vanished = { lost: 0, queueDropped: 0, tooLarge: 0, blackedOut: 0, abandoned: 0 };
  const counters = { seen: 0, duplicated: 0, reordered: 0, delivered: 0, deliveredBytes: 0, inFlight: 0, ...vanished };
  return { impairments: {}, since: 0, counters };
}

/** An impaired network under one leg. Each connection has its own queue and its own run of chance. */
export class Network {
  readonly #options: NetworkOptions;
  readonly #directions = { up: newDirection(), down: newDirection() };
  /** For each open path, what tells its transport whether it is needed. */
  readonly #announcers = new Set<() => void>();
  #settings: NetworkSettings = {};
  #connections = 0;

  /** Throws as `set` does. */
  constructor(options: NetworkOptions) {
    this.#options = options;
    this.set(options.settings ?? {});
  }

  /** What was last set. */
  get settings(): NetworkSettings {
    return structuredClone(this.#settings);
  }

  /** Makes one connection's path. Pass it as `LegOptions.packets`. */
  readonly path = (): PacketPath => {
    const { clock, end, seed = 0 } = this.#options;
    const connection = this.#connections++;
    let listener: ((needed: boolean) => void) | undefined;
    let announced: boolean | undefined;
    const announce = (): void => {
      const needed = inbound.needed || outbound.needed;
      if (needed !== announced) listener?.(needed);
      announced = needed;
    };
    const lane = (way: "up" | "down"): Lane =>
      new Lane(this.#directions[way], clock, `${seed} ${end} ${connection} ${way}`, announce);
    const [inbound, outbound] = end === "listen" ? [lane("up"), lane("down")] : [lane("down"), lane("up")];
    return {
      inbound: (packet, deliver) => inbound.carry(packet, deliver),
      outbound: (packet, deliver) => outbound.carry(packet, deliver),
      watchNeed: (watcher) => {
        [listener, announced] = [watcher, undefined];
        this.#announcers.add(announce);
        announce();
      },
      close: () => {
        this.#announcers.delete(announce);
        inbound.close();
        outbound.close();
      },
    };
  };

  /** Replaces the settings of every connection, from its next packet. A bad one throws a RangeError and changes nothing. */
  set(settings: NetworkSettings): void {
    this.#settings = checkSettings(settings);
    const { up: _up, down: _down, ...both } = this.#settings;
    for (const way of ["up", "down"] as const) {
      this.#directions[way].impairments = { ...both, ...this.#settings[way] };
      this.#directions[way].since = this.#options.clock.now();
    }
    for (const announce of this.#announcers) announce();
  }

  /** Totals over all connections so far. */
  counters(): { up: PacketCounters; down: PacketCounters } {
    return { up: { ...this.#directions.up.counters }, down: { ...this.#directions.down.counters } };
  }
}
