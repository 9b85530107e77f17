// Holds a trial against its outcome, and the table against the rules. Each check yields its mismatches in words.

import { inspect } from "node:util";
import { Capabilities, type CapCtx, type Support } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { ObjectInfo, ProxyEvent } from "@moqtap/engine";
import type { ObjectHeader } from "@moqtap/wire";
import { CLOSE_REASON } from "./answer.js";
import { type Case, streamFacts, streamOf, unitFacts } from "./cases.js";
import { leadOf, leastWaitOf } from "./outcome.js";
import { rule } from "./rules.js";
import { describeObject, NOTHING, type Shape } from "./traffic.js";
import type { Trial } from "./trial.js";

type Mismatches = Iterable<string>;

function show(value: unknown): string {
  return inspect(value, { breakLength: Number.POSITIVE_INFINITY, depth: 4, compact: true });
}

function hex(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("hex");
}

/** Whether `actual` has everything that `expected` names. Lists must be equally long. */
function matches(actual: unknown, expected: unknown): boolean {
  if (typeof expected !== "object" || expected === null) return actual === expected;
  if (typeof actual !== "object" || actual === null) return false;
  if (Array.isArray(expected) && expected.length !== (actual as unknown[]).length) return false;
  return Object.entries(expected).every(([key, value]) => matches((actual as Record<string, unknown>)[key], value));
}

function* compare(what: string, actual: unknown, expected: unknown): Mismatches {
  if (!matches(actual, expected)) yield `${what}: expected ${show(expected)}, got ${show(actual)}`;
}

/** What the published table says of a case, given `facts`. */
export function verdictOf(testCase: Case, { streamKind: _kind, streamRole: _role, ...facts }: CapCtx): Support {
  const { site, kind, traffic } = testCase;
  const table = Capabilities.forDraft(traffic.draft);
  const stream = streamOf(testCase);
  return stream ? table.supportsOn(site, kind, stream, facts) : table.supports(site, kind, facts);
}

/** The table must agree with the rules, both before the unit is known and after. */
export function* judgeTable(testCase: Case): Mismatches {
  for (const facts of [streamFacts(testCase), unitFacts(testCase)]) {
    const ruling = rule(testCase.site, testCase.kind, facts, testCase);
    yield* compare("the table", verdictOf(testCase, facts), ruling);
  }
}

/** `exact` as in Rig. */
export function* judgeTrial(trial: Trial, exact: boolean): Mismatches {
  yield* judgeHookCall(trial);
  yield* judgeReports(trial);
  yield* judgeImpairments(trial);
  yield* trial.testCase.shape.carrier === "datagram" ? judgeDatagrams(trial) : judgeStream(trial, exact);
  yield* judgeTiming(trial, exact);
  yield* judgeSession(trial);
}

function* judgeHookCall({ testCase, shown, hookCalls, reachesHook }: Trial): Mismatches {
  const { site, shape, payloads, traffic } = testCase;
  if (!reachesHook) yield* compare("calls of the hook", hookCalls, 0);
  if (!shown || site === "StreamOpen") return;
  yield* compare("ctx.draft", shown.ctx.draft, traffic.draft);
  if (site === "Control" || site === "Datagram" || (site === "Object" && payloads !== false)) {
    yield* compare("ctx.raw", hex(shown.ctx.raw ?? NOTHING), hex(shape.target));
  }
  if (site === "Object" && !shape.isStatus) {
    const { payload } = shown.unit as ObjectInfo;
    const expected = payloads === false ? undefined : hex(shape.target.subarray(-shape.payloadLength));
    yield* compare("the payload shown", payload && hex(payload), expected);
  }
}

function* judgeReports({ testCase, outcome, reports, shown, events, reachesHook }: Trial): Mismatches {
  const { site, shape, installed } = testCase;
  const subject = { site, from: shape.from, unit: shown?.ctx.seq };
  const expected = outcome.reports.map((report) => (report.site === "Session" ? report : { ...subject, ...report }));
  yield* compare("the action's events", reports, expected);

  const [queued, released] = reports;
  if (outcome.waits === "time" && shown && queued?.type === "ActionApplied" && queued.effect.kind === "Queued") {
    const due = shown.ctx.arrivedAt + leastWaitOf(outcome);
    if (queued.effect.releaseAt < due) yield `releaseAt is ${due - queued.effect.releaseAt} ms early`;
    if (released && released.time < due) yield `the release was reported ${due - released.time} ms early`;
  }

  const parseErrors = events.filter(({ type }) => type === "ParseError");
  if (!shape.malformed || !installed) yield* compare("parse errors", parseErrors, []);
  else if (reachesHook && site !== "StreamOpen") yield* compare("parse errors", parseErrors.length, 1);
}

function* judgeImpairments({ testCase, outcome, events, stage }: Trial): Mismatches {
  const reportsOf = (kind: string): Extract<ProxyEvent, { type: "Impairment" }>[] =>
    stage.events.filter((event) => event.type === "Impairment").filter(({ impairment }) => impairment.kind === kind);
  // These say what the traffic holds or what a cut left behind, and are no fault of the action.
  const incidental = ["GoawayLeavesProxy"];
  if (outcome.end !== "fin" && (outcome.end !== "open" || outcome.closed !== undefined)) {
    incidental.push("QueuedBytesAtTeardown");
  }
  if (outcome.silent && testCase.site === "Datagram") incidental.push("DatagramNotSent");

  if (!testCase.installed) {
    incidental.push("FramerBypass", "ControlFrameNotDecodable");
    const directions = reportsOf("ControlFrameNotDecodable").map(({ from }) => from);
    yield* compare("ControlFrameNotDecodable, once per direction", directions.sort(), ["client", "relay"]);
  }
  if (!testCase.installed && testCase.site === "Object") {
    const streams = stage.events.filter((event) => event.type === "StreamOpened").filter((e) => e.direction === "uni");
    const dataStreams = streams.slice(testCase.traffic.controlStreams === "unidirectional" ? 2 : 0);
    const bypassed = reportsOf("FramerBypass").map(({ key }) => key);
    yield* compare(
      "FramerBypass, once per stream",
      bypassed,
      dataStreams.map(({ key }) => key),
    );
  }
  const kinds = events.flatMap((event) => (event.type === "Impairment" ? event.impairment.kind : []));
  const others = kinds.filter((kind) => !incidental.includes(kind));
  yield* compare("impairments", others, outcome.impairments ?? []);
}

