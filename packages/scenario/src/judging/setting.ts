// Whether the run was a test at all: a client came, the relay was there, the draft was right, the traffic had what
// the expectations name, and the proxy itself lost nothing.

import type { ProxyEvent, Track } from "@moqtap/engine";
import { explainImpairment } from "@moqtap/engine/internal";
import type { Codec } from "@moqtap/wire";
import { whyNeverSelects } from "../checking/never-matches.js";
import { atTime, shortened } from "../matching/describe.js";
import { isAmongDrafts, namesMatch, needsDecoding } from "../matching/matching.js";
import { type Observation, type SessionFacts, trackKey } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { Selector } from "../syntax/match.js";
import type { ScenarioSpec } from "../syntax/scenario.js";
import type { Spoiler } from "./peers.js";

const MAX_TRACKS_NAMED = 8;
const MAX_TRACKS_KEPT = 1024;
const MAX_KEPT_NAME_LENGTH = 8192;
const UNPARSED = "no session spoke an installed draft";

/** Refusals of a client that are the relay's doing. */
const RELAY_FAILURES: ReadonlySet<string> = new Set(["unreachable", "bad-address", "certificate"]);
/** A peer that is expected to send one of these is expected to bring its track's name into the traffic. */
const NAMING_ROLES: readonly string[] = [
  "subscribe",
  "fetch",
  "publish",
  "track-status",
  "publish-namespace",
  "subscribe-namespace",
  "namespace",
];

export class Setting {
  sessions = 0;
  /** The first data that the proxy lost without being asked to. */
  ownLoss: Spoiler | undefined;
  readonly #spec: ScenarioSpec;
  readonly #tracks = new Set<string>();
  readonly #codecs = new Set<Codec>();
  readonly #sessionNames = new Set<string>();
  /** The selectors that name a track which has not been seen. */
  readonly #unseen: Set<Selector>;
  readonly #recent = new RecentMap<string, Track>(MAX_TRACKS_KEPT);
  readonly #checked = new WeakSet<Track>();
  #lastRefusal: string | undefined;
  #relayDown: string | undefined;
  #wrongDraft: string | undefined;
  #anyUnparsed = false;

