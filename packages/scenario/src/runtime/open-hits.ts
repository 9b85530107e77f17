// Routes one session's events to the hits that wait for them.

import type { ProxyEvent } from "@moqtap/engine";
import { explainDiscard } from "@moqtap/engine/internal";
import type { Observation } from "../matching/observation.js";
import type { Hit, Outcome } from "./hit.js";

export class OpenHits {
  /** By the `seq` of a hit's unit, or of the event of what its action sent. */
  readonly #byUnit = new Map<number, Hit>();
  /** By stream key: the hits that wait for the stream, and the drops, whose units have no fate still to come. */
  readonly #byStream = new Map<string, Set<Hit>>();
  /** Hits with no unit, whose events carry only the rule's name. Oldest first. */
  readonly #unitless: Hit[] = [];
  /** Stalls and throttles, until the peer feels them. */
  readonly #lasting = new Set<Hit>();

  add(hit: Hit): void {
    this.#byUnit.set(hit.unit.event.seq, hit);
  }

  addUnitless(hit: Hit): void {
    this.#unitless.push(hit);
  }

  /** A hit's unit has left the socket, or its turn has passed. */
  left(hit: Hit): void {
    if (hit.awaits === "unit") hit.reached();
    this.#forget(hit);
  }

  onEvent(event: ProxyEvent): void {
    switch (event.type) {
      case "ActionApplied":
      case "ActionRefused":
      case "ActionFailed":
        this.#told(event);
        break;
      case "Forwarded": {
        const own = this.#byUnit.get(event.unit);
        if (typeof own?.awaits === "object") this.#settle(own, () => own.reached());
        for (const hit of this.#ofStream(event.key, "stream")) this.#settle(hit, () => hit.reached());
        break;
      }
      case "Discarded": {
        const own = this.#byUnit.get(event.unit);
        // That is the rule's own doing, or else the engine reports its action as failed.
        if (own && event.cause !== "action") this.#settle(own, () => own.cut(explainDiscard(event.cause)));
        break;
      }
      case "StreamWaitEnded":
        for (const hit of this.#ofStream(event.key, "stream").filter(({ rule }) => rule.spec.name === event.rule)) {
          if (event.releasedBy === undefined) hit.miss("the stream was cut while it waited");
          if (hit.waitEnded(event.releasedBy) || hit.settled) this.#forget(hit);
        }
        break;
      case "StreamCreditSpent":
        for (const hit of this.#lasting) if (hit.rule.spec.name === event.rule) this.#settle(hit, () => hit.reached());
        break;
      case "PeerClosed":
        if (event.endsSession && (event.failed || event.code !== 0n))
          for (const hit of this.#onUnits()) hit.gaveUp(event.from);
        break;
      case "Shaped":
        for (const hit of this.#lasting) if (hit.rule.spec.name === event.class) this.#settle(hit, () => hit.reached());
        break;
      case "StreamEnded":
        if (event.end.kind === "Fin") break;
        for (const hit of this.#ofStream(event.key, "stream"))
          this.#settle(hit, () => hit.miss("the stream was cut while it waited"));
        break;
      case "Impairment": {
        const { impairment } = event;
        if (impairment.kind !== "QueuedBytesAtTeardown") break;
        for (const hit of [...(this.#byStream.get(event.key ?? "") ?? [])]) {
          if (hit.awaits === "stream" || impairment.cause !== "action")
            this.#settle(hit, () => hit.cut(explainDiscard(impairment.cause)));
        }
      }
    }
  }

  /** Whether a rule still makes a unit wait that came from the same side as `unit`, and no later. */
  holds({ from, event }: Observation): boolean {
    return this.#onUnits().some(
      ({ isWaiting, unit }) => isWaiting && unit.from === from && unit.event.seq <= event.seq,
    );
  }

  end(): void {
    for (const hit of this.#lasting)
      hit.miss(
        hit.awaits === "credit" ? "the peer never used up the stream credit that it had" : "no object had to wait",
      );
    for (const hit of [...this.#onUnits(), ...this.#unitless]) hit.cut("the session ended first");
  }

  #onUnits(): Hit[] {
    return [...this.#byUnit.values(), ...[...this.#byStream.values()].flatMap((hits) => [...hits])];
  }

  #told(event: Outcome): void {
    const index = event.unit === undefined ? this.#unitless.findIndex(({ rule }) => rule.spec.name === event.rule) : -1;
    const hit = index >= 0 ? this.#unitless.splice(index, 1)[0] : this.#byUnit.get(event.unit ?? -1);
    if (!hit) return;
    hit.told(event);
    const { awaits } = hit;
    if (hit.settled || (awaits && awaits !== "unit")) this.#forget(hit);
    if (hit.settled) return;
    if (awaits === "credit" || awaits === "pacing") this.#lasting.add(hit);
    else if (typeof awaits === "object") this.#byUnit.set(awaits.sent, hit);
    else if (
      event.key &&
      (awaits === "stream" || (awaits && event.type === "ActionApplied" && event.action === "DropElide"))
    ) {
      this.#byStream.set(event.key, (this.#byStream.get(event.key) ?? new Set()).add(hit));
    }
  }

  #ofStream(key: string | undefined, awaits: Hit["awaits"]): Hit[] {
    const hits = this.#byStream.get(key ?? "");
    return hits ? [...hits].filter((hit) => hit.awaits === awaits) : [];
  }

  #settle(hit: Hit, how: () => void): void {
    this.#forget(hit);
    how();
  }

  #forget(hit: Hit): void {
    const { awaits, unit } = hit;
    const key = unit.key ?? "";
    for (const seq of [unit.event.seq, typeof awaits === "object" ? awaits.sent : -1])
      if (this.#byUnit.get(seq) === hit) this.#byUnit.delete(seq);
    this.#lasting.delete(hit);
    if (this.#byStream.get(key)?.delete(hit) && this.#byStream.get(key)?.size === 0) this.#byStream.delete(key);
  }
}
