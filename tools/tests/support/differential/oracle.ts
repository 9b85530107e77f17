// Judges one run. The same rules judge the direct run, which shows that what they call sure really is.

import type { ProxyEvent, Side } from "@moqtap/engine";
import { TAG_OFFSET } from "./content.js";
import { FAREWELLS, type Flow, other, SIDES, type Trace } from "./trace.js";

const DEFAULT_STREAM_WINDOW = 2 ** 20;
/** What any UDP socket's buffer holds. Past it, a busy machine may drop a datagram on loopback. */
const SOCKET_BUFFER_BYTES = 80_000;

/** What a peer is sure to get and has not got yet. */
export function owed(trace: Trace): string[] {
  return [
    ...trace.flows.flatMap((flow) => [...owedToReceiver(trace, flow), ...owedToSender(trace, flow)]),
    ...SIDES.flatMap((side) => owedDatagrams(trace, side)),
  ];
}

/** Everything that is wrong with a finished run. `events` are the proxy's, where it has an observer. */
export function judge(trace: Trace, events?: readonly ProxyEvent[]): string[] {
  return [
    ...new Set(trace.faults),
    ...owed(trace),
    ...trace.flows.flatMap(invented),
    ...SIDES.flatMap((side) => [...wrongClose(trace, side), ...wrongOrder(trace, side)]),
    ...(events ? trace.flows.flatMap((flow) => unreported(trace, flow, events)) : []),
    ...(events ? SIDES.flatMap((side) => unreportedDatagrams(trace, side, events)) : []),
  ];
}

/**
 * Whether the stream is sure to get credit. Once its opener has closed, credit comes back only from unidirectional
 * streams that are sure to end. The proxy may have acknowledged one that a direct peer would never have let in.
 */
function getsCredit(trace: Trace, flow: Flow): boolean {
  const { credit } = trace.plan[flow.to];
  const { opened, closed } = trace[flow.from];
  if (credit === undefined || !closed || flow.kind === "reply") return true;
  const earlier = opened.slice(0, opened.indexOf(flow)).filter(({ kind }) => kind === flow.kind);
  const ends = (each: Flow): boolean => (closed === "patiently" ? each.ended !== undefined : each.finAcknowledged);
  return earlier.filter((each) => each.kind === "bidi" || !ends(each)).length < credit;
}

/** The bytes before a stream's tag cannot be told from another stream's. */
function mostReceived(flow: Flow): number {
  return flow.receivedOn === undefined ? TAG_OFFSET : flow.received;
}

function owedToReceiver(trace: Trace, flow: Flow): string[] {
  if (flow.stopped || trace[flow.to].closed || !getsCredit(trace, flow)) return [];
  const abrupt = trace[flow.from].closed === "abruptly";
  if (flow.ended === "reset") {
    return abrupt || flow.heardEnd !== undefined ? [] : [`${flow.name}: its reset did not arrive`];
  }
  const bytes = abrupt ? flow.acknowledged : flow.written;
  if (mostReceived(flow) < bytes) return [`${flow.name}: ${flow.received} bytes arrived, and ${bytes} were sure to`];
  const fin = abrupt ? flow.finAcknowledged : flow.ended === "fin";
  return fin && flow.heardEnd === undefined ? [`${flow.name}: its FIN did not arrive`] : [];
}

/** A stop races with the sender's own ending, so it is sure only where there is none. */
function owedToSender(trace: Trace, flow: Flow): string[] {
  if (!flow.stopped || !flow.send || flow.plan.ending !== "none" || flow.heardStop !== undefined) return [];
  return trace[flow.from].closed || trace[flow.to].closed === "abruptly"
    ? []
    : [`${flow.name}: its stop did not arrive`];
}

function losesNoDatagrams(trace: Trace, from: Side): boolean {
  const { route, path } = trace.plan;
  if (route === "memory" || route === "h2") return true;
  const streams = trace.flows.filter((flow) => flow.from === from).map((flow) => flow.content.length);
  return !path?.loss && sum(streams) + sizeOf(trace[from].datagramsSent) <= SOCKET_BUFFER_BYTES;
}

function owedDatagrams(trace: Trace, from: Side): string[] {
  const [sender, receiver] = [trace[from], trace[other(from)]];
  if (sender.closed === "abruptly" || receiver.closed || !losesNoDatagrams(trace, from)) return [];
  const [sent, received] = [sender.datagramsSent.length, receiver.datagramsReceived.length];
  return received < sent ? [`${received} of the ${from}'s ${sent} datagrams arrived`] : [];
}

