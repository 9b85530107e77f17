// A run with faults, and what those faults excuse.

import type { Side } from "@moqtap/engine";
import type { Fault } from "../faults/fault.js";
import { groupBy, highest } from "../traffic/lists.js";
import { type Norm, played } from "../traffic/norm.js";
import { belongsTo, type Request } from "../traffic/requests.js";
import type { Hit, Trace } from "../traffic/trace.js";
import { endOf, other, type Unit } from "../traffic/unit.js";

/** A player may skip a group that is this late, once it has a newer one. */
const STALE_MS = 500;
/** A unit that took longer to pass has been held up. */
const WAITED_MS = 100;
/** Time for a peer to work off what was held up. */
const SETTLING_MS = 500;

export type Expectation = Readonly<Record<string, unknown>>;

export interface Symptom {
  /** Failures of one kind, with one detail, after the same faults, are one finding. */
  readonly kind: "crash" | "violation" | "close" | "storm" | "loss" | "failure" | "exit" | "hang";
  readonly detail?: string;
  /** The detail is the peer's own word for what went wrong, so it is the same bug after any fault. */
  readonly isTelling?: boolean;
  /** It breaks a MUST that the checker cannot prove, since that takes knowing what the fault kept back. */
  readonly isForbidden?: boolean;
  readonly peer: Side;
  /** As a clause. */
  readonly words: string;
  /** When it showed, and on which unit, if that is known. */
  readonly at?: number;
  readonly unit?: Unit;
  /** What a scenario must expect so as to fail on it, beyond the client's exit and its reports of failure. */
  readonly expect?: readonly Expectation[];
  /** `expect` holds from this fault on, and says nothing of a run without it. */
  readonly expectsAfter?: Fault;
}

/** Looks for one kind of misbehaviour. */
export type Oracle = (evidence: Evidence) => Symptom | undefined;

export interface Strike extends Hit {
  readonly fault: Fault & { readonly isLawful: boolean };
}

export interface Manner {
  /** Set for a client that plays on until it is stopped: for how long each run watches it. */
  readonly watchMs: number | undefined;
  /** It fails whenever any media is lost, so that its failing then says nothing. */
  readonly failsOnLoss: boolean | undefined;
  /** How soon it has asked again for a track, by the sort of fault that ended its subscription. */
  readonly retries: ReadonlyMap<string, number>;
}

export const groupKey = ({ name, group }: Pick<Unit, "name" | "group">): string => `${group} ${name}`;

export class Evidence {
  /** The groups that a receiver may go without, in part at least. Each has its lowest subgroup that is not owed. */
  readonly excused = new Map<string, bigint>();
  /** The sessions that a client left for a new one, as a fault invited it to. */
  readonly superseded = new Set<number>();
  /** As the peer that asked has seen them. */
  readonly requests: readonly Request[];
  #troubled: ReadonlySet<string> | undefined;

  constructor(
    readonly trace: Trace,
    readonly norm: Norm,
    readonly manner: Manner,
    readonly strikes: readonly Strike[],
  ) {
    for (const { fault, unit, session, time } of strikes) {
      if (fault.harm === "group" && unit) this.#excuse(unit);
      if (fault.invitesRedial && [...trace.sessions.values()].some((each) => each.time > time))
        this.superseded.add(session);
    }
    for (const unit of trace.swallowed) this.#excuse(unit);
    for (const unit of trace.units) if (this.superseded.has(unit.session.id)) this.#excuse(unit);
    this.#excuseStaleGroups();
    this.requests = trace.requests.map((request) => {
      const strike = strikes.find(
        ({ fault, unit }) => fault.endsRequest === "itself" && unit && belongsTo(unit, request),
      );
      return strike ? { ...request, endedAt: strike.time, endedBy: other(request.asked.from) } : request;
    });
    // No message counts datagrams, so one that the track's end overtakes is as good as lost.
    for (const { units, endedAt, endedBy } of this.requests) {
      for (const unit of units.filter(({ site, from }) => site === "datagram" && from === endedBy))
        if ((unit.leftAt ?? Number.POSITIVE_INFINITY) > endedAt) this.#excuse(unit);
    }
  }

  /** Whether the faults leave it possible to play that track, or with no name all of them. */
  leavesPossible(name?: string): boolean {
    return this.strikes.every(
      ({ fault: { harm, site } }) =>
        harm !== "session" && (harm !== "track" || (name !== undefined && site.unit.name !== name)),
    );
  }

  /** Whether the client got less than in a clean run, through no fault of its own. */
  get hadLoss(): boolean {
    const watched = this.norm.tracks.filter(({ from }) => from === "relay");
    const got = watched.reduce((sum, track) => sum + played(this.trace, track).length, 0);
    const usual = watched.reduce((sum, { pooled }) => sum + pooled.count, 0);
    return this.excused.size > 0 || (got < usual && this.strikes.length > 0);
  }

  /** Whether its group started only once every fault had passed, and what they held up had come. */
  isAfterFaults(unit: Unit): boolean {
    this.#troubled ??= this.#troubledGroups();
    return !this.#troubled.has(groupKey(unit));
  }

  #troubledGroups(): Set<string> {
    const { trace, strikes } = this;
    const passed = strikes.map(({ time, fault: { lasts, site } }) => time + (lasts ? lasts[1] - site.unit.time : 0));
    const waited = trace.units.filter(({ time, leftAt = time }) => leftAt - time > WAITED_MS);
    const calmAt = highest([...passed, ...waited.map(({ leftAt = 0 }) => leftAt)]) + SETTLING_MS;
    return new Set(trace.units.filter(({ time }) => time < calmAt).map(groupKey));
  }

  /** A subgroup may depend on a lower one, and never on a higher. */
  isExcused(unit: Unit): boolean {
    const from = this.excused.get(groupKey(unit));
    return from !== undefined && (unit.subgroup ?? from) >= from;
  }

  #excuse(unit: Unit): void {
    if (!this.isExcused(unit) || unit.subgroup === undefined) this.excused.set(groupKey(unit), unit.subgroup ?? 0n);
  }

  #excuseStaleGroups(): void {
    const data = this.trace.units.filter(({ group }) => group !== undefined);
    for (const own of groupBy(data, ({ session, from, name }) => `${session.id} ${from} ${name}`).values()) {
      const closedAt = this.trace.closes.find(({ session }) => session === own[0].session)?.time;
      for (const unit of own) {
        const { time, leftAt = closedAt ?? this.trace.endedAt, group = 0n } = unit;
        const isStale = leftAt - time > STALE_MS && unit.site !== "stream-end";
        const isStopped = endOf(unit) === "Stopped";
        const by = isStopped ? time : leftAt;
        const isOvertaken = (): boolean => own.some((each) => (each.group ?? 0n) > group && (each.leftAt ?? by) < by);
        // What a publisher has given up is owed by nobody. A relay that gives up by itself is asked about that apart.
        const isGivenUp = endOf(unit) === "Reset" && unit.from === "client";
        if (isGivenUp || ((isStale || isStopped) && isOvertaken())) this.#excuse(unit);
      }
    }
  }
}
