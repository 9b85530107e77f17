// Packet impairment on the two legs, from a scenario's `network`.

import type { Clock, LegOptions, PacketPath, Side, Transport } from "@moqtap/engine";
import {
  type Impairments,
  Network,
  type NetworkSettings,
  networkPresets,
  type PacketCounters,
} from "@moqtap/quic/network";
import type { Fault, Link } from "@moqtap/scenario/internal";
import { OptionError } from "../options/errors.js";
import { Outages } from "./outages.js";

const SIDES = ["client", "relay"] as const;

function legOf(link: Link): Side {
  return link.leg ?? "client";
}

function impairmentsOf(link: Link, way: "up" | "down"): Impairments {
  if (link.direction !== undefined && link.direction !== "both" && link.direction !== way) return {};
  const { up, down, ...both } = link.preset ? networkPresets[link.preset] : ({} as NetworkSettings);
  const { blackout } = link;
  const own: Impairments = {
    loss: link.loss,
    burstLoss: link.burstLoss,
    dropEveryNth: link.dropEvery,
    delayMs: link.delay,
    jitterMs: link.jitter,
    bitsPerSecond: link.rate,
    queueMs: link.queue,
    reorder: link.reorder,
    reorderMs: link.reorderBy,
    duplicate: link.duplicate,
    mtu: link.mtu,
    blackout: blackout && { afterMs: blackout.after ?? 0, forMs: blackout.for, everyMs: blackout.every },
  };
  const given = Object.entries(own).filter(([, value]) => value !== undefined);
  return { ...both, ...{ up, down }[way], ...Object.fromEntries(given) };
}

/** Later links override earlier ones, key by key. */
function settingsOf(links: readonly Link[], side: Side): NetworkSettings {
  const own = links.filter((link) => legOf(link) === side);
  const merged = (way: "up" | "down"): Impairments => Object.assign({}, ...own.map((link) => impairmentsOf(link, way)));
  return own.length > 0 ? { up: merged("up"), down: merged("down") } : {};
}

function hasTouched({ delayMs, jitterMs, bitsPerSecond }: Impairments = {}, counted: PacketCounters): boolean {
  const { seen, lost, tooLarge, duplicated, reordered } = counted;
  return (delayMs || jitterMs || bitsPerSecond ? seen : lost + tooLarge + duplicated + reordered) > 0;
}

export class PacketNetwork {
  private readonly legs = new Map<Side, Network>();
  private readonly outages: Readonly<Record<Side, Outages>>;
  private links: readonly Link[] = [];
  private running = false;

  /** `live` puts every leg that can be impaired on a network, so that open sessions obey later changes. */
  constructor(
    private readonly transports: Readonly<Record<Side, Transport>>,
    links: readonly Link[],
    { clock, seed, live }: { clock: Clock; seed: number; live: boolean },
  ) {
    this.outages = { client: new Outages(clock), relay: new Outages(clock) };
    for (const side of SIDES) {
      const wanted = live || links.some((link) => legOf(link) === side);
      if (wanted && transports[side].hasPackets) {
        this.legs.set(side, new Network({ clock, seed, end: side === "client" ? "listen" : "dial" }));
      }
    }
    this.set(links);
  }

  canImpair(side: Side): boolean {
    return this.legs.has(side);
  }

  packets(side: Side): LegOptions["packets"] {
    const network = this.legs.get(side);
    return network && ((): PacketPath => this.outages[side].watch(network));
  }

  /** Each impaired leg must have touched a packet. A blackout has a time of its own, so it must meet one itself. */
  faults(): Fault[] {
    return [...this.legs].flatMap(([side, network]): Fault[] => {
      const { up, down } = settingsOf(this.links, side);
      const counted = network.counters();
      if (up?.blackout || down?.blackout) {
        const happened = counted.up.blackedOut + counted.down.blackedOut > 0;
        return [{ happened, whyNot: `no packet met the blackout on the ${side}'s leg` }];
      }
      if (Object.keys({ ...up, ...down }).length === 0) return [];
      const happened = hasTouched(up, counted.up) || hasTouched(down, counted.down);
      return [{ happened, whyNot: `the network on the ${side}'s leg touched no packet` }];
    });
  }

  /** Whether the network could explain that peer's silence. */
  mayBeCutOff(side: Side): boolean {
    return this.outages[side].explainsSilence();
  }

  /** A blackout's time starts with the first session, as all of a scenario's times do. */
  sessionStarted(): void {
    if (this.running) return;
    this.running = true;
    this.set(this.links);
  }

  set(links: readonly Link[]): void {
    const side = links.map(legOf).find((each) => !this.canImpair(each));
    if (side) {
      throw new OptionError(
        `Only the quic transport can impair packets, and the ${side}'s leg uses ${this.transports[side].name}. ` +
          "Use the quic transport there, or limit the rate with shaping, which works on any.",
      );
    }
    this.links = links;
    const inForce = this.running ? links : links.map(({ blackout: _, ...rest }) => rest);
    for (const [leg, network] of this.legs) {
      const settings = settingsOf(inForce, leg);
      network.set(settings);
      this.outages[leg].set(settings);
    }
  }
}
