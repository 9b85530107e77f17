// Joins a client's connection to a relay's. It makes the session's parts, gives each the others that it uses, and
// routes what the connections say. No part knows this class.

import type { Clock, Timer } from "../contract/clock.js";
import type { LegInfo } from "../contract/events.js";
import type { EngineOptions, Limits } from "../contract/options.js";
import type { Connection, DrainSignal } from "../contract/transport.js";
import { DatagramPath } from "../datagram/datagram-path.js";
import { Executor } from "../decide/executor.js";
import type { SessionControl, Side } from "../hook/hook.js";
import { otherSide, perSide, SIDES } from "../hook/sides.js";
import { Budget } from "../lifetime/budget.js";
import { type Guard, Lifetime } from "../lifetime/lifetime.js";
import { ContextWaits } from "../protocol/context-waits.js";
import { DraftDetector } from "../protocol/draft-detector.js";
import { Requests } from "../protocol/requests.js";
import type { EventSource } from "../report/event-source.js";
import type { Fates } from "../report/fates.js";
import { Reporter } from "../report/reporter.js";
import { Priorities } from "../sending/priorities.js";
import { SessionShaper, type Shaper } from "../shaping/shaper.js";
import type { ControlEdits } from "../stream/control-edits.js";
import { ControlStreams } from "../stream/control-streams.js";
import { Closing } from "./closing.js";
import { watchLiveness } from "./liveness.js";
import { SessionActions } from "./session-control.js";
import { StreamTable } from "./stream-table.js";

/** What all sessions of an engine have in common. */
export interface Shared {
  readonly options: EngineOptions;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly events: EventSource;
  readonly shaper: Shaper;
}

export interface SessionOptions extends ControlEdits {
  readonly client: Connection;
  readonly relay: Connection;
  readonly remoteAddress?: string;
  /** The client's path and query, for the SessionStarted event. */
  readonly path?: string;
  readonly requestedAt?: number;
  /** Datagrams toward a side that are larger than this are not sent, and are reported. */
  readonly maxDatagramSize?: Partial<Record<Side, number>>;
  /** False for a side that must get no keep-alives. */
  readonly keepAlive?: Partial<Record<Side, boolean>>;
}

export interface Session {
  readonly control: SessionControl;
  readonly closed: Promise<void>;
  streamsOpen(): number;
  queuedBytes(): number;
  shutDown(reason: string): void;
}

