// A peer that plays its half of a case on one connection, and writes what it does and hears into the trace.

import type { Connection, LegOptions, ReceiveStream, SendStream, Side } from "@moqtap/engine";
import { datagram, SETUP, subgroup, TAG_OFFSET } from "./content.js";
import type { BurstPlan, Case, ClosePlan, StreamPlan } from "./plan.js";
import { FAREWELLS, type Flow, other, type PeerTrace, type Trace } from "./trace.js";

/** Calls back after `ms` on the run's clock. */
export type After = (ms: number, callback: () => void) => void;

/** Longer than any run. */
const PATIENT_MS = 600_000;
const NO_BYTES: Uint8Array = new Uint8Array();
const IGNORE = { drain(): void {}, stopped(): void {}, finished(): void {} };

/** What `side` allows its peer. The control stream takes one of the client's bidirectional streams. */
export function legOf(plan: Case, side: Side): LegOptions {
  const { credit, streamWindow } = plan[side];
  return { streamWindow, maxUniStreams: credit, maxBidiStreams: credit && credit + (side === "relay" ? 1 : 0) };
}

export class Actor {
  private readonly own: PeerTrace;
  /** The other peer's SETUP and first stream. */
  private greetingsDue = 2;
  private started = false;
  private stepsDue = 0;
  /** Flows whose last bytes or ending have yet to be acknowledged or, where nothing tells, to leave. */
  private readonly unconfirmed = new Set<Flow>();

  constructor(
    private readonly side: Side,
    private readonly connection: Connection,
    private readonly trace: Trace,
    private readonly after: After,
  ) {
    this.own = trace[side];
    connection.listen({
      uniStream: (stream) => (this.started ? this.accept(stream) : this.readGreeting(stream)),
      bidiStream: ({ receive, send }) => (this.started ? this.accept(receive, send) : this.greet(receive, send)),
      datagram: (bytes) => void this.own.datagramsReceived.push(Buffer.from(bytes)),
      streamsBlocked(): void {},
      closed: (info): void => {
        this.own.heardClose = info;
      },
    });
    if (side === "client") {
      const { receive, send } = connection.openBidi();
      this.greet(receive, send);
    }
  }

  get greeted(): boolean {
    return this.greetingsDue === 0;
  }

  /** It has nothing left to do until it hears more. */
  get idle(): boolean {
    return this.stepsDue === 0;
  }

  private get live(): boolean {
    return !this.own.closed && !this.own.heardClose;
  }

  start(): void {
    const { datagrams = [], close } = this.trace.plan[this.side];
    this.started = true;
    for (const flow of this.trace.flows) {
      if (flow.from !== this.side || flow.kind === "reply") continue;
      this.step((flow.plan as StreamPlan).atMs ?? 0, () => this.open(flow));
    }
    for (const burst of datagrams) this.step(burst.atMs ?? 0, () => this.sendBurst(burst));
    if (close) this.after(close.atMs ?? 0, () => this.closeAs(close));
  }

  close(manner: "patiently" | "abruptly"): void {
    if (!this.live) return;
    for (const flow of this.trace.flows) this.trace.noteAcknowledged(flow);
    this.own.closed = manner;
    const { code, reason } = FAREWELLS[this.side];
    this.connection.close(code, Buffer.from(reason), manner === "patiently" ? PATIENT_MS : 0);
  }

  private closeAs(plan: ClosePlan): void {
    if (!this.live) return;
    if (plan.how !== "acknowledged") {
      // Streams that the close cuts keep their credit, so those that wait for it would never drain.
      const mayDrain = plan.how === "draining" && this.trace.plan[other(this.side)].credit === undefined;
      this.close(mayDrain ? "patiently" : "abruptly");
    } else if (this.idle && this.unconfirmed.size === 0) {
      this.close("patiently");
    } else {
      this.after(2, () => this.closeAs(plan));
    }
  }

  private step(ms: number, act: () => void): void {
    this.stepsDue++;
    this.after(ms, () => {
      this.stepsDue--;
      if (this.live) act();
    });
  }

  /** SETUP, and one empty subgroup, whose stream ID shows the oracle where this transport starts to count. */
  private greet(receive: ReceiveStream, send: SendStream): void {
    send.listen(IGNORE);
    send.write(SETUP[this.side]);
    let length = 0;
    const data = (bytes: Uint8Array): void => {
      length += bytes.length;
      if (length < SETUP[other(this.side)].length) return;
      this.greetingsDue--;
      const first = this.connection.openUni();
      first.listen(IGNORE);
      first.write(subgroup(0, 0));
      first.finish();
    };
    const ended = (): void => void this.trace.faults.push(`the ${this.side} saw the control stream end`);
    receive.listen({ data, end: ended, reset: ended });
    receive.resume();
  }

  private readGreeting(stream: ReceiveStream): void {
    stream.listen({ data(): void {}, end: () => void this.greetingsDue--, reset(): void {} });
    stream.resume();
  }

