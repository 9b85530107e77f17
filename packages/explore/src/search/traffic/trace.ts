// One run, folded from its events into what the search asks about.

import type { Side } from "@moqtap/engine";
import type { ProxyEvent } from "@moqtap/proxy";
import type { RunReport } from "@moqtap/proxy/internal/running";
import { type Observation, SessionView } from "@moqtap/scenario/internal";
import { type Request, requestsOf } from "./requests.js";
import { isMedia, type Media, roleOf, type Unit } from "./unit.js";

const INSTANT_MS = 0.001;

export interface Close {
  readonly session: Observation["session"];
  readonly by: Side;
  readonly time: number;
  readonly code: bigint;
  readonly reason: string;
  /** No application closed it. */
  readonly failed: boolean;
}

export interface Hit {
  readonly rule: string;
  readonly time: number;
  readonly session: number;
  readonly unit: Unit | undefined;
}

export class Trace {
  readonly units: Unit[] = [];
  readonly media: readonly Media[];
  readonly requests: readonly Request[];
  /** Each session's first event, by its ID. */
  readonly sessions = new Map<number, Observation>();
  /** The peers' closes that ended a session. */
  readonly closes: Close[] = [];
  /** When each ended, by its ID. */
  readonly endedSessions = new Map<number, number>();
  readonly hits: Hit[] = [];
  /** The datagrams that an outage took. */
  readonly swallowed: Unit[] = [];
  /** What the client reported with `fail`. */
  readonly failures: string[] = [];
  readonly #received = new Set<string>();

  constructor(
    readonly result: RunReport & { readonly upstreamError?: unknown },
    events: readonly ProxyEvent[],
    reports: readonly unknown[],
  ) {
    this.#fold(events);
    this.#nameEarlyData();
    this.media = this.units.filter(isMedia);
    this.requests = requestsOf(this.units, this.endedSessions);
    for (const { received, fail } of reports.map(Object)) {
      if (fail !== undefined) this.failures.push(String(fail));
      if (!received) continue;
      const { track, group, object = "all" } = received;
      for (const part of [object, "any"]) this.#received.add(`${group}/${part}/${track}`);
    }
  }

  /** When the run's verdict was fixed. */
  get endedAt(): number {
    return this.result.watchedMs;
  }

  /** With "any", another object of its group will do. */
  wasReported({ name, group, object }: Media, part: bigint | "any" | undefined = object): boolean {
    return this.#received.has(`${group}/${part}/${name}`) || this.#received.has(`${group}/all/${name}`);
  }

  /** When the receiver of `from`'s track in that session unsubscribed or closed, or else when the run ended. */
  leftAt(session: number, from: Side, name: string): number {
    const unsubscribed = this.units.findLast(
      (unit) => unit.session.id === session && unit.name === name && /^(un)?subscribe$/.test(roleOf(unit) ?? ""),
    );
    const isOver =
      unsubscribed && roleOf(unsubscribed) === "unsubscribe" && (unsubscribed.cancel ?? unsubscribed).from !== from;
    const closed = this.closes.find((close) => close.session.id === session);
    return Math.min(isOver ? unsubscribed.time : this.endedAt, closed?.time ?? this.endedAt);
  }

  #fold(events: readonly ProxyEvent[]): void {
    const views = new Map<number, SessionView>();
    const bySeq = new Map<number | undefined, Unit>();
    const startedAt = events.find(({ type }) => type === "SessionStarted")?.time ?? 0;
    for (const event of events) {
      const time = event.time - startedAt;
      // What follows is the client's being stopped, which in a simulation takes no time.
      if (time > this.endedAt - INSTANT_MS && this.result.endedBy !== "exit") return;
      if (event.type === "SessionStarted") views.set(event.sessionId, new SessionView(event.sessionId));
      const seen = views.get(event.sessionId)?.observe(event, time);
      if (!seen) continue;
      if (seen.site && seen.site !== "stream-open") {
        const unit = { ...seen, name: seen.track?.name, leftAt: undefined } as Unit;
        this.units.push(unit);
        bySeq.set(event.seq, unit);
      } else if (event.type === "SessionStarted") {
        this.sessions.set(event.sessionId, seen);
      } else if (event.type === "SessionEnded") {
        this.endedSessions.set(event.sessionId, time);
      } else if (event.type === "Forwarded") {
        const unit = bySeq.get(event.unit);
        if (unit) unit.leftAt = time;
      } else if (event.type === "Discarded" && event.cause === "blackhole") {
        const unit = bySeq.get(event.unit);
        if (unit?.site === "datagram") this.swallowed.push(unit);
      } else if (event.type === "PeerClosed" && event.endsSession) {
        const { from: by, code, reason, failed } = event;
        this.closes.push({ session: seen.session, by, time, code, reason, failed });
      } else if (event.type === "ActionApplied" && event.rule !== undefined) {
        const unit = bySeq.get(event.unit);
        this.hits.push({ rule: event.rule, time, session: event.sessionId, unit });
      }
    }
  }

  #nameEarlyData(): void {
    const keyOf = ({ session, from, trackId }: Unit): string => `${session.id} ${from} ${trackId}`;
    const named = this.units.filter(({ name, trackId }) => name !== undefined && trackId !== undefined);
    const names = new Map(named.map((unit) => [keyOf(unit), unit.name]));
    for (const unit of this.units) unit.name ??= names.get(keyOf(unit));
  }
}