export function startSession(id: number, shared: Shared, options: SessionOptions): Session {
  const { limits } = shared;
  const legs = { client: options.client, relay: options.relay };
  const reporter = new Reporter(id, shared.events);
  const guard: Guard = guardedBy((error) => lifetime.crashed(error));
  const clock = sessionClock(shared.clock, guard, reporter);
  const lifetime: Lifetime = new Lifetime(clock, {
    closing: (ending): void => closing.begin(ending),
    blackholeEnded(): void {
      streams.wakeAll();
      closing.checkDrained();
    },
  });
  const budget: Budget = new Budget(limits.maxSessionPendingBytes, reporter, guard, () => closing.checkDrained());
  const basics = { clock, guard, limits, legs, reporter, lifetime, budget };
  const closing: Closing = new Closing(basics, {
    awaitsPeer: (): boolean => streams.awaitsPeer,
    loseSource: (side): void => streams.loseSource(side),
    loseDestination(side, cause): void {
      streams.loseDestination(side, cause);
      datagrams[otherSide(side)].abandon(cause);
    },
    abandon(cause): void {
      streams.abandon(cause);
      controls.abandon();
      for (const side of SIDES) datagrams[side].abandon(cause);
      for (const fates of unsettled) fates.discardRest(cause);
      shaper.abandon();
    },
  });

  announce(reporter, options);
  // The relay's answer counts even where it was kept from the client.
  const detector = new DraftDetector(basics, shared.options, legs.relay.protocol ?? legs.client.protocol);
  const executor = new Executor({ ...basics, detector });
  const shaper = new SessionShaper(shared.shaper, detector, reporter);
  const priorities = new Priorities();
  const waits: ContextWaits = new ContextWaits(
    basics,
    () => executor.hook?.awaitTrackNames === true || shaper.matchesNames || requests.awaitsInjectedAlias,
  );
  const requests: Requests = new Requests(detector, {
    named: (publisher, alias): void => waits.named(publisher, alias),
    learned(request): void {
      waits.learned(request);
      priorities.refresh(request);
    },
  });
  const controls = new ControlStreams({ ...basics, detector, requests });
  const unsettled = new Set<Fates>();
  const parts = {
    ...basics,
    ...{ detector, executor, shaper, priorities, waits, requests, controls, unsettled },
    edits: options,
    markerHasPayloadLength: shared.options.markerHasPayloadLength,
    isWatched: (): boolean => reporter.observed || executor.hook !== undefined || shaper.active,
  };
  const streams: StreamTable = new StreamTable(parts);
  const datagrams = perSide((from) => new DatagramPath(parts, from, options.maxDatagramSize?.[otherSide(from)]));
  const control = new SessionActions({ ...parts, streams });
  executor.install(shared.options.hook, control);

  const passOnDrain = (from: Side, signal: DrainSignal): void => {
    const to = otherSide(from);
    reporter.emit({ type: "DrainSignalled", from, signal });
    lifetime.outsideBlackhole(() => {
      if (!lifetime.reaches(to) || legs[to].signalDrain?.(signal)) return;
      reporter.impair({ kind: "DrainNotForwarded", signal }, { from });
    });
  };
  for (const from of SIDES) {
    const leg = legs[from];
    // A leg may still speak between the session's last event and its own close.
    const live: Guard = (callback) => guard((...args) => closing.over || callback(...args));
    leg.listen({
      uniStream: live((stream) => streams.acceptUni(from, stream)),
      bidiStream: live((stream) => streams.acceptBidi(from, stream)),
      datagram: live((bytes) => datagrams[from].receive(bytes)),
      streamsBlocked: live((direction) =>
        reporter.impairOnce(leg, { kind: "OutOfStreamCredit", direction }, { from: otherSide(from) }),
      ),
      draining: live((signal) => passOnDrain(from, signal)),
      closed: guard((info) => closing.legClosed(from, info)),
    });
  }
  watchLiveness(basics, {
    mayPing: (side): boolean => options.keepAlive?.[side] !== false,
    holdsTraffic: (): boolean => !budget.drained && !streams.awaitsPeer,
    lost: (side, cause): void => closing.peerLost(side, cause),
  });

  return {
    control,
    closed: closing.closed,
    streamsOpen: (): number => streams.size,
    queuedBytes: (): number => budget.queuedBytes,
    shutDown: (reason): void => closing.shutDown(reason),
  };
}

function guardedBy(crashed: (error: unknown) => void): Guard {
  return (callback) =>
    (...args) => {
      try {
        callback(...args);
      } catch (error) {
        crashed(error);
      }
    };
}

/** The engine's clock, with guarded callbacks. */
function sessionClock(clock: Clock, guard: Guard, reporter: Reporter): Clock {
  return {
    now: (): number => clock.now(),
    deadline: (time, callback): Timer => clock.deadline(time, guard(callback)),
    at: (time, callback): Timer => {
      if (clock.coarse) reporter.impairOnce(reporter, { kind: "CoarseReleaseTimer" });
      return clock.at(time, guard(callback));
    },
  };
}

function announce(reporter: Reporter, { client, relay, remoteAddress, path, requestedAt }: SessionOptions): void {
  const describe = ({ kind, protocol, maxDatagramSize }: Connection): LegInfo => ({ kind, protocol, maxDatagramSize });
  if (!reporter.observed) return;
  reporter.emit({
    type: "SessionStarted",
    client: describe(client),
    relay: describe(relay),
    remoteAddress,
    path: path === undefined ? undefined : reporter.redactor.url(path),
    requestedAt,
  });
}
