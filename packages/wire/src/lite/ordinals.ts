// An announcement's ID is not sent: both ends count the announcements of a stream. So one that is dropped or repeated
// makes them count differently, and every later reference must be turned into the receiver's count.

import type { ControlMessage, MessageRepair } from "../contract/codec.js";
import type { LitePlane } from "./messages.js";

function ordinalField(plane: LitePlane, type: string): string | undefined {
  const fields = Object.entries(plane.layout.messages[type]?.fields ?? {});
  return fields.find(([, { meaning }]) => meaning === "namespaceOrdinal")?.[0];
}

export function refersByOrdinal(plane: LitePlane, types: readonly string[] = []): boolean {
  return types.some((type) => ordinalField(plane, type) !== undefined);
}

/** From the sender's ordinal `from` on, the receiver's is larger by `by`, or there is none. */
interface Shift {
  readonly from: bigint;
  readonly by: bigint | undefined;
}

export class OrdinalRepair implements MessageRepair {
  readonly #plane: LitePlane;
  /** In ascending order. It grows with the faults, and not with the traffic. */
  readonly #shifts: Shift[] = [{ from: 0n, by: 0n }];
  #sent = 0n;
  #received = 0n;

  constructor(plane: LitePlane) {
    this.#plane = plane;
  }

  translate(message: ControlMessage): ControlMessage | undefined {
    const field = ordinalField(this.#plane, message.type);
    if (field === undefined) return message;
    const ordinal = message[field] as bigint;
    // One that was never assigned is the sender's own mistake, and must stay one.
    if (ordinal >= this.#sent) return ordinal >= this.#received ? message : { ...message, [field]: this.#received };
    const by = this.#shiftOf(ordinal);
    if (by === undefined) return undefined;
    return by === 0n ? message : { ...message, [field]: ordinal + by };
  }

  sent(message: ControlMessage, written: readonly ControlMessage[]): void {
    const count = written.filter((each) => this.#takesOrdinal(each)).length;
    if (this.#takesOrdinal(message)) {
      const by = count === 0 ? undefined : this.#received - this.#sent;
      if (by !== this.#shifts.at(-1)?.by) this.#shifts.push({ from: this.#sent, by });
      this.#sent++;
    }
    this.#received += BigInt(count);
  }

  #takesOrdinal({ type }: ControlMessage): boolean {
    return this.#plane.layout.messages[type]?.role === "namespace" && ordinalField(this.#plane, type) === undefined;
  }

  #shiftOf(ordinal: bigint): bigint | undefined {
    let [low, high] = [0, this.#shifts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#shifts[middle] as Shift).from <= ordinal) low = middle;
      else high = middle;
    }
    return this.#shifts[low]?.by;
  }
}
