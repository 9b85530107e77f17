import type { SetupLocation } from "@moqtap/wire";
import type { Clock, Timer } from "../clock.js";
import type { LatenessRecorder, Totals } from "../counters.js";
import type { EventBody, LegInfo } from "../events.js";
import type { Hook, SessionControl, Side } from "../hook/hook.js";
import type { EngineOptions, Limits } from "../options.js";
import type { Redactor } from "../secrets/redactor.js";
import type { SessionShaper, Shaper } from "../shaping/shaper.js";
import type { Connection } from "../transport.js";
import { ControlStreams } from "./control-streams.js";
import { DatagramPath } from "./datagrams.js";
import { DraftDetector } from "./draft-detector.js";
import { Executor } from "./executor.js";
import { Lifetime } from "./lifetime.js";
import { SessionMemory } from "./memory.js";
import { Reporter } from "./reporter.js";
import { SessionActions } from "./session-control.js";
import { otherSide, perSide, SIDES } from "./sides.js";
import { StreamTable } from "./streams.js";
import { TrackDirectory } from "./tracks.js";

/** What all sessions of an engine have in common. */
export interface Shared {
  readonly options: EngineOptions;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly totals: Totals;
  readonly lateness: LatenessRecorder;
  readonly shaper: Shaper;
  readonly redactor: Redactor;
  nextSeq(): number;
  emit(sessionId: number, body: EventBody): number;
}

export interface SessionOptions {
  readonly client: Connection;
  readonly relay: Connection;
  readonly remoteAddress?: string;
  /** The client's path and query, for the SessionStarted event. */
  readonly path?: string;
  /** Given the PATH and AUTHORITY in the client's SETUP, returns what the relay must get. */
  readonly relocate?: (location: SetupLocation) => SetupLocation;
  /** Given the URI in the relay's GOAWAY, returns the one that the client must get. */
  readonly rewriteGoaway?: (uri: Uint8Array) => Uint8Array;
  /** Datagrams toward a side that are larger than this are not sent, and are reported. */
  readonly maxDatagramSize?: Partial<Record<Side, number>>;
}

/** Joins a client's connection to a relay's, and holds the parts that its streams and datagrams share. */
export class Session {
  readonly legs: Readonly<Record<Side, Connection>>;
  readonly limits: Limits;
  readonly totals: Totals;
  /** The engine's clock. An exception from a callback closes this session and no other. */
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly lifetime: Lifetime;
  readonly memory: SessionMemory;
  readonly detector: DraftDetector;
  readonly tracks: TrackDirectory;
  readonly executor: Executor;
  readonly streams: StreamTable;
  readonly shaper: SessionShaper;
  readonly controls: ControlStreams;
  readonly control: SessionControl;
  readonly hook: Hook | undefined;
  /** False when nothing needs the traffic read. It is then pumped as bytes. */
  readonly parses: boolean;
  private readonly datagrams: Readonly<Record<Side, DatagramPath>>;

  constructor(
    readonly id: number,
    readonly shared: Shared,
    readonly options: SessionOptions,
  ) {
    const { clock } = shared;
    this.legs = { client: options.client, relay: options.relay };
    this.limits = shared.limits;
    this.totals = shared.totals;
    this.clock = {
      now: (): number => clock.now(),
      deadline: (time, callback): Timer => clock.deadline(time, this.guard(callback)),
      at: (time, callback): Timer => {
        if (clock.coarse) this.reporter.impairOnce(this, { kind: "CoarseReleaseTimer" });
        return clock.at(time, this.guard(callback));
      },
    };
    this.reporter = new Reporter(id, shared);
    this.lifetime = new Lifetime(this);
    this.memory = new SessionMemory(this);
    this.detector = new DraftDetector(this);
    this.tracks = new TrackDirectory(this);
    this.executor = new Executor(this);
    this.streams = new StreamTable(this);
    this.shaper = shared.shaper.forSession(this);
    this.controls = new ControlStreams(this);
    this.control = new SessionActions(this);
    this.datagrams = perSide((from) => new DatagramPath(this, from));

    const { hook, onEvent, requireDraft } = shared.options;
    this.parses = Boolean(hook || onEvent || this.shaper.active || this.editsControl || requireDraft !== undefined);
    this.announce();
    if (this.parses) this.detector.start();
    this.hook = this.executor.makeHook(hook);
    for (const side of SIDES) this.listen(side);
  }

  /** Whether control messages must be read before they are forwarded. */
  get interceptsControl(): boolean {
    return this.hook?.onControlMessage !== undefined || this.editsControl;
  }

  /** Whether data streams must be read before they are forwarded. */
  get interceptsData(): boolean {
    return Boolean(this.hook?.onObject || this.hook?.onStreamHeader || this.shaper.active);
  }

  /** Wraps a callback from outside, so that an exception in it closes this session and no other. */
  guard<Args extends unknown[]>(callback: (...args: Args) => void): (...args: Args) => void {
    return (...args) => {
      try {
        callback(...args);
      } catch (error) {
        this.lifetime.fail(`internal error: ${error instanceof Error ? error.message : error}`);
      }
    };
  }

  /** Lets go of everything that is still held, and reports it. */
  abandon(): void {
    this.streams.abandon();
    this.controls.abandon();
    for (const side of SIDES) this.datagrams[side].abandon();
    this.shaper.abandon();
  }

  private get editsControl(): boolean {
    return Boolean(this.options.relocate || this.options.rewriteGoaway);
  }

  private announce(): void {
    const describe = ({ kind, protocol, maxDatagramSize }: Connection): LegInfo => ({
      kind,
      protocol,
      maxDatagramSize,
    });
    const { client, relay, remoteAddress, path } = this.options;
    this.reporter.emit({
      type: "SessionStarted",
      client: describe(client),
      relay: describe(relay),
      remoteAddress,
      path: path === undefined ? undefined : this.shared.redactor.url(path),
    });
  }

  private listen(from: Side): void {
    const leg = this.legs[from];
    leg.listen({
      uniStream: this.guard((stream) => this.streams.acceptUni(from, stream)),
      bidiStream: this.guard((stream) => this.streams.acceptBidi(from, stream)),
      datagram: this.guard((bytes) => this.datagrams[from].receive(bytes)),
      streamsBlocked: this.guard((direction) =>
        this.reporter.impairOnce(leg, { kind: "OutOfStreamCredit", direction }, { from: otherSide(from) }),
      ),
      closed: this.guard((info) => this.lifetime.legClosed(from, info)),
    });
  }
}
