// Tells a client of the recording's namespaces, in whichever way its protocol has.

import type { MessageFacts } from "@moqtap/wire";
import type { Exchange } from "../../exchange.js";
import { isUnder, keyOf } from "../../inputs.js";
import { refuse } from "../../refusals.js";
import { hasRole } from "../../session.js";
import type { Announcement } from "../indexing/session-indexer.js";
import type { Stage } from "./stage.js";

type Tuple = readonly Uint8Array[];

const OVERLAP = { code: ["PREFIX_OVERLAP", "NAMESPACE_PREFIX_OVERLAP"], reason: "the prefix overlaps an earlier one" };

export class Namespaces {
  readonly #stage: Stage;
  readonly #known: readonly Announcement[];
  readonly #published = new Set<string>();
  readonly #prefixes = new Map<Exchange, Tuple>();

  constructor(stage: Stage, announcements: readonly Announcement[]) {
    this.#stage = stage;
    this.#known = announcements.flatMap((each) => {
      const namespace = stage.dialect.namespaceOf(each.namespace);
      return namespace ? [{ ...each, namespace }] : [];
    });
    for (const { namespace, unasked } of this.#known) if (unasked) this.#publish(namespace);
  }

  subscribe(request: MessageFacts, exchange: Exchange): void {
    const { codec } = this.#stage.session;
    const { requestId = 0n, namespace: prefix = [] } = request;
    const overlaps = [...this.#prefixes.values()].some((other) => isUnder(other, prefix) || isUnder(prefix, other));
    if (overlaps && OVERLAP.code.some((name) => this.#stage.dialect.hasCode(name))) {
      refuse(codec, exchange, request, OVERLAP);
      return;
    }
    const matching = this.#known.map(({ namespace }) => namespace).filter((each) => isUnder(each, prefix));
    const namespaceCount = BigInt(matching.length);
    exchange.send({ role: "request-ok", answers: "subscribe-namespace", requestId, namespace: prefix, namespaceCount });
    for (const namespace of matching) {
      if (hasRole(codec, "namespace")) exchange.send({ role: "namespace", namespace: namespace.slice(prefix.length) });
      else this.#publish(namespace);
    }
    this.#prefixes.set(exchange, prefix);
    exchange.onAbort = (): void => void this.#prefixes.delete(exchange);
    exchange.onMessage = ({ role, requestId = 0n }): void => {
      if (role === "unsubscribe-namespace") this.#end(exchange);
      if (role === "request-update") exchange.send({ role: "request-ok", answers: role, requestId, namespace: [] });
    };
    // Where every request has a stream and ends by a message, a FIN cancels nothing.
    const { requestStreams, requestsEndBy } = codec.traits;
    if (requestStreams !== "all" || requestsEndBy === "stream-end") exchange.onFin = (): void => this.#end(exchange);
  }

  /** For the drafts on which the message names a prefix, and no request. */
  unsubscribe(prefix: Tuple): void {
    for (const [exchange, each] of this.#prefixes) if (keyOf(each) === keyOf(prefix)) this.#end(exchange);
  }

  #end(exchange: Exchange): void {
    this.#prefixes.delete(exchange);
    exchange.finish();
  }

  #publish(namespace: Tuple): void {
    const { session } = this.#stage;
    if (!hasRole(session.codec, "publish-namespace") || this.#published.has(keyOf(namespace))) return;
    this.#published.add(keyOf(namespace));
    session.request((requestId) => ({ role: "publish-namespace", requestId, namespace }));
  }
}
