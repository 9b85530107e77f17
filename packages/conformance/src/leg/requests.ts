// Where each request stands on one leg. The engine has already said which request a message is about.

import type { ProxyEvent, Side } from "@moqtap/engine";
import type { MessageRole } from "@moqtap/wire";
import { IdSet } from "./id-set.js";
import { type Deed, type Leg, otherSide, perSide } from "./leg.js";
import { LIMITS, recentMap } from "./limits.js";
import type { Message } from "./message.js";
import { Request } from "./request.js";

export type EventOf<Type> = Extract<ProxyEvent, { type: Type }>;

export const REQUEST_ROLES: ReadonlySet<MessageRole> = new Set([
  "subscribe",
  "publish",
  "fetch",
  "track-status",
  "publish-namespace",
  "subscribe-namespace",
  "subscribe-tracks",
]);

const REPLY_ROLES: ReadonlySet<MessageRole> = new Set(["subscribe-ok", "fetch-ok", "request-ok", "request-error"]);

const CANCEL_ROLES: ReadonlySet<MessageRole> = new Set([
  "unsubscribe",
  "fetch-cancel",
  "unsubscribe-namespace",
  "publish-namespace-done",
  "publish-namespace-cancel",
]);

const UNKNOWN_COUNT = 2n ** 62n - 1n;

/** A message, with what it did to its request. For an update and its reply, `request` is the update. */
export type Step = Message &
  (
    | { readonly does: "request" | "update" | "accept" | "refuse" | "reply-again"; readonly request: Request }
    | { readonly does: "other"; readonly request: Request | undefined }
  );

/** The end of one direction of a control or request stream. `by` ended it. */
export interface Ending extends Deed {
  readonly kind: "Fin" | "Reset" | "Stopped";
  readonly key: string;
  readonly onControlStream: boolean;
  readonly number: number | undefined;
}

/** A set of rules that follows the control plane. */
export interface ControlRules {
  message(step: Step): void;
  ended?(ending: Ending, request: Request | undefined): void;
}

export class Requests {
  readonly ids: Record<Side, IdSet>;
  readonly #leg: Leg;
  readonly #byId = perSide(() => new Map<bigint, Request>());
  readonly #byNumber = recentMap<number, Request>(LIMITS.requests, (request) => this.#forget(request));
  #forgotAny = false;

  constructor(leg: Leg) {
    this.#leg = leg;
    const byParity = leg.codec.traits.requestIds === "by-parity";
    this.ids = perSide((side) => new IdSet(byParity && side === "relay" ? 1n : 0n, byParity ? 2n : 1n));
  }

  byNumber(number: number | undefined): Request | undefined {
    if (number === undefined) return undefined;
    const request = this.#byNumber.get(number);
    if (!request && this.#forgotAny) this.#leg.forgot();
    return request;
  }

  /** For a message that names a second request, which no event resolves. */
  byId(requester: Side, id: bigint | undefined): Request | undefined {
    return id === undefined ? undefined : this.#byId[requester].get(id);
  }

  /** Whether neither side has ever used `id`. */
  isUnknown(id: bigint): boolean {
    return this.ids.client.lacks(id) && this.ids.relay.lacks(id);
  }

  /** Every request that is remembered. */
  all(): Iterable<Request> {
    return this.#byNumber.values();
  }

  follow(message: Message): Step {
    const { role, by, seq } = message;
    if (REQUEST_ROLES.has(role))
      return { ...message, does: "request", request: this.#keep(message, new Request(message)) };
    if (role === "request-update") return { ...message, does: "update", request: this.#update(message) };
    const request = this.byNumber(message.number) ?? this.#byNamespace(message);
    if (request && REPLY_ROLES.has(role)) return this.#reply(message, request);
    const moment = { by, seq, time: this.#leg.surroundings.now };
    if (request && CANCEL_ROLES.has(role)) request.cancelled ??= moment;
    if (request && role === "publish-done" && !request.done) {
      request.done = moment;
      const { streamCount } = message.facts;
      // The value for "unknown" is the largest varint.
      if (streamCount !== undefined && streamCount < UNKNOWN_COUNT) request.streamCount = streamCount;
    }
    if (request && role === "goaway" && !message.onControlStream) request.migrating = true;
    return { ...message, does: "other", request };
  }

  /** Call it after the rules have seen the ending. */
  ended({ kind, by, seq }: Ending, request: Request): void {
    const { codec, surroundings } = this.#leg;
    const finCancels = codec.traits.requestsEndBy === "stream-end" && request.role === "subscribe" && by === request.by;
    if (kind !== "Fin" || finCancels) request.cancelled ??= { by, seq, time: surroundings.now };
    // A subscriber's FIN says only that it will send no update.
    else if (!request.isSubscription || by === request.publisher) request.finished = true;
  }

  #update(message: Message): Request {
    const { by, number, facts, onControlStream } = message;
    const { relatedRequestId } = facts;
    if (relatedRequestId === undefined && onControlStream) return this.#updating(message, this.byNumber(number));
    const target =
      relatedRequestId === undefined
        ? this.#onStreamOf(message)
        : (this.byId(by, relatedRequestId) ?? this.byId(otherSide(by), relatedRequestId));
    const update = this.#updating(message, target);
    if (relatedRequestId !== undefined) return this.#keep(message, update);
    const unanswered = this.#leg.has("update-reply") ? target?.unansweredUpdates[by] : undefined;
    if (!target || !unanswered || target.forgotten) return update;
    if (unanswered.push(update) > LIMITS.updates) this.#forget(target);
    return update;
  }

  #updating(message: Message, target: Request | undefined): Request {
    if (target) target.updated = true;
    return new Request(message, target);
  }

  /** An update with an ID has a number of its own, so the request is that of its stream. */
  #onStreamOf({ streamNumber, number }: Message): Request | undefined {
    return this.byNumber(streamNumber ?? number);
  }

  #reply(message: Message, request: Request): Step {
    const { by, seq, role } = message;
    const isFirst = by !== request.by && !request.answer;
    const answered = isFirst ? request : request.unansweredUpdates[otherSide(by)].shift();
    if (!answered) return { ...message, does: request.forgotten ? "other" : "reply-again", request };
    const accepted = role !== "request-error";
    answered.answer = { by, seq, accepted };
    if (answered.target && !accepted) answered.target.updateRefused = true;
    return { ...message, does: accepted ? "accept" : "refuse", request: answered };
  }

  /** Some drafts end a namespace request by its name, and the engine gives that no number. */
  #byNamespace(message: Message): Request | undefined {
    if (!CANCEL_ROLES.has(message.role) || !message.facts.namespace) return undefined;
    const { name } = new Request(message);
    const role = message.role === "unsubscribe-namespace" ? "subscribe-namespace" : "publish-namespace";
    const by = message.role === "publish-namespace-cancel" ? otherSide(message.by) : message.by;
    for (const each of this.all()) {
      if (each.role === role && each.by === by && each.name === name && !each.mayBeOver) return each;
    }
    return undefined;
  }

  #keep({ number }: Message, request: Request): Request {
    if (number === undefined) return request;
    const replaced = this.#byNumber.peek(number);
    if (replaced) this.#forget(replaced);
    this.#byNumber.set(number, request);
    if (request.id !== undefined) this.#byId[request.by].set(request.id, request);
    return request;
  }

  #forget(request: Request): void {
    this.#forgotAny = true;
    const lasts = request.isSubscription || !request.answer;
    if (lasts && !request.mayBeOver) this.#leg.forgot();
    request.forgotten = true;
    if (this.byId(request.by, request.id) === request) this.#byId[request.by].delete(request.id as bigint);
  }
}
