// Random actions on random traffic, against a model written from the documented rules alone.

import fc from "fast-check";
import { expect, test } from "vitest";
import { Action, Gate } from "../src/index.js";
import { DRAFTS, established, hex, join, objectsOf, subgroup, utf8 } from "./rig.js";
import { chunked, cuts, objects, RUNS } from "./traffic.js";

const LIMITS = { maxPendingBytes: 400, maxSessionPendingBytes: 700, maxHoldMs: 250 };
/** A queue is checked between frames, so it may pass its limit by one unit. */
const LARGEST_UNIT = 300;
const GATES = 2;

const time = fc.integer({ min: 0, max: 300 });
const seldom = fc.oneof(fc.constant(null), fc.constant(null), time);
const content = fc.oneof(
  fc.constant({ kind: "pass" }),
  fc.constant({ kind: "drop" }),
  fc.constant({ kind: "invert" }),
  fc.record({ kind: fc.constant("rewrite"), payload: fc.uint8Array({ minLength: 1, maxLength: 250, size: "max" }) }),
  fc.record({ kind: fc.constant("slice"), bytes: fc.integer({ min: 20, max: 90 }), gap: fc.nat(3) }),
);
const plan = fc.oneof(
  { weight: 3, arbitrary: fc.constant({ kind: "nothing" }) },
  { weight: 4, arbitrary: content },
  { weight: 4, arbitrary: fc.tuple(content, time).map(([inner, delay]) => ({ ...inner, delay })) },
  { weight: 2, arbitrary: fc.tuple(content, fc.nat(GATES - 1)).map(([inner, gate]) => ({ ...inner, gate })) },
  { weight: 1, arbitrary: fc.constant({ kind: "refused" }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom("truncate", "finish"), bytes: fc.constantFrom(0, 1) }) },
);
const keepsLength = ({ kind }) => ["nothing", "pass", "invert", "slice", "refused"].includes(kind);
const twelve = (each) => fc.array(each, { minLength: 12, maxLength: 12 });
const stream = fc.record({
  objects,
  plans: fc.oneof(twelve(plan), twelve(plan.filter(keepsLength))),
  cuts,
  gaps: fc.array(fc.nat(6), { minLength: 1, maxLength: 4 }),
  resetAt: seldom,
});
const run = fc.record({
  draft: fc.constantFrom(...DRAFTS),
  payloads: fc.boolean(),
  streams: fc.array(stream, { minLength: 1, maxLength: 4 }),
  gateTimes: fc.array(time, { minLength: GATES, maxLength: GATES }),
  window: fc.constantFrom(64, 1 << 20),
  closeAt: seldom,
});

const inverted = (payload) => payload.map((byte) => ~byte);

function actionOf(plan, payload, gates) {
  const action = {
    nothing: () => undefined,
    pass: () => Action.pass(),
    drop: () => Action.drop(),
    invert: () => Action.replacePayload(inverted(payload)),
    rewrite: () => Action.rewritePayload(plan.payload),
    slice: () => Action.slice(plan),
    refused: () => Action.duplicate(),
    truncate: () => Action.truncate({ bytes: plan.bytes, code: 9 }),
    finish: () => Action.finishStream(plan),
  }[plan.kind]();
  if (plan.delay !== undefined) return action.delayed(plan.delay);
  return plan.gate === undefined ? action : action.held(gates[plan.gate]);
}

/** What the subscriber must get if nothing cuts the stream, and the earliest time for each object. */
function model({ objects, plans }, shownAt, { gateTimes, closeAt }) {
  const expected = [];
  let notBefore = 0;
  for (const [index, { objectId, payload }] of objects.entries()) {
    const plan = plans[index];
    if (plan.kind === "truncate" || plan.kind === "finish") return { expected, terminal: plan.kind };
    const shown = shownAt[index] ?? Number.POSITIVE_INFINITY;
    const gateOpens = Math.min(gateTimes[plan.gate], closeAt ?? Number.POSITIVE_INFINITY);
    const wait = plan.gate === undefined ? (plan.delay ?? 0) : gateOpens - shown;
    notBefore = Math.max(notBefore, shown, shown + Math.min(wait, LIMITS.maxHoldMs) || 0);
    const sent = plan.kind === "invert" ? inverted(payload) : (plan.payload ?? payload);
    if (plan.kind !== "drop") expected.push({ objectId, payload: hex(sent), notBefore });
  }
  return { expected, terminal: undefined };
}

function schedule(r, spec, index) {
  const sent = r.relay.openUni();
  const chunks = chunked(join(subgroup(r.codec, spec.objects, { groupId: BigInt(index) })), spec.cuts);
  let over = false;
  const at = (time, act) => r.clock.at(time, () => over || r.relay.closed || r.closing || act());
  let time = 0;
  for (const [position, chunk] of chunks.entries()) {
    time += spec.gaps[position % spec.gaps.length];
    at(time, () => sent.write(chunk));
  }
  const end = (act) => () => {
    over = true;
    act();
  };
  if (spec.resetAt === null)
    at(
      time,
      end(() => sent.finish()),
    );
  else
    at(
      spec.resetAt,
      end(() => sent.stream.reset(4n)),
    );
}

