// Plays one case on a stage, and records what happened. It waits for what is due, and leaves judging to the judge.

import { Gate, type HookContext, type ProxyEvent } from "@moqtap/engine";
import type { Peer, Received, Sent } from "@moqtap/tests/support/peer";
import { answerOf, PEER_CODE } from "./answer.js";
import type { Case } from "./cases.js";
import { leadOf, type Outcome } from "./outcome.js";
import { isStreamSite } from "./rules.js";
import { type Route, replyTo, type Stage } from "./stage.js";
import { otherSide } from "./traffic.js";

const REPORT_TYPES: readonly ProxyEvent["type"][] = ["ActionApplied", "ActionRefused", "ActionFailed", "HookFailed"];

export class Trial {
  /** What the hook was shown for the target. */
  shown: { readonly unit: unknown; readonly ctx: HookContext } | undefined;
  hookCalls = 0;
  source: Sent | undefined;
  /** When the target, or the stream's end, was sent. */
  sentAt = 0;
  /** When the gate was released, or the awaited stream was ended. */
  releasedAt: number | undefined;
  private route: Route | undefined;
  private readonly firstEvent: number;
  private readonly awaited = { gate: new Gate(), key: "no such stream" };

  constructor(
    readonly stage: Stage,
    readonly testCase: Case,
    readonly outcome: Outcome,
  ) {
    this.firstEvent = stage.events.length;
  }

  /** A control stream reaches StreamOpen only when the session starts. */
  static needsNewStage({ site, shape }: Case): boolean {
    return site === "StreamOpen" && shape.carrier === "control";
  }

  get near(): Peer {
    return this.stage.peers[this.testCase.shape.from];
  }

  get far(): Peer {
    return this.stage.peers[otherSide(this.testCase.shape.from)];
  }

  /** The stream as the far peer has it. */
  get sink(): Received | undefined {
    return this.route?.sink ?? this.far.streams[0];
  }

  /** Streams that nothing accounts for. */
  get strays(): Received[] {
    return [...this.near.streams, ...this.far.streams].filter((stream) => stream !== this.sink);
  }

  get events(): ProxyEvent[] {
    return this.stage.events.slice(this.firstEvent);
  }

  get reports(): ProxyEvent[] {
    return this.events.filter(({ type }) => REPORT_TYPES.includes(type));
  }

  /** Whether the hook can be reached at all. */
  get reachesHook(): boolean {
    const { installed, site } = this.testCase;
    return installed || (site !== "Object" && site !== "Control");
  }

  async play(): Promise<void> {
    const { stage, testCase, outcome } = this;
    const { from } = testCase.shape;
    if (Trial.needsNewStage(testCase)) this.arm();
    if (!stage.peers) await stage.open();
    this.near.streams = [];
    this.far.streams = [];
    this.far.datagrams = [];

    await this.makeRequest();
    const finishLeader = outcome.waits === "stream" ? await this.startLeader() : undefined;
    if (!Trial.needsNewStage(testCase)) this.arm();
    if (testCase.shape.carrier === "datagram") this.sendDatagrams();
    else await this.sendStream();
    if (this.reachesHook) await stage.require("the hook's call", () => this.shown);

    if (outcome.waits === "gate" || outcome.waits === "stream") {
      await stage.barrier(from);
      await this.awaitWhatIsNotHeld();
      await stage.lane.linger();
      this.releasedAt = stage.lane.now();
      this.awaited.gate.release();
      await finishLeader?.();
    }
    await stage.lane.until(() => this.complete());
    if (outcome.silent) {
      this.near.openUni().write(testCase.traffic.marker);
      await stage.lane.linger();
    } else if (outcome.closed === undefined) {
      await stage.barrier(from);
    }
    stage.respond = undefined;
  }

  private arm(): void {
    const { site, shape } = this.testCase;
    const index = site === "Object" || site === "Control" ? shape.index : 0;
    this.stage.respond = (unit, ctx): unknown => {
      if (ctx.from !== shape.from || this.hookCalls++ !== index) return undefined;
      this.shown = { unit, ctx };
      return answerOf(this.testCase, ctx, this.awaited);
    };
  }

