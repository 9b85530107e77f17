// Keeps a session coherent after a request's ID was edited, or a request was injected: each peer goes on hearing of
// requests by the numbers that it knows. Until then it only counts.

import type { MessageFacts, References, Traits } from "@moqtap/wire";
import type { Side } from "../hook/hook.js";
import { otherSide, perSide } from "../hook/sides.js";
import type { DraftDetector } from "./draft-detector.js";
import { IdLedger, ownOfInjected } from "./id-ledger.js";
import { recentMap } from "./recent.js";
import { startsRequest } from "./request.js";

/** The numbers that a message can bring into use. */
const NEW_NUMBERS = ["requestId", "trackAlias"] as const;
type NewNumber = (typeof NEW_NUMBERS)[number];
type Numbers = { -readonly [Name in NewNumber | "relatedRequestId"]?: bigint };
type Name = Pick<References, "namespace" | "trackName">;

/** Whether `side` has used one of its own numbers. */
export type Known = Readonly<Record<NewNumber, (side: Side, own: bigint) => boolean>>;

function keyOf(requester: Side, { namespace = [], trackName }: Name): string {
  return [requester, ...namespace, trackName]
    .map((part) => (typeof part === "object" ? Buffer.from(part).toString("hex") : part))
    .join();
}

export class Renumbering {
  readonly #detector: Pick<DraftDetector, "codec">;
  readonly #known: Known;
  #ledgers: { readonly traits: Traits | undefined; readonly of: Record<Side, Record<NewNumber, IdLedger>> } | undefined;
  /** Early drafts answer some requests by name. By the name told: the one that was sent, or none if it was injected. */
  #names: ReturnType<typeof recentMap<string, { readonly sent?: Name }>> | undefined;
  #active = false;
  #hasInjected = false;

  constructor(detector: Pick<DraftDetector, "codec">, known: Known) {
    this.#detector = detector;
    this.#known = known;
  }

  /** Whether traffic must be read before it is forwarded. */
  get active(): boolean {
    return this.#active;
  }

  get hasInjected(): boolean {
    return this.#hasInjected;
  }

