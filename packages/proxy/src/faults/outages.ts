// When one leg's network lets nothing through, so that a peer's silence is not its own doing.

import type { Clock, PacketPath } from "@moqtap/engine";
import type { Impairments, Network, NetworkSettings } from "@moqtap/quic/network";

const LEAST_RECOVERY_MS = 1000;
/** QUIC needs packets of this size to get through. */
const LEAST_MTU = 1200;

function losesAll({ loss, dropEveryNth, mtu = LEAST_MTU }: Impairments = {}): boolean {
  return loss === 1 || dropEveryNth === 1 || mtu < LEAST_MTU;
}

/** QUIC doubles its wait after each lost packet, so a peer may stay silent for as long again as an outage lasted. */
export class Outages {
  private totalLossSince: number | undefined;
  private blackoutMs = 0;
  private swallowed = 0;
  private excusedUntil = Number.NEGATIVE_INFINITY;

  constructor(private readonly clock: Clock) {}

  set({ up, down }: NetworkSettings): void {
    this.blackoutMs = Math.max(up?.blackout?.forMs ?? 0, down?.blackout?.forMs ?? 0);
    if (losesAll(up) || losesAll(down)) {
      this.totalLossSince ??= this.clock.now();
    } else if (this.totalLossSince !== undefined) {
      this.excuse(this.clock.now() - this.totalLossSince);
      this.totalLossSince = undefined;
    }
  }

  /** A path for one connection. Each has its blackout at a time of its own, so the packets are watched. */
  watch(network: Network): PacketPath {
    const path = network.path();
    const watched =
      (carry: PacketPath["inbound"]): PacketPath["inbound"] =>
      (packet, deliver): void => {
        carry(packet, deliver);
        if (this.blackoutMs === 0) return;
        const { up, down } = network.counters();
        if (up.blackedOut + down.blackedOut > this.swallowed) this.excuse(this.blackoutMs);
        this.swallowed = up.blackedOut + down.blackedOut;
      };
    return { ...path, inbound: watched(path.inbound), outbound: watched(path.outbound) };
  }

  explainsSilence(): boolean {
    return this.totalLossSince !== undefined || this.clock.now() < this.excusedUntil;
  }

  private excuse(outageMs: number): void {
    this.excusedUntil = Math.max(this.excusedUntil, this.clock.now() + outageMs + LEAST_RECOVERY_MS);
  }
}
