// The faults of a "faults" run, and what the subscriber must then get.

import { Action, type Hook, type HookContext, type ObjectInfo } from "@moqtap/proxy";
import type { Carriage, Pairing } from "./pairings.js";
import type { Peer } from "./peer.js";

const DELAY_MS = 150;
const REPLACED = "0.1";
const DELAYED = "2.3";

/** What a subscriber prints when nothing is changed. */
export const TRACK: readonly string[] = [0, 1, 2].flatMap((group) =>
  [0, 1, 2, 3].map((object) => `${group}.${object}=g${group}o${object}`),
);

export class Faults {
  readonly hook: Hook = {
    onObject: (object, ctx) => this.decide(object, ctx),
    onDatagram: (datagram, ctx) => (datagram.decoded ? this.decide(datagram, ctx) : undefined),
  };
  private delayedAt = Number.POSITIVE_INFINITY;
  private readonly carriage: Carriage;
  private readonly dropped: string;

  constructor({ client, carriage }: Pairing) {
    this.carriage = carriage;
    // moq-rs and @moq/net show no object IDs, so there the drop must leave no gap.
    this.dropped = client === "moq-rs" || client === "firefox" ? "1.3" : "1.0";
  }

  get expected(): string[] {
    const survivors = TRACK.filter((text) => !text.startsWith(this.dropped));
    return survivors.map((text) => (text.startsWith(REPLACED) ? `${REPLACED}=replaced` : text));
  }

  delayWasSeenBy({ objects }: Peer): boolean {
    return objects.some(({ text, time }) => text.startsWith(DELAYED) && time - this.delayedAt >= DELAY_MS);
  }

  private decide(object: ObjectInfo, { from }: HookContext): Action | undefined {
    if (from !== "relay" || (object.streamKind === "fetch") !== (this.carriage === "fetch")) return undefined;
    switch (`${object.groupId}.${object.objectId}`) {
      case REPLACED:
        return Action.rewritePayload("replaced");
      case this.dropped:
        return Action.drop();
      case DELAYED:
        this.delayedAt = performance.now();
        return Action.pass().delayed(DELAY_MS);
      default:
        return undefined;
    }
  }
}