  /** `facts` with each number as its owner knows it. `holder` is the side whose numbers they are now. */
  inOwnTerms(from: Side, facts: MessageFacts, holder: Side): MessageFacts {
    if (!this.#active) return facts;
    const numbers: Numbers = {};
    for (const [name, owner, ledger] of this.#numbersIn(from, facts, holder)) {
      if (owner !== holder) numbers[name] = ledger.toOwn(facts[name] as bigint);
    }
    return { ...facts, ...numbers };
  }

  /** The alias on data from `publisher`, as the subscriber knows it. */
  aliasOf(publisher: Side, alias: bigint): bigint {
    if (!this.#active || this.#traits()?.aliasChosenBy !== "subscriber") return alias;
    return this.#of(otherSide(publisher)).trackAlias.toOwn(alias);
  }

  /** The request ID on a fetch stream from `publisher`, as the requester knows it. */
  requestIdOf(publisher: Side, requestId: bigint): bigint {
    const facts = { role: "fetch-ok", requester: "receiver", requestId } as const;
    return this.inOwnTerms(publisher, facts, publisher).requestId as bigint;
  }

  /** What must change in the references of a message that has arrived. Undefined if it answers an injected request. */
  crossing(from: Side, facts: MessageFacts): References | undefined {
    const changes: Numbers = {};
    const fresh = this.#newIn(facts);
    for (const [name, owner, ledger] of this.#numbersIn(from, facts, from)) {
      const sent = facts[name] as bigint;
      const told = owner === from ? ledger.toTold(sent) : ledger.toOwn(sent);
      if (told < 0n) return undefined;
      if (told !== sent && !fresh.some((each) => each === name)) changes[name] = told;
    }
    const { firstUnprocessedRequestId: bound } = facts;
    if (bound !== undefined) {
      const own = this.#of(otherSide(from)).requestId.boundToOwn(bound);
      return own === bound ? changes : { firstUnprocessedRequestId: own };
    }
    if (facts.requestId !== undefined || (facts.role !== "request-ok" && facts.role !== "request-error"))
      return changes;
    const key = keyOf(otherSide(from), facts);
    const named = this.#names?.get(key);
    this.#names?.delete(key);
    return named ? named.sent : changes;
  }

  /** A message goes on, as `told` if it was edited. Returns what must change in the numbers that it brings into use. */
  issue(from: Side, facts: MessageFacts, told: MessageFacts = facts): References {
    const changes: Numbers = {};
    for (const name of this.#newIn(facts)) {
      const [ledger, own, wanted] = [this.#of(from)[name], facts[name] as bigint, told[name]];
      if (wanted === own || wanted === undefined) {
        const issued = ledger.issue(own);
        if (issued !== own) changes[name] = issued;
      } else {
        ledger.bind(own, wanted);
        this.#active = true;
      }
    }
    if (told !== facts && this.#isAnsweredByName(facts) && keyOf(from, told) !== keyOf(from, facts)) {
      this.#name(from, told, { namespace: facts.namespace, trackName: facts.trackName });
    }
    return changes;
  }

  /** Free numbers for a message that is to be injected as if from `from`. */
  spare(from: Side, facts: MessageFacts): References {
    const names = facts.role === "publish" ? NEW_NUMBERS : this.#newIn(facts);
    return Object.fromEntries(names.map((name) => [name, this.#of(from)[name].spare()]));
  }

  injected(from: Side, facts: MessageFacts): void {
    const names = facts.role === "publish" ? NEW_NUMBERS : this.#newIn(facts);
    if (names.length === 0 && !startsRequest(facts)) return;
    for (const name of names) this.#of(from)[name].bind(ownOfInjected(facts[name] as bigint), facts[name] as bigint);
    if (this.#isAnsweredByName(facts)) this.#name(from, facts, undefined);
    this.#active = true;
    this.#hasInjected = true;
  }

  #traits(): Traits | undefined {
    return this.#detector.codec?.traits;
  }

  #of(side: Side): Record<NewNumber, IdLedger> {
    const traits = this.#traits();
    if (!this.#ledgers || this.#ledgers.traits !== traits)
      this.#ledgers = { traits, of: perSide((each) => this.#ledgersFor(each)) };
    return this.#ledgers.of[side];
  }

  #ledgersFor(side: Side): Record<NewNumber, IdLedger> {
    const byParity = this.#traits()?.requestIds === "by-parity";
    // Requests on streams of their own arrive in any order, so their receiver cannot count on turns.
    const inTurn = this.#traits()?.requestStreams !== "all";
    const requests = { first: byParity && side === "relay" ? 1n : 0n, step: byParity ? 2n : 1n, inTurn };
    return {
      requestId: new IdLedger(requests, (own) => this.#known.requestId(side, own)),
      trackAlias: new IdLedger({ first: 0n, step: 1n, inTurn: false }, (own) => this.#known.trackAlias(side, own)),
    };
  }

  #newIn(facts: MessageFacts): NewNumber[] {
    const traits = this.#traits();
    // An update that says by other means what it updates has an ID of its own.
    const isUpdate =
      facts.role === "request-update" && (facts.relatedRequestId !== undefined || traits?.requestStreams === "all");
    const choosesAlias = facts.role === "subscribe" && traits?.aliasChosenBy === "subscriber";
    const isNew = { requestId: isUpdate || startsRequest(facts), trackAlias: choosesAlias };
    return NEW_NUMBERS.filter((name) => isNew[name] && facts[name] !== undefined);
  }

  *#numbersIn(from: Side, facts: MessageFacts, holder: Side): Iterable<[keyof Numbers, Side, IdLedger]> {
    const fresh = this.#newIn(facts);
    if (fresh.includes("trackAlias")) yield ["trackAlias", from, this.#of(from).trackAlias];
    for (const name of ["requestId", "relatedRequestId"] as const) {
      const id = facts[name];
      if (id === undefined) continue;
      const presumed = name === "requestId" && facts.requester === "receiver" ? otherSide(from) : from;
      const owner = name === "requestId" && fresh.includes(name) ? from : this.#ownerOf(id, presumed, holder);
      yield [name, owner, this.#of(owner).requestId];
    }
  }

  /** Parity tells whose a number is, unless an edit gave it the wrong one. */
  #ownerOf(id: bigint, presumed: Side, holder: Side): Side {
    if (this.#traits()?.requestIds !== "by-parity") return presumed;
    if (presumed !== holder && this.#of(presumed).requestId.isTaken(id)) return presumed;
    return id % 2n === 0n ? "client" : "relay";
  }

  #isAnsweredByName(facts: MessageFacts): boolean {
    return startsRequest(facts) && facts.requestId === undefined && this.#traits()?.requestStreams === "none";
  }

  #name(requester: Side, told: Name, sent: Name | undefined): void {
    this.#names ??= recentMap((_, key) => 2 * key.length);
    this.#names.set(keyOf(requester, told), { sent });
    this.#active = true;
  }
}
