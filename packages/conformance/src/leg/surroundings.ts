import type { Side } from "@moqtap/engine";
import TinyQueue from "tinyqueue";
import { LIMITS } from "./limits.js";

/** `waited` is false if the whole wait did not pass, or if a fault may have held the peer's packets back. */
export type Question = (waited: boolean) => void;

/** What both legs of a session share: the time, and the questions that only more of it can settle. */
export class Surroundings {
  /** The time of the event that is being judged. */
  now = 0;
  /** Traffic was held back or lost, so how long something took says nothing of a peer. */
  disturbed = false;
  /** An inbox may have something to tell. */
  hasMail = false;
  /** Who began the session's end. Streams now end in any order. */
  closed: { readonly by: Side | "proxy"; readonly withError: boolean } | undefined;
  readonly #questions = new TinyQueue<{ readonly due: number; readonly ask: Question }>([], (a, b) => a.due - b.due);
  /** No question is due before this. */
  #nextDue = Number.POSITIVE_INFINITY;

  /** Returns false if too many are open. */
  after(ms: number, ask: Question): boolean {
    if (this.#questions.length >= LIMITS.entries) return false;
    this.#questions.push({ due: this.now + ms, ask });
    this.#nextDue = Math.min(this.#nextDue, this.now + ms);
    return true;
  }

  get isWaiting(): boolean {
    return this.#questions.length > 0;
  }

  settleDue(time: number): void {
    while (this.#nextDue <= time) this.#takeNext()?.(!this.disturbed && !this.closed);
  }

  settleAll(): void {
    while (this.#questions.length > 0) this.#takeNext()?.(false);
  }

  #takeNext(): Question | undefined {
    const next = this.#questions.pop();
    this.#nextDue = this.#questions.peek()?.due ?? Number.POSITIVE_INFINITY;
    return next?.ask;
  }
}
