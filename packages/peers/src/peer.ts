import { type DraftId, defaultDraft } from "@moqtap/capability";
import { codecFor, installedDrafts, packageOf } from "@moqtap/capability/internal";
import type { Clock, CloseInfo, Connection, ConnectionKind } from "@moqtap/engine";
import type { Codec, GroupOrder, MessageFacts } from "@moqtap/wire";
import { Deferred } from "./deferred.js";
import type { EventBody, PeerEvent } from "./events.js";
import type { Exchange } from "./exchange.js";
import { toBytes } from "./inputs.js";
import { NO_SUCH_TRACK, NOT_SUPPORTED, refuse, UNINTERESTED } from "./refusals.js";
import { Session } from "./session.js";

/** The same termination code on every draft. */
export const INTERNAL_ERROR = 1n;

/** The settings of a publisher or subscriber. */
export interface PeerOptions {
  /** Which end of the connection this is. Either end can publish or subscribe. */
  readonly role: "client" | "server";
  /** Default: the draft that the connection's protocol names, else the default draft. */
  readonly draft?: DraftId;
  /** Stamps events. Default `performance`. */
  readonly clock?: Pick<Clock, "now">;
  /** For a client's SETUP on raw QUIC. */
  readonly path?: string;
  readonly authority?: string;
  readonly onEvent?: (event: PeerEvent) => void;
  /** False keeps `events` and every `objects` empty, so that a long run needs no more memory. Default true. */
  readonly keep?: boolean;
}

type EventOf<Type> = Extract<PeerEvent, { readonly type: Type }>;

function installedCodec(draft: DraftId): Codec {
  const codec = codecFor(draft);
  if (codec !== undefined) return codec;
  throw new Error(`Draft ${draft} is not loaded; import "${packageOf(draft)}" first`);
}

/** What a client of `draft` offers when it dials. A draft that SETUP settles offers nothing over WebTransport. */
export function protocolsFor(draft: DraftId, kind: ConnectionKind): string[] {
  const { protocol, setupVersion } = installedCodec(draft).traits;
  return kind === "webtransport" && setupVersion !== undefined ? [] : [protocol];
}

function draftNamedBy(protocol: string | undefined): DraftId | undefined {
  return installedDrafts().find((draft) => protocolsFor(draft, "webtransport").some((each) => each === protocol));
}

/** What publishers and subscribers share. */
export abstract class Peer {
  readonly draft: DraftId;
  /** Resolves when the peer's SETUP has arrived, or at once where there is none. Requests may be made earlier. */
  readonly ready: Promise<void>;
  readonly closed: Promise<CloseInfo>;
  /** Everything seen so far, in order. */
  readonly events: PeerEvent[] = [];
  protected readonly session: Session;
  protected readonly keep: boolean;
  readonly #closed = new Deferred<CloseInfo>();
  readonly #watchers = new Set<(event: PeerEvent) => void>();
  readonly #role: PeerOptions["role"];

  constructor(connection: Connection, options: PeerOptions) {
    const { role, clock = performance, path, authority, onEvent, keep = true } = options;
    this.draft = options.draft ?? draftNamedBy(connection.protocol) ?? defaultDraft();
    this.keep = keep;
    this.#role = role;
    if (onEvent !== undefined) this.#watchers.add(onEvent);
    this.session = new Session(connection, installedCodec(this.draft), {
      role,
      setup: {
        path: path === undefined ? undefined : toBytes(path),
        authority: authority === undefined ? undefined : toBytes(authority),
      },
      now: () => clock.now(),
      emit: (body) => this.#publish(body.type === "object" ? body : { ...body, time: clock.now() }),
      onRequest: (facts, exchange) => this.onRequest(facts, exchange),
      groupOrderOf: (requestId) => this.groupOrderOf(requestId),
    });
    this.ready = this.session.ready.promise;
    this.closed = this.#closed.promise;
  }

  /** The kept events of one type. */
  eventsOf<Type extends EventBody["type"]>(type: Type): EventOf<Type>[] {
    return this.events.filter((event): event is EventOf<Type> => event.type === type);
  }

  /** The first event, kept or still to come, that fits. Rejects if the session closes without one. */
  waitFor<Type extends EventBody["type"]>(
    type: Type,
    fits: (event: EventOf<Type>) => boolean = () => true,
  ): Promise<EventOf<Type>> {
    const past = this.eventsOf(type).find(fits);
    if (past !== undefined) return Promise.resolve(past);
    return new Promise((resolve, reject) => {
      const watcher = (event: PeerEvent): void => {
        if (event.type !== type || !fits(event as EventOf<Type>)) return;
        this.#watchers.delete(watcher);
        resolve(event as EventOf<Type>);
      };
      this.#watchers.add(watcher);
      void this.closed.then(() => reject(this.session.closeError));
    });
  }

  /** Sends GOAWAY. Only a server may name a URI. */
  goaway(uri = ""): void {
    this.session.afterSetup(() => this.session.write({ role: "goaway", from: this.#role, uri: toBytes(uri) }));
  }

  /** Closes the session, after letting written data leave for `drainMs` at most. */
  close(code: bigint | number = 0, reason = "", drainMs?: number): void {
    this.session.close(BigInt(code), reason, drainMs);
  }

  /** Accepts namespace requests, and refuses those for a track. */
  protected onRequest(facts: MessageFacts, exchange: Exchange): void {
    const { role, requestId = 0n, namespace = [] } = facts;
    if (role === "publish-namespace" || role === "subscribe-namespace") {
      exchange.send({ role: "request-ok", answers: role, requestId, namespace });
    } else {
      const refusal = role === "publish" ? UNINTERESTED : role === "subscribe-tracks" ? NOT_SUPPORTED : NO_SUCH_TRACK;
      refuse(this.session.codec, exchange, facts, refusal);
    }
  }

  protected groupOrderOf(_fetchRequestId: bigint): GroupOrder | undefined {
    return undefined;
  }

  /** Sees each event before the user does. */
  protected abstract observe(event: PeerEvent): void;

  #publish(event: PeerEvent): void {
    if (this.keep) this.events.push(event);
    this.observe(event);
    for (const watcher of this.#watchers) watcher(event);
    if (event.type === "closed") this.#closed.resolve({ by: event.by, code: event.code, reason: event.reason });
  }
}

/** The error for a REQUEST_ERROR or its like. */
export function refusalOf({ code, reason }: MessageFacts): Error {
  return new Error(`The peer refused the request with code ${code}: ${new TextDecoder().decode(reason)}`);
}