  constructor(spec: ScenarioSpec) {
    this.#spec = spec;
    this.#unseen = new Set(
      spec.expect.flatMap(({ steps }) => steps.filter(({ track, namespace }) => track ?? namespace)),
    );
  }

  get isRelayDown(): boolean {
    return this.#relayDown !== undefined;
  }

  observe(seen: Observation): void {
    const { event, track, session, time } = seen;
    if (event.type === "SessionRefused") {
      this.#lastRefusal = event.reason;
      this.#relayDown = relayFailureIn(event) ?? this.#relayDown;
    } else if (event.type === "ControlMessage") {
      for (const name of session.names) this.#sessionNames.add(name);
      if (track && !this.#checked.has(track)) this.#sawTrack(track);
    } else if (event.type === "SessionEnded") {
      this.#wrongDraft ??= this.#draftProblem(session);
      if (session.codec) this.#codecs.add(session.codec);
      this.#anyUnparsed ||= isUnparsed(session);
    }
    const loss = this.#ownLossIn(event);
    if (loss) this.ownLoss ??= { at: time, reason: `the proxy itself lost data ${atTime(time)}: ${loss}` };
  }

  wrongDraft(open: readonly SessionFacts[]): string | undefined {
    return this.#wrongDraft ?? open.map((session) => this.#draftProblem(session)).find(Boolean);
  }

  problems(open: readonly SessionFacts[]): string[] {
    const refusal = this.#lastRefusal === undefined ? "" : `; one was refused: ${this.#lastRefusal}`;
    const absence = this.sessions === 0 ? `no client came through the proxy${refusal}` : undefined;
    // What was never decoded would meet any "never".
    const isBlind =
      this.#nothingDecoded(open) &&
      this.#spec.expect.some(({ steps, check }) => check.kind !== "metric" && steps.some(needsDecoding));
    const blindness = isBlind ? `the expectations cannot be judged: ${UNPARSED}` : undefined;
    return [this.#relayDown ?? absence, this.wrongDraft(open) ?? blindness].filter((problem) => problem !== undefined);
  }

  /** Whether the run can only be inconclusive, whatever comes. */
  isSpoilt(open: readonly SessionFacts[]): boolean {
    return Boolean(this.#relayDown ?? this.#wrongDraft) || open.some((each) => each.agreed && this.#draftProblem(each));
  }

  /** Why a rule took nothing, with what there was instead. */
  whyUnmatched(open: readonly SessionFacts[], namesTrack: boolean): string {
    if (this.#nothingDecoded(open)) return `nothing matched it; ${UNPARSED}`;
    return `nothing matched it${namesTrack ? this.#listTracks() : ""}`;
  }

  /** Why an expectation could not have matched this traffic, so that it decides nothing. */
  whyBlind({ steps, min, check }: ExpectationSpec, open: readonly SessionFacts[]): string | undefined {
    const codecs = [...new Set([...this.#codecs, ...open.flatMap(({ codec }) => codec ?? [])])];
    if (check.kind === "metric" || codecs.length === 0) return undefined;
    for (const step of steps) {
      const mustAppear = check.kind === "count" && min > 0;
      const isAbsent = (each: NonNullable<Selector["session"]>[number]): boolean =>
        typeof each === "string" ? !this.#sessionNames.has(each) : !mustAppear && (each.min ?? 1) > this.sessions;
      if (step.session?.every(isAbsent)) return this.#noSuchSession(step.session);
      if (!this.#hadTrack(step) && !(mustAppear && namesTrack(step, codecs)))
        return `no session had such a track${this.#listTracks()}`;
      const reasons = codecs.map((codec) => whyNeverSelects(step, codec));
      if (reasons.every(Boolean)) return `it could not match on this draft: ${reasons[0]}`;
    }
    return undefined;
  }

  #noSuchSession([first]: NonNullable<Selector["session"]>): string {
    if (typeof first !== "string") return `there was no session ${first?.min}`;
    return `no session was "${first}": no client sent ${this.#spec.sessions?.[first]?.sends.join(" or ")}`;
  }

  /** `waitFor` brings selectors of its own, which are tried on the tracks that are remembered. */
  #hadTrack(step: Selector): boolean {
    if (!step.track && !step.namespace) return true;
    if (this.#spec.expect.some(({ steps }) => steps.includes(step))) return !this.#unseen.has(step);
    return this.#recent.size >= MAX_TRACKS_KEPT || [...this.#recent.values()].some((track) => namesMatch(step, track));
  }

  #sawTrack(track: Track): void {
    this.#checked.add(track);
    const key = trackKey({ track });
    if (key.length <= MAX_KEPT_NAME_LENGTH) this.#recent.set(key, track);
    for (const step of this.#unseen) if (namesMatch(step, track)) this.#unseen.delete(step);
    if (track.name === undefined || this.#tracks.size > MAX_TRACKS_NAMED) return;
    this.#tracks.add(`"${shortened(track.name)}" in ${shortened(track.namespace.join("/"))}`);
  }

  #listTracks(): string {
    if (this.#tracks.size === 0) return "";
    const named = [...this.#tracks].slice(0, MAX_TRACKS_NAMED).join(", ");
    return `; the tracks were ${named}${this.#tracks.size > MAX_TRACKS_NAMED ? " and more" : ""}`;
  }

  #ownLossIn(event: ProxyEvent): string | undefined {
    if (event.type === "SessionEnded") return event.by === "proxy" && event.failed ? event.reason : undefined;
    if (event.type !== "Impairment") return undefined;
    const { impairment } = event;
    const { network, transport, shaping } = this.#spec;
    const isOwn =
      impairment.kind === "ElideFixupLost" ||
      (impairment.kind === "QueuedBytesAtTeardown" && impairment.cause === "drain-limit" && !shaping && !network) ||
      // A narrow network or a low limit was asked for, and so were the datagrams that it costs.
      (impairment.kind === "DatagramNotSent" && impairment.reason !== "closed" && !network && !transport);
    return isOwn ? explainImpairment(impairment) : undefined;
  }

  #nothingDecoded(open: readonly SessionFacts[]): boolean {
    return this.#codecs.size === 0 && !open.some(({ codec }) => codec) && (this.#anyUnparsed || open.some(isUnparsed));
  }

  #draftProblem({ id, draft, detected }: SessionFacts): string | undefined {
    if (!detected || isAmongDrafts(this.#spec.drafts, draft)) return undefined;
    return `session ${id} spoke ${draft === undefined ? "another protocol" : `draft ${draft}`}, which "drafts" leaves out`;
  }
}

export function relayFailureIn(event: ProxyEvent): string | undefined {
  const isRelays = event.type === "SessionRefused" && RELAY_FAILURES.has(event.cause);
  return isRelays ? `the relay was not available: ${event.reason}` : undefined;
}

function isUnparsed({ detected, codec }: SessionFacts): boolean {
  return detected && codec === undefined;
}

function namesTrack({ role, message = [] }: Selector, codecs: readonly Codec[]): boolean {
  const roles = role ?? message.flatMap((type) => codecs.flatMap(({ messages }) => messages.get(type)?.roles ?? []));
  return roles.some((each) => NAMING_ROLES.includes(each));
}