test("order is kept, nothing is early, memory is bounded, and every byte is delivered, dropped or reported", async () => {
  const property = fc.asyncProperty(run, async (spec) => {
    const gates = spec.gateTimes.map(() => new Gate());
    const shownAt = spec.streams.map(() => []);
    const answered = [];
    const onObject = ({ groupId, indexInStream }, ctx) => {
      const { objects, plans } = spec.streams[groupId];
      shownAt[groupId][indexInStream] = ctx.arrivedAt;
      if (plans[indexInStream].kind !== "nothing") answered.push(ctx.seq);
      return actionOf(plans[indexInStream], objects[indexInStream].payload, gates);
    };
    const r = await established({
      draft: spec.draft,
      hook: { payloads: spec.payloads, onObject },
      limits: LIMITS,
      clientLeg: { client: { streamWindow: spec.window } },
      relayLeg: { client: { streamWindow: 256 } },
    });
    const written = countWrites(r.front.server);
    for (const [index, gate] of gates.entries()) r.clock.at(spec.gateTimes[index], () => gate.release());
    for (const [index, each] of spec.streams.entries()) schedule(r, each, index);
    if (spec.closeAt !== null) {
      r.clock.at(spec.closeAt, () => {
        r.closing = true;
        r.relay.connection.close(0n, utf8(""), 0);
      });
    }
    let peak = 0;
    for (let time = 0; time < 600; time += 7) {
      r.clock.at(time, () => {
        peak = Math.max(peak, r.engine.counters().queuedBytes);
      });
    }
    await r.clock.runUntilIdle();

    expect(peak).toBeLessThanOrEqual(LIMITS.maxSessionPendingBytes + LARGEST_UNIT * 2);
    expect(r.engine.counters()).toMatchObject({ queuedBytes: 0, streamsOpen: spec.closeAt === null ? 2 : 0 });
    expect(r.ofType("SessionEnded").filter(({ failed }) => failed)).toEqual([]);
    for (const [index, each] of spec.streams.entries()) {
      checkStream(r, spec, each, index, shownAt[index]);
      checkAccount(r, spec, each, index, shownAt[index].length, written[index]?.());
    }
    for (const unit of answered) checkReports(r.events.filter((event) => event.unit === unit));
  });
  // Shrinking a case of this size takes longer than any run is given, and would hide the failure.
  await fc.assert(property, { ...RUNS, endOnFailure: true });
});

function checkStream(r, spec, each, index, shownAt) {
  const { expected, terminal } = model(each, shownAt, spec);
  const stream = r.data[index];
  const received = stream ? objectsOf(r.codec, stream) : [];
  const plain = ({ objectId, payload }) => ({
    objectId,
    payload: typeof payload === "string" ? payload : hex(payload),
  });
  expect(received.map(plain)).toEqual(expected.slice(0, received.length).map(plain));
  for (const [position, { firstAt }] of received.entries()) {
    expect(firstAt).toBeGreaterThanOrEqual(expected[position].notBefore);
  }

  const wasCut = each.resetAt !== null || spec.closeAt !== null;
  if (!wasCut)
    expect(stream.end).toMatchObject(terminal === "truncate" ? { kind: "reset", code: 9n } : { kind: "fin" });
  if (!wasCut || stream?.end?.kind === "fin") expect(received).toHaveLength(expected.length);
}

/** For each stream that the engine opens, a way to ask how much of what it wrote is known to have arrived. */
function countWrites(connection) {
  const counts = [];
  const { openUni } = connection;
  connection.openUni = () => {
    const stream = openUni();
    const { write } = stream;
    let written = 0;
    counts.push(() => written - stream.undeliveredBytes);
    stream.write = (bytes) => {
      written += bytes.length;
      write(bytes);
    };
    return stream;
  };
  return counts;
}

/** Where no action changes a length, what arrived and what was reported must add up to what came. */
function checkAccount(r, { payloads }, { objects, plans }, index, shown, written = 0) {
  const ended = r.ofType("StreamEnded").find(({ key }) => key === r.ofType("StreamOpened")[index]?.key);
  if (!ended || !plans.every(keepsLength)) return;
  const reported = r.events
    .filter(({ key, impairment }) => key === ended.key && impairment?.kind === "QueuedBytesAtTeardown")
    .reduce((sum, { impairment }) => sum + impairment.bytes, 0);
  if (payloads || plans[shown - 1]?.kind !== "invert") {
    expect(written + reported).toBe(ended.bytes);
    return;
  }
  // A replacement is queued whole at its object's header. Unread bytes of the payload that it replaces count beside it.
  const replacedTo = join(subgroup(r.codec, objects.slice(0, shown), { groupId: BigInt(index) })).length;
  const notArrived = Math.max(0, replacedTo - ended.bytes);
  expect(written + reported).toBeGreaterThanOrEqual(ended.bytes + notArrived);
  expect(written + reported).toBeLessThanOrEqual(ended.bytes + objects[shown - 1].payload.length);
}

/** An answer has one report, and a deferred one has a second when it is settled. */
function checkReports(events) {
  const reports = events.filter(({ type }) => type.startsWith("Action"));
  expect(reports).toHaveLength(reports[0]?.effect?.kind === "Queued" ? 2 : 1);
}
