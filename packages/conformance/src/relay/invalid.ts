// A relay that closes a session over something invalid must not pass that on. The close and the copy come in any order.

import { PATIENCE_MS } from "../leg/limits.js";
import type { EventOf } from "../leg/requests.js";
import type { Party } from "./party.js";

const MAX_KEPT = 64;

interface Invalid {
  readonly party: Party;
  readonly event: EventOf<"ParseError">;
  /** The relay has closed the sender's session with an error. */
  punished: boolean;
  copy?: { readonly party: Party; readonly event: EventOf<"ParseError"> };
}

/** A relay gives a message its own IDs, which moves the fields that follow. */
const flawOf = ({ messageType, error }: EventOf<"ParseError">): string =>
  `${messageType} ${error.replace(/ at offset \d+/g, "")}`;

function isSameBytes(first: EventOf<"ParseError">, second: EventOf<"ParseError">): boolean {
  if (!first.raw || !second.raw || first.raw.length !== first.size || second.raw.length !== second.size) return false;
  return Buffer.compare(first.raw, second.raw) === 0;
}

export class InvalidUnits {
  #recent: Invalid[] = [];

  unreadable(party: Party, event: EventOf<"ParseError">): void {
    if (event.kind !== "invalid" || party.altered) return;
    this.#recent = this.#recent.filter((each) => event.time - each.event.time < PATIENCE_MS).slice(1 - MAX_KEPT);
    if (event.from === "client") {
      this.#recent.push({ party, event, punished: false });
      return;
    }
    const origin = this.#recent.find(
      (each) =>
        !each.copy && each.party !== party && each.party.codec === party.codec && flawOf(each.event) === flawOf(event),
    );
    if (!origin) return;
    origin.copy = { party, event };
    this.#settle(origin);
  }

  relayClosed(party: Party): void {
    const origin =
      this.#recent.find((each) => each.party === party && each.copy) ??
      this.#recent.find((each) => each.party === party);
    if (!origin) return;
    party.exercise("relay-invalid-passed-on");
    origin.punished = true;
    this.#settle(origin);
  }

  #settle({ party, event, punished, copy }: Invalid): void {
    if (!punished || !copy) return;
    const what = event.messageType ? `an invalid message (${event.messageType})` : "invalid data";
    const deed = `closed session ${party.sessionId} after ${what}, and sent session ${copy.party.sessionId} the same: ${copy.event.error}`;
    // With other bytes, it may have made the same mistake by itself.
    const proven = isSameBytes(event, copy.event);
    (copy.party.ended ? party : copy.party).accuseRelay(
      "relay-invalid-passed-on",
      deed,
      [copy.event.seq, event.seq],
      proven,
    );
  }
}