  private async makeRequest(): Promise<void> {
    const { stage } = this;
    const { shape, traffic } = this.testCase;
    const asker = otherSide(shape.from);
    if (shape.carrier === "control") {
      this.route = stage.control[shape.from];
      this.route.sink.chunks = [];
    }
    if (!shape.request) return;
    if (shape.carrier === "reply" || traffic.fetchAnsweredOn === "request-stream")
      this.route = replyTo(await stage.send(asker, shape.request, "bidirectional"));
    else if (traffic.requestStreams === "all") await stage.send(asker, shape.request, "bidirectional");
    else await stage.sendOn(stage.control[asker], shape.request);
  }

  /** Opens the stream that SerializeAfter names. */
  private async startLeader(): Promise<() => Promise<void>> {
    const finish = await this.stage.startMarker(this.testCase.shape.from);
    const opened = this.events.findLast((event) => event.type === "StreamOpened");
    if (!opened) throw new Error("a stream was forwarded with no StreamOpened event");
    this.awaited.key = opened.key;
    return finish;
  }

  private sendDatagrams(): void {
    const { target, after } = this.testCase.shape;
    this.sentAt = this.stage.lane.now();
    for (const datagram of [target, after]) {
      const result = this.near.connection.sendDatagram(datagram);
      if (result !== "sent") throw new Error(`the peer's own datagram was not sent: ${result}`);
    }
  }

  private async sendStream(): Promise<void> {
    const { stage, testCase, outcome, near } = this;
    const { site, shape, ending, payloads } = testCase;
    const source = this.route?.source ?? near.open(shape.carrier === "request" ? "bidi" : "uni");
    this.source = source;
    const write = (...parts: Uint8Array[]): void => void source.write(...parts.filter((part) => part.length > 0));

    // A reset may discard what is under way, so what goes before the target arrives first.
    const lead = Buffer.concat(leadOf(testCase));
    write(lead);
    await stage.require("the bytes before the target", () => (this.sink?.buffer.length ?? 0) >= lead.length);

    this.sentAt = stage.lane.now();
    if (site !== "StreamEnd") {
      if (isStreamSite(site)) write(shape.before);
      const split = shape.target.length - Math.floor(shape.payloadLength / 2);
      write(shape.target.subarray(0, split));
      if (payloads === false && this.reachesHook) await stage.require("a call at the header", () => this.shown);
      write(shape.target.subarray(split), shape.after);
    }

    // A stream that has finished can no longer be seen to be stopped.
    const staysOpen = outcome.stopped !== undefined || (shape.carrier === "control" && site !== "StreamEnd");
    if (ending === "reset") source.stream.reset(PEER_CODE);
    else if (ending === "stop") this.sink?.stream.stop(PEER_CODE);
    else if (!staysOpen) source.stream.finish();
  }

  private async awaitWhatIsNotHeld(): Promise<void> {
    if (this.outcome.waits === "stream") {
      await this.stage.require("the peer stream, which SerializeAfter opens at once", () => this.sink);
    } else if (this.testCase.shape.carrier === "datagram") {
      await this.stage.require("the next datagram, which may overtake", () => this.far.datagrams.length > 0);
    }
  }

  private complete(): boolean {
    const { outcome, sink, near, far } = this;
    if (this.reports.length < outcome.reports.length) return false;
    if (outcome.closed !== undefined || near.closed || far.closed) return Boolean(near.closed && far.closed);
    if (this.testCase.shape.carrier === "datagram") {
      return far.datagrams.length >= outcome.parts.filter((part) => part.length > 0).length;
    }
    if (outcome.stopped !== undefined && !this.source?.stopped) return false;
    if (outcome.end === "absent" || sink?.end) return true;
    return outcome.end === "open" && (sink?.buffer.length ?? 0) >= Buffer.concat(outcome.parts).length;
  }
}