function invented(flow: Flow): string[] {
  const { name, heardEnd, heardStop, ended } = flow;
  const wrong: string[] = [];
  if (heardEnd === "fin" && (ended !== "fin" || flow.received !== flow.written)) {
    wrong.push(`${name}: a FIN that nobody sent came after ${flow.received} bytes`);
  }
  if (typeof heardEnd === "bigint" && (ended !== "reset" || heardEnd !== flow.resetCode)) {
    wrong.push(`${name}: a reset that nobody sent came, with code ${heardEnd}`);
  }
  if (heardStop !== undefined && (!flow.stopped || heardStop !== flow.stopCode)) {
    wrong.push(`${name}: a stop that nobody sent came, with code ${heardStop}`);
  }
  return wrong;
}

function wrongClose(trace: Trace, side: Side): string[] {
  const { closed, heardClose } = trace[side];
  if (!heardClose) return [`the ${side}'s session did not end`];
  if (closed) return [];
  const { code, reason } = FAREWELLS[other(side)];
  const heard = `${heardClose.by}, ${heardClose.code}, "${Buffer.from(heardClose.reason)}"`;
  const right = trace[other(side)].closed && heard === `peer, ${code}, "${reason}"`;
  return right ? [] : [`the ${side}'s session ended with a close that nobody sent: ${heard}`];
}

function wrongOrder(trace: Trace, from: Side): string[] {
  const wrong: string[] = [];
  const { opened, datagramsSent } = trace[from];
  // HTTP/3 shows a unidirectional stream when its prefix arrives, which need not be in order.
  for (const kind of trace.plan.route === "h3" ? ["bidi"] : ["uni", "bidi"]) {
    const ids = opened.flatMap((flow) => (flow.kind === kind ? (flow.receivedOn ?? []) : []));
    if (ids.some((id, index) => id < (ids[index - 1] ?? 0n)))
      wrong.push(`the ${from}'s ${kind} streams changed places`);
  }
  const places = trace[other(from)].datagramsReceived.map((got) => datagramsSent.findIndex((sent) => sent.equals(got)));
  if (places.some((place, index) => place <= (places[index - 1] ?? -1))) {
    wrong.push(`the ${from}'s datagrams were changed, repeated or reordered: ${places.join(" ")}`);
  }
  return wrong;
}

function streamIdOf(trace: Trace, flow: Flow, events: readonly ProxyEvent[]): bigint | undefined {
  if (flow.kind !== "uni") return flow.sentOn;
  const index = trace[flow.from].opened.filter(({ kind }) => kind === "uni").indexOf(flow);
  for (const event of events) {
    if (event.type !== "StreamOpened" || event.from !== flow.from || event.direction !== "uni") continue;
    return index < 0 ? undefined : event.streamId + 4n * BigInt(index + 1);
  }
  return undefined;
}

/** The bytes that are reported lost from one stream or, with no `streamId`, from datagrams. */
export function reportedLoss(events: readonly ProxyEvent[], from: Side, streamId: bigint | undefined): number {
  return sum(
    events.map((event) => {
      if (event.type !== "Impairment" || event.from !== from || event.streamId !== streamId) return 0;
      const { impairment } = event;
      return impairment.kind === "QueuedBytesAtTeardown" || impairment.kind === "DatagramNotSent"
        ? impairment.bytes
        : 0;
    }),
  );
}

function unreported(trace: Trace, flow: Flow, events: readonly ProxyEvent[]): string[] {
  const streamId = streamIdOf(trace, flow, events);
  if (streamId === undefined) return [];
  const counted = events.map((event) =>
    event.type === "StreamEnded" && event.from === flow.from && event.streamId === streamId ? event.bytes : 0,
  );
  const taken = Math.max(flow.acknowledged, sum(counted));
  // A receiver that stops or closes may itself throw away as much as its window.
  const gaveUp = flow.stopped || trace[flow.to].closed;
  const window = trace.plan[flow.to].streamWindow ?? DEFAULT_STREAM_WINDOW;
  const delivered = mostReceived(flow) + (gaveUp ? window : flow.unread);
  const reported = reportedLoss(events, flow.from, streamId);
  if (reported > flow.written) return [`${flow.name}: ${reported} bytes are reported lost, of ${flow.written} written`];
  if (taken <= delivered + reported) return [];
  return [
    `${flow.name}: the proxy took ${taken} bytes, ${delivered} at most arrived, and ${reported} are reported lost`,
  ];
}

function unreportedDatagrams(trace: Trace, from: Side, events: readonly ProxyEvent[]): string[] {
  const receiver = trace[other(from)];
  if (receiver.closed || !losesNoDatagrams(trace, from)) return [];
  const taken = sum(events.map((event) => (event.type === "Datagram" && event.from === from ? event.size : 0)));
  const [delivered, reported] = [sizeOf(receiver.datagramsReceived), reportedLoss(events, from, undefined)];
  if (taken <= delivered + reported) return [];
  return [
    `the proxy took ${taken} bytes of the ${from}'s datagrams, ${delivered} arrived, and ${reported} are reported`,
  ];
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function sizeOf(datagrams: readonly Buffer[]): number {
  return sum(datagrams.map(({ length }) => length));
}
