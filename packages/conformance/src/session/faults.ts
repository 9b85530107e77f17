// What the proxy's own doings mean for the judging of each peer.

import type { Side } from "@moqtap/engine";
import type { MessageRole } from "@moqtap/wire";
import type { Tampering } from "../data/tampering.js";
import { otherSide, PROVOKED } from "../leg/leg.js";
import type { Message } from "../leg/message.js";
import type { EventOf } from "../leg/requests.js";
import type { Surroundings } from "../leg/surroundings.js";
import type { Judge } from "./judge.js";

/** Effects after which nothing is late or missing that a peer waits for. */
const PROMPT: ReadonlySet<string> = new Set([
  "ForwardedVerbatim",
  "Replaced",
  "Edited",
  "Injected",
  "Duplicated",
  "Elided",
]);
/** Effects that leave a message or a stream's end as it was. */
const FAITHFUL: ReadonlySet<string> = new Set(["ForwardedVerbatim", "Sliced", "Blackholed", "SessionClosing"]);
/** Effects that change what a track holds, or where its subgroups end. */
const FALSIFYING: ReadonlySet<string> = new Set(["Replaced", "Edited", "Elided", "StreamFinished"]);

/** Messages that tie data to a track, by whether their sender or their receiver gets that data. */
const DATA_GOES_TO: Partial<Record<MessageRole, "sender" | "receiver">> = {
  subscribe: "sender",
  fetch: "sender",
  "subscribe-ok": "receiver",
  "fetch-ok": "receiver",
  publish: "receiver",
};

export class Faults {
  constructor(
    private readonly judges: Readonly<Record<Side, Judge>>,
    private readonly surroundings: Surroundings,
    private readonly tampering: Tampering,
  ) {}

  /** `onMessages` says that it happened on a control or request stream. */
  applied(event: EventOf<"ActionApplied">, onMessages: boolean): void {
    const { effect, from, unit, site } = event;
    const { kind } = effect;
    if (!PROMPT.has(kind)) this.surroundings.disturbed = true;
    if (kind === "SessionClosing") this.surroundings.closed ??= { by: "proxy", withError: false };
    const judge = this.#waitingFor(unit);
    if (judge && unit !== undefined) {
      this.#redirect(judge, unit, event);
    } else if (site === "Control" || onMessages) {
      if (!FAITHFUL.has(kind) && kind !== "Queued" && kind !== "Injected") this.#provokeBoth();
    } else if (from && FALSIFYING.has(kind)) {
      this.falsified(from, event.key);
    }
  }

  failed({ unit }: EventOf<"ActionFailed">): void {
    if (unit !== undefined) this.#waitingFor(unit)?.inbox.abandon(unit);
  }

  edited({ unit, edit }: EventOf<"MessageEdited">): void {
    const inbox = this.#waitingFor(unit)?.inbox;
    if (edit === "Withheld") inbox?.drop(unit);
    else inbox?.withdraw(unit);
  }

  /** `message` is undefined if the bytes are data, or do not decode. */
  told(event: EventOf<"Told">, message: Message | undefined): void {
    const { from, unit, role, seq } = event;
    const to = otherSide(from);
    const judge = this.judges[to];
    const { leg, inbox } = judge;
    // Data that stands in for other data has had its action's event.
    if (!message && unit !== undefined && !inbox.has(unit)) return;
    if (!message) {
      if (inbox.has(unit)) inbox.drop(unit);
      this.tampering.note(to, undefined);
      leg.excuse(PROVOKED);
      return;
    }
    leg.altered ||= role !== "setup";
    if (event.violation) leg.excuse(PROVOKED);
    // With one ID for two requests, no event can say which of them a later message means.
    if (this.judges[from].collidesWith(message)) this.#provokeBoth();
    const reached = role && DATA_GOES_TO[role];
    if (reached) this.tampering.note(reached === "sender" ? from : to, undefined);
    const tell = (): void => judge.message(message);
    if (inbox.has(unit)) inbox.replace(unit, tell);
    else inbox.add(`told ${seq}`, seq, undefined, tell);
  }

  falsified(from: Side, key: string | undefined): void {
    this.tampering.note(otherSide(from), this.judges[from].trackOn(key));
  }

  #redirect({ leg, inbox }: Judge, unit: number, { effect }: EventOf<"ActionApplied">): void {
    const { kind } = effect;
    if (effect.kind === "Queued") {
      const letsPass = effect.letPass === true;
      leg.altered ||= letsPass;
      inbox.hold(unit, letsPass);
      return;
    }
    inbox.release(unit);
    if (FAITHFUL.has(kind)) return;
    leg.altered = true;
    if (kind === "Dropped") inbox.drop(unit);
    else if (kind === "Replaced" || kind === "Edited") inbox.withdraw(unit);
    else if (kind === "Duplicated") leg.excuse(PROVOKED);
    else this.#provokeBoth();
  }

  /** A stream that the proxy cuts ends for both peers, and no event of theirs says what each made of it. */
  #provokeBoth(): void {
    for (const { leg } of Object.values(this.judges)) leg.excuse(PROVOKED);
  }

  #waitingFor(unit: number | undefined): Judge | undefined {
    const { client, relay } = this.judges;
    return client.inbox.has(unit) ? client : relay.inbox.has(unit) ? relay : undefined;
  }
}