function* judgeDatagrams({ far, outcome, sink }: Trial): Mismatches {
  const received = far.datagrams.map(({ bytes }) => hex(bytes));
  const expected = outcome.parts.filter((part) => part.length > 0).map(hex);
  if (sink) yield "the far peer got a stream";
  if (outcome.cutAnywhere) expected.length = Math.min(expected.length, received.length);
  // A deferred datagram keeps no order with the next one.
  if (outcome.waits) yield* compare("datagrams", received.sort(), expected.sort());
  else yield* compare("datagrams", received, expected);
}

function* judgeStream({ testCase, outcome, sink, source, far }: Trial, exact: boolean): Mismatches {
  const received = sink?.buffer ?? NOTHING;
  const whole = Buffer.concat(outcome.parts);
  const isReset = typeof outcome.end === "bigint";
  const least = Buffer.concat(leadOf(testCase)).length;
  const mayFallShort = outcome.cutAnywhere || (isReset && !exact);
  const expected = mayFallShort ? whole.subarray(0, Math.max(least, received.length)) : whole;
  yield* compare("bytes", hex(received), hex(expected));

  const neverSeen = outcome.end === "open" && whole.length === 0 ? "open" : "absent";
  const end = sink ? (sink.ending ?? "open") : neverSeen;
  if (!outcome.cutAnywhere) yield* compare("the stream's end", end, outcome.end);
  else if (end === "fin" && received.length < whole.length) yield "a stream that was cut looks complete";

  yield* compare("the stop", source?.stopped?.code, outcome.stopped);
  if (outcome.survivors) yield* compare("survivors", decodeObjects(testCase, received), outcome.survivors);
  yield* compare("datagrams", far.datagrams, []);
}

function decodeObjects({ traffic, shape }: Case, bytes: Uint8Array): string[] {
  const codec = codecFor(traffic.draft);
  const asked = shape.request && codec?.bidiStreamKind(shape.request, false);
  const answer = asked && asked.role !== "unknown" ? asked.createObjectFramer?.({ group: 5n, object: 0n }) : undefined;
  const framer = answer ?? codec?.createStreamFramer();
  if (!framer) throw new Error(`draft ${traffic.draft} is not installed`);
  framer.groupOrder = shape.groupOrder ?? "ascending";
  framer.push(bytes);
  const objects: [ObjectHeader, Uint8Array][] = [];
  for (let frame = framer.next(); frame; frame = framer.next()) {
    if (frame.kind === "object") objects.push([frame.object, frame.bytes.subarray(frame.headerLength)]);
  }
  return objects.map(([{ groupId, subgroupId, objectId, priority, timestamp }, payload]) =>
    describeObject({ groupId, subgroupId, objectId, priority, timestamp }, payload),
  );
}

/** When the target, or whatever stands in its place, reached the peer that it was meant for. */
function arrivalOf({ testCase, outcome, far, sink, source }: Trial, offset: number): number | undefined {
  const { shape, ending } = testCase;
  if (shape.carrier === "datagram") return far.datagrams.find(({ bytes }) => !isFollower(shape, bytes))?.at;
  if (ending === "stop") return source?.stopped?.at;
  return outcome.opensLate ? sink?.openedAt : sink?.timeOf(Buffer.concat(leadOf(testCase)).length + offset);
}

function isFollower({ after }: Shape, datagram: Uint8Array): boolean {
  return Buffer.compare(after, datagram) === 0;
}

function* judgeTiming(trial: Trial, exact: boolean): Mismatches {
  const { outcome, sentAt, releasedAt } = trial;
  const due = releasedAt ?? sentAt + leastWaitOf(outcome);
  const arrival = arrivalOf(trial, outcome.overtakenBy ?? 0);
  if (arrival === undefined) return;
  if (outcome.waits && arrival < due) yield `the unit arrived ${due - arrival} ms early`;
  // A reset waits for the bytes ahead of it to arrive.
  if (exact && arrival > due && typeof outcome.end !== "bigint") yield `the unit arrived ${arrival - due} ms late`;

  const { sliced } = outcome;
  for (let piece = 1; sliced && piece * sliced.bytes < sliced.length; piece++) {
    const early = due + piece * sliced.gap - (arrivalOf(trial, piece * sliced.bytes) ?? 0);
    if (early > 0) yield `piece ${piece} arrived ${early} ms early`;
  }
}

function* judgeSession({ outcome, stage, strays }: Trial): Mismatches {
  const expected =
    outcome.closed === undefined ? undefined : { by: "peer", code: outcome.closed, reason: CLOSE_REASON };
  for (const [side, { closed }] of Object.entries(stage.peers)) {
    yield* compare(`the ${side}'s close`, closed, expected);
  }
  yield* compare(
    "streams that nobody sent, or that a blackhole let through",
    strays.map(({ bytes }) => hex(bytes)),
    [],
  );
}
