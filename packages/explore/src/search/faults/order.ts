// QUIC keeps no order between streams, so whatever is on one can be overtaken by what comes next on another.

import type { Site, Sites } from "../traffic/sites.js";
import { other, requestOf, type Unit } from "../traffic/unit.js";
import { cueAt, type Fault, type FaultKind, LONGEST_HOLD_MS, ms, nounOf, ruleAt } from "./fault.js";

/** A receiver need keep only briefly what it cannot use yet. */
const LONGEST_LEAD_MS = 300;
/** Time for the receiver to act on what came first. */
const PAUSE_MS = 50;
const PAUSE_AFTER_MESSAGE_MS = 100;
const PATIENCE_MS = 1000;
/** A peer may send these in any order, even on one stream. */
const ANSWERS: readonly unknown[] = ["subscribe-ok", "fetch-ok", "request-ok", "request-error", "publish-done"];

const sharesStream = (a: Site, b: Site): boolean => a.unit.key !== undefined && a.unit.key === b.unit.key;

/** When data first comes that its receiver cannot place, if `held` keeps back its SUBSCRIBE_OK or one behind it. */
function parkingFrom({ unit: held }: Site, { requests }: Sites): number {
  const isBehind = ({ role, session, key, event }: Unit): boolean =>
    role === "subscribe-ok" && session === held.session && key === held.key && event.seq >= held.event.seq;
  const firsts = requests.flatMap(
    ({ units }) => (units.some(isBehind) && units.find(({ group }) => group !== undefined)) || [],
  );
  return Math.min(...firsts.map(({ time }) => time));
}

function canOvertake(first: Site, held: Site, sites: Sites): boolean {
  const [a, b] = [first.unit, held.unit];
  if (a.session !== b.session || a.from !== b.from || a.event.seq <= b.event.seq) return false;
  if (a.time - b.time > LONGEST_HOLD_MS || sites.mayFollowFrom(a, b)) return false;
  // What follows a stream's header stands for the stream: the header alone is over before the receiver can act.
  if (a.site === "stream-header") return false;
  return (
    !sharesStream(first, held) ||
    (ANSWERS.includes(b.role) && ANSWERS.includes(a.role) && requestOf(a) !== requestOf(b))
  );
}

type Overtaker = [Site, variant: string | undefined];

/** The next message, and the next about its own track. */
function* overtakingMessages(held: Site, later: readonly Site[]): Iterable<Overtaker> {
  const messages = later.filter(({ stream }) => !stream);
  const nextData = held.stream && later.find(({ stream }) => stream?.flow === held.stream?.flow);
  for (const message of new Set([messages[0], messages.find(({ unit }) => unit.name === held.unit.name)])) {
    if (!message || (nextData && message.unit.time - held.unit.time >= LONGEST_LEAD_MS)) continue;
    // The plainest data for a message to overtake is the whole of the stream just before it.
    const isJustBefore = !nextData || nextData.unit.event.seq > message.unit.event.seq;
    const isPlain = !held.stream || (held === held.stream.header && isJustBefore);
    yield [message, isPlain ? undefined : "in part or from further back"];
  }
}

/** Of each track, the start of the next stream, and as much more as comes soon after. */
function* overtakingData(held: Site, later: readonly Site[], sites: Sites): Iterable<Overtaker> {
  for (const flow of sites.flows) {
    const own = later.filter(({ stream }) => stream?.flow === flow);
    const [next] = own;
    if (!next) continue;
    const isOtherTrack = flow.name !== held.unit.name;
    // Tracks run side by side, so only their starts have an order that a receiver could rely on.
    if (isOtherTrack && held.stream && held.phase !== "first") continue;
    if (!isOtherTrack && held.stream && (next.stream?.position ?? 0) > held.stream.position + 1) continue;
    yield [next, isOtherTrack ? `behind ${flow.name}` : undefined];
    if (isOtherTrack) continue;
    const soon = own.filter(({ unit }) => unit.time - next.unit.time <= LONGEST_LEAD_MS);
    const whole = soon.findLast(({ stream }) => stream === next.stream);
    if (whole && whole !== next) yield [whole, "behind a stream"];
    const second = soon.find(({ stream }) => stream !== next.stream);
    if (second && held.unit.site === "stream-header") yield [second, "behind two streams"];
  }
}

function swap(held: Site, first: Site, variant: string | undefined): Fault {
  const plus = first.stream ? PAUSE_MS : PAUSE_AFTER_MESSAGE_MS;
  const timeout = ms(Math.round((first.unit.time - held.unit.time + plus + PATIENCE_MS) / 100) * 100);
  // A held message is the same fault whatever overtakes it. Data that a message overtakes has lost its context.
  const early = first.stream ? "" : `-after-${nounOf(first)}`;
  return {
    name: held.stream ? (early ? `data${early}` : "late-data") : `late-${nounOf(held)}`,
    variant: variant ?? (held.stream || !early ? undefined : early),
    words: `${held.words} arrives after ${first.words}`,
    target: other(held.unit.from),
    harm: "none",
    site: held,
    until: first,
    write(name) {
      const { mark, moment } = cueAt(first, name, plus);
      const until = { ...moment, timeout };
      const hold = { until, ...(sharesStream(first, held) && { letPass: true }) };
      return {
        marks: [mark],
        rules: [ruleAt(held, name, held.unit.site === "stream-header" ? { openWhen: until } : { hold })],
      };
    },
  };
}

/** A relay's request is answered only once a second viewer has asked for the track. */
function* overtakenByViewer(held: Site, { messages }: Sites): Iterable<Fault> {
  const { role, from, name, time } = held.unit;
  const next = messages.find(
    ({ unit }) => unit.role === "subscribe" && unit.from === "client" && unit.name === name && unit.time > time,
  );
  if (role !== "subscribe" || from !== "relay" || !next || next.unit.time - time > LONGEST_HOLD_MS) return;
  yield {
    ...swap(held, next, undefined),
    name: "two-viewers-wait",
    variant: undefined,
    target: "relay",
    weight: "sweeping",
  };
}

export const order: FaultKind = {
  name: "order",
  isLawful: true,
  *derive(sites) {
    const { all } = sites;
    for (const held of sites.messages) yield* overtakenByViewer(held, sites);
    for (const held of all) {
      // To hold any other object is to hold the last one too.
      if (held.unit.site === "object" && held !== held.stream?.objects.at(-1)) continue;
      const latest = parkingFrom(held, sites) + LONGEST_LEAD_MS;
      const later = all.filter((each) => each.unit.time <= latest && canOvertake(each, held, sites));
      for (const [first, variant] of [...overtakingMessages(held, later), ...overtakingData(held, later, sites)])
        yield swap(held, first, variant);
    }
  },
};