  private sendBurst({ count, size }: BurstPlan): void {
    const sent = this.own.datagramsSent;
    for (let left = count; left > 0; left--) {
      const bytes = datagram(sent.length, size);
      if (this.connection.sendDatagram(bytes) === "sent") sent.push(bytes);
    }
  }

  private open(flow: Flow): void {
    this.own.opened.push(flow);
    const { send, receive } = flow.reply ? this.connection.openBidi() : { send: this.connection.openUni() };
    flow.sentOn = receive?.id;
    this.play(flow, send);
    if (receive) this.read(receive, () => flow.reply);
  }

  private play(flow: Flow, send: SendStream): void {
    flow.send = send;
    this.unconfirmed.add(flow);
    send.listen({
      drain(): void {},
      stopped: (code) => this.hearStop(flow, code),
      finished: (): void => {
        this.trace.noteAcknowledged(flow, true);
        this.unconfirmed.delete(flow);
      },
    });
    const { writes = 1, gapMs = 0, endAfterMs } = flow.plan;
    const write = (left: number): void => {
      const piece = flow.content.subarray(flow.written).subarray(0, (flow.content.length - flow.written) / left);
      send.write(piece);
      flow.written += piece.length;
      if (left > 1) this.step(gapMs, () => write(left - 1));
      else if (endAfterMs === undefined) this.end(flow, send);
      else this.step(endAfterMs, () => this.end(flow, send));
    };
    write(writes);
  }

  private hearStop(flow: Flow, code: bigint): void {
    flow.heardStop = code;
    this.unconfirmed.delete(flow);
  }

  private end(flow: Flow, send: SendStream): void {
    flow.ended = flow.plan.ending === "none" ? undefined : (flow.plan.ending ?? "fin");
    this.trace.noteAcknowledged(flow);
    if (flow.ended === "reset") send.reset(flow.resetCode);
    if (flow.ended === "fin") send.finish();
    else void send.flushed().then(() => this.unconfirmed.delete(flow));
  }

  /** A stream of the other peer's is known by its tag or, if a reset comes first, by that code. */
  private accept(receive: ReceiveStream, send?: SendStream): void {
    let earlyStop: bigint | undefined;
    send?.listen({
      ...IGNORE,
      stopped(code): void {
        earlyStop = code;
      },
    });
    const kind = send ? "bidi" : "uni";
    this.read(receive, (head, code) => {
      const flow = this.trace[other(this.side)].opened.find(
        (each) => each.kind === kind && (each.tag === head[TAG_OFFSET] || each.resetCode === code),
      );
      if (!flow?.reply || !send) return flow;
      flow.reply.sentOn = receive.id;
      if (this.live) this.play(flow.reply, send);
      if (earlyStop !== undefined) this.hearStop(flow.reply, earlyStop);
      return flow;
    });
  }

  private read(stream: ReceiveStream, identify: (head: Uint8Array, code?: bigint) => Flow | undefined): void {
    const fault = (text: string): void => void this.trace.faults.push(text);
    let flow: Flow | undefined;
    let head = NO_BYTES;
    const take = (bytes: Uint8Array, code?: bigint): void => {
      if (flow) {
        this.compare(flow, bytes);
        return;
      }
      head = Buffer.concat([head, bytes]);
      flow = identify(head, code);
      if (flow) this.adopt(flow, stream, head);
      else if (head.length > TAG_OFFSET) fault(`the ${this.side} got a stream that nobody sent`);
    };
    const hearEnd = (end: "fin" | bigint, unread = 0): void => {
      take(NO_BYTES, end === "fin" ? undefined : end);
      if (flow) Object.assign(flow, { heardEnd: end, unread });
      else fault(`the ${this.side} got a stream that nobody sent, ending with ${end}`);
    };
    stream.listen({
      data: (bytes) => take(bytes),
      end: () => hearEnd("fin"),
      reset: (code, details) => hearEnd(code, details?.unreadBytes),
    });
    const { readAfterMs } = this.trace.plan[this.side];
    if (readAfterMs === undefined) stream.resume();
    else this.after(readAfterMs, () => stream.resume());
    take(NO_BYTES);
  }

  private compare(flow: Flow, bytes: Uint8Array): void {
    const wanted = flow.content.subarray(flow.received, flow.written).subarray(0, bytes.length);
    if (!wanted.equals(bytes)) this.trace.faults.push(`${flow.name} is not what was written`);
    flow.received += bytes.length;
  }

  private adopt(flow: Flow, stream: ReceiveStream, head: Uint8Array): void {
    this.compare(flow, head);
    if (flow.receivedOn !== undefined) this.trace.faults.push(`${flow.name} arrived twice`);
    flow.receivedOn = stream.id;
    const { pauseMs, stopAfterMs } = flow.plan;
    if (pauseMs !== undefined) {
      stream.pause();
      this.after(pauseMs, () => stream.resume());
    }
    if (stopAfterMs === undefined) return;
    this.step(stopAfterMs, () => {
      if (flow.heardEnd !== undefined) return;
      this.trace.noteAcknowledged(flow);
      flow.stopped = true;
      stream.stop(flow.stopCode);
    });
  }
}
