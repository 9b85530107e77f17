// What happened in one run of a case. The peers write it and the oracle reads it.

import type { CloseInfo, SendStream, Side } from "@moqtap/engine";
import { contentOf } from "./content.js";
import type { Case, FlowPlan, StreamPlan } from "./plan.js";

export const SIDES = ["client", "relay"] as const;

export function other(side: Side): Side {
  return side === "client" ? "relay" : "client";
}

/** The close of each side. */
export const FAREWELLS: Record<Side, { readonly code: bigint; readonly reason: string }> = {
  client: { code: 3n, reason: "the client is done" },
  relay: { code: 16n, reason: "le relais s'arrête" },
};

/** One direction of one stream. */
export class Flow {
  readonly to: Side;
  readonly content: Buffer;
  readonly resetCode: bigint;
  readonly stopCode: bigint;
  /** The other direction, on the flow that opens a bidirectional stream. */
  reply: Flow | undefined;

  send: SendStream | undefined;
  /** Known to the sender of a bidirectional stream. */
  sentOn: bigint | undefined;
  written = 0;
  ended: "fin" | "reset" | undefined;
  /** What the sender knew to have arrived at the next hop, while the receiver still wanted it. */
  acknowledged = 0;
  finAcknowledged = false;
  heardStop: bigint | undefined;

  receivedOn: bigint | undefined;
  received = 0;
  /** What the receiver's own transport threw away at a reset. */
  unread = 0;
  heardEnd: "fin" | bigint | undefined;
  stopped = false;

  constructor(
    readonly name: string,
    readonly tag: number,
    readonly from: Side,
    readonly plan: FlowPlan,
    readonly kind: "uni" | "bidi" | "reply",
  ) {
    this.to = other(from);
    this.content = contentOf(plan, tag, kind !== "uni");
    this.resetCode = BigInt(1000 + tag);
    this.stopCode = BigInt(2000 + tag);
  }
}

export class PeerTrace {
  /** The flows that it opened, in that order. */
  readonly opened: Flow[] = [];
  readonly datagramsSent: Buffer[] = [];
  readonly datagramsReceived: Buffer[] = [];
  /** How it closed. A patient close lets everything arrive first. */
  closed: "patiently" | "abruptly" | undefined;
  heardClose: CloseInfo | undefined;
}

export class Trace {
  readonly flows: Flow[] = [];
  readonly client = new PeerTrace();
  readonly relay = new PeerTrace();
  /** What a peer could tell at once to be wrong. */
  readonly faults: string[] = [];

  constructor(readonly plan: Case) {
    for (const side of SIDES) {
      for (const [index, stream] of (plan[side].streams ?? []).entries()) {
        const name = `${side}.streams[${index}]`;
        const flow = this.add(name, side, side, stream, stream.reply ? "bidi" : "uni");
        if (stream.reply) flow.reply = this.add(`${name}.reply`, other(side), side, stream.reply, "reply");
      }
    }
  }

  /** Takes note of the acknowledgements so far. Those that follow a stop or the receiver's close mean nothing. */
  noteAcknowledged(flow: Flow, fin = false): void {
    if (flow.stopped || this[flow.to].closed || this[flow.from].closed === "abruptly") return;
    // On HTTP/2, `finished` says only that the FIN is queued.
    flow.finAcknowledged ||= fin && this.plan.route !== "h2";
    const undelivered = flow.finAcknowledged ? 0 : (flow.send?.undeliveredBytes ?? flow.written);
    flow.acknowledged = Math.max(flow.acknowledged, flow.written - undelivered);
  }

  private add(name: string, from: Side, opener: Side, plan: StreamPlan, kind: Flow["kind"]): Flow {
    // Two streams cannot be left open: one that keeps scarce credit for ever, and one that may end in half a unit,
    // which a hook or shaping rightly waits to see whole.
    const keepsCredit = this.plan[other(opener)].credit !== undefined && plan.stopAfterMs === undefined;
    const mustEnd = plan.ending === "none" && (keepsCredit || plan.opaque !== undefined);
    const flow = new Flow(name, this.flows.length + 1, from, mustEnd ? { ...plan, ending: undefined } : plan, kind);
    this.flows.push(flow);
    return flow;
  }
}
