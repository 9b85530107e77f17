// Judges how often, or in what order, something happens. It keeps counts and open windows, never the observations.

import type { Timer } from "@moqtap/engine";
import Denque from "denque";
import { atTime, describeEvidence, describeUnit } from "../matching/describe.js";
import { isRedialOf, selects, sessionMatches } from "../matching/matching.js";
import type { Observation, SessionFacts } from "../matching/observation.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import { doubted, failed, type Judge, type Judgement, neverOpened, opensWindow, passed } from "./judge.js";
import type { Peers } from "./peers.js";
import { asksForRedial, asksForReplyTo, requestKeyOf } from "./ties.js";

const WHOLE_RUN = "run";
const MAX_WITNESSES = 1024;

export interface CountingContext {
  readonly peers: Peers;
  /** Calls back with the time, once it is `time`. Times are in ms since the first session started. */
  wakeAt(time: number, callback: (now: number) => void): Timer;
}

interface Window {
  readonly opensAt: number;
  readonly closesAt: number;
  /** The count when the window opened. */
  readonly base: number;
  /** The session in which it opened. */
  readonly session: SessionFacts | undefined;
  /** The others in which the same rule or mark fired while it was open. */
  others?: Set<SessionFacts>;
}

/** The windows of the run, a session, a request or a cut client. The oldest has the highest count and closes first. */
class Timeline {
  readonly windows = new Denque<Window>();
  /** Matches so far or, for an order, the steps that have happened. */
  count = 0;
  /** Kept until the session is known to be the expectation's own, since it may get its name later. */
  disorder: string | undefined;

  constructor(
    readonly session: SessionFacts | undefined,
    /** The request or the cut that a match must answer. */
    readonly cause?: Observation,
  ) {}
}

export class Counting implements Judge {
  /** The observation that last counted. */
  lastMatch: Observation | undefined;
  readonly #spec: ExpectationSpec;
  readonly #context: CountingContext;
  readonly #min: number;
  readonly #timelines = new Map<number | string, Timeline>();
  /** The scopes whose first window has opened. */
  readonly #opened = new Set<number | string>();
  /** By session: the end of the last window that held by silence, which both peers must be shown to have outlived. */
  readonly #unproven = new Map<number, number>();
  /** The sessions whose end has begun and was counted then. Undefined if ends count when they are complete. */
  readonly #endsSeen: Set<number> | undefined;
  #result: Judgement | undefined;
  #alarm: { readonly at: number; readonly timer: Timer } | undefined;
  #held = 0;
  #seen = 0;

  /** Without `promptEnds`, a session's end counts only once it is complete, unless a maximum depends on it. */
  constructor(spec: ExpectationSpec, context: CountingContext, promptEnds: boolean) {
    this.#endsSeen = spec.steps.length === 1 && (promptEnds || Number.isFinite(spec.max)) ? new Set() : undefined;
    this.#spec = spec;
    this.#context = context;
    this.#min = this.isOrder ? spec.steps.length : spec.min;
    if (spec.scope === "run" && !spec.anchor) this.#open(this.#timelineOf(WHOLE_RUN), 0, undefined);
  }

  get isOrder(): boolean {
    return this.#spec.steps.length > 1;
  }

  /** A peer's close may wait long for the other peer to take what came before it. No window must run out meanwhile. */
  observe(seen: Observation): void {
    const { event, session } = seen;
    const ends = seen.signal || seen.isLast ? undefined : this.#endsSeen;
    if (event.type === "SessionEnded" && ends?.delete(session.id)) return;
    this.#observe(seen);
    if (!ends || event.type !== "PeerClosed" || !event.endsSession) return;
    const { from: by, endsSession: _, ...closure } = event;
    ends.add(session.id);
    this.#observe({ ...seen, from: undefined, event: { ...closure, type: "SessionEnded", by } });
  }

  #observe(seen: Observation): void {
    if (this.#result?.outcome === "fail") return;
    const { anchor, repeats, scope } = this.#spec;
    const own = scope === "run" ? WHOLE_RUN : seen.session.id;
    if (seen.time >= (this.#alarm?.at ?? Number.POSITIVE_INFINITY)) this.#wake(seen.time);
    if (seen.isLast) {
      this.#endSession(seen);
      return;
    }
    if (scope === "session" && !anchor && opensWindow(undefined, seen)) {
      this.#open(this.#timelineOf(own, seen.session), seen.time, seen.session);
    }
    for (const timeline of this.#timelinesFor(own, seen)) {
      if (!timeline.windows.isEmpty()) this.#count(timeline, seen);
      if (timeline.disorder && this.#concerns(timeline)) this.#fail(timeline.disorder, seen.time);
    }
    if (anchor && opensWindow(anchor, seen)) {
      if (repeats || !this.#opened.has(own)) this.#open(this.#timelineOpenedBy(own, seen), seen.time, seen.session);
      else this.#addWitness(this.#timelines.get(own)?.windows.peekFront(), seen.session);
      this.#opened.add(own);
    }
    if (seen.event.type === "SessionStarted" || seen.event.type.startsWith("Peer")) this.#wake(seen.time);
  }

  judge(now: number): Judgement {
    this.#wake(now);
    if (this.#result) return this.#result;

    const { anchor, windowMs, max } = this.#spec;
    const open = [...this.#timelines.values()].filter((each) => !each.windows.isEmpty() && this.#concerns(each));
    const short = open.find(({ count, windows }) => count - (windows.peekBack()?.base ?? 0) < this.#min);
    if (open.length > 0 && windowMs !== undefined) return doubted(`the run ended inside its window of ${windowMs} ms`);
    if (short) {
      const detail = this.#shortfall(short, short.windows.peekBack() as Window);
      return { outcome: "fail", decided: false, detail };
    }
    if (open.length + this.#held === 0) return neverOpened(anchor);

    const cut = Number.isFinite(max) ? open.map((each) => this.#cutShort(each, now)).find(Boolean) : undefined;
    const unproven = [...this.#unproven].map(([id, time]) => this.#context.peers.survival(id, time)).find(Boolean);
    return cut ?? unproven ?? passed(this.isOrder ? "in order" : `saw ${this.#seen}`, open.length === 0);
  }

  #timelineOf(key: number | string, session?: SessionFacts, cause?: Observation): Timeline {
    const timeline = this.#timelines.get(key) ?? new Timeline(session, cause);
    this.#timelines.set(key, timeline);
    return timeline;
  }

  #timelineOpenedBy(own: number | string, cause: Observation): Timeline {
    if (asksForReplyTo(this.#spec, cause)) return this.#timelineOf(requestKeyOf(cause), cause.session, cause);
    const session = own === WHOLE_RUN ? undefined : cause.session;
    if (asksForRedial(this.#spec)) return this.#timelineOf(`cut ${cause.session.id}`, session, cause);
    return this.#timelineOf(own, session);
  }

  #timelinesFor(own: number | string, seen: Observation): Timeline[] {
    const tied =
      seen.event.type === "ControlMessage" ? this.#timelines.get(requestKeyOf(seen)) : this.#cutAnsweredBy(seen);
    return [this.#timelines.get(own), tied].filter((each) => each !== undefined);
  }

  /** One new session makes up for one cut. */
  #cutAnsweredBy(seen: Observation): Timeline | undefined {
    if (seen.event.type !== "SessionStarted" || seen.signal || !asksForRedial(this.#spec)) return undefined;
    return [...this.#timelines.values()].find(
      ({ cause, windows }) => cause && !windows.isEmpty() && isRedialOf(seen.session, cause),
    );
  }

  /** A session that the selector rules out owes nothing. */
  #concerns({ session }: Timeline): boolean {
    return !session || this.#admits(session);
  }

  #admits(session: SessionFacts): boolean {
    return this.#spec.steps.every((step) => sessionMatches(step.session, session));
  }

  #open(timeline: Timeline, opensAt: number, session: SessionFacts | undefined): void {
    const { windowMs = Number.POSITIVE_INFINITY, anchor } = this.#spec;
    // Of windows that never close, the first is the strictest for a maximum and the last for a minimum.
    if (!Number.isFinite(windowMs) && timeline.windows.length > 1) timeline.windows.pop();
    timeline.windows.push({ opensAt, closesAt: opensAt + windowMs, base: timeline.count, session });
    this.#settle(timeline, undefined);
    // Time starts with the first session.
    if (anchor || session) this.#setAlarm(opensAt + windowMs);
  }

  #addWitness(window: Window | undefined, session: SessionFacts): void {
    if (!window || window.session === session) return;
    window.others ??= new Set();
    if (window.others.size < MAX_WITNESSES) window.others.add(session);
  }

  #count(timeline: Timeline, seen: Observation): void {
    const { steps } = this.#spec;
    const from = this.isOrder ? timeline.count : 0;
    const step = steps.findIndex((selector, index) => index >= from && selects(selector, seen));
    if (step < 0) return;
    if (step > from) {
      timeline.disorder ??= `step ${step + 1} came before step ${from + 1}: ${describeEvidence(seen)}`;
      return;
    }
    const { by, fields } = steps[step] ?? {};
    // To expect an end is not to expect a death, unless the selector says more.
    if (seen.event.type === "SessionEnded" && this.#min > 0 && (!seen.event.failed || by || fields))
      this.#context.peers.excuse(seen.session.id);
    this.lastMatch = seen;
    this.#seen++;
    timeline.count++;
    this.#settle(timeline, seen);
    if (timeline.cause && timeline.windows.isEmpty()) this.#forget(timeline);
  }

  /** Closes the windows whose outcome no longer depends on time. */
  #settle({ windows, count }: Timeline, seen: Observation | undefined): void {
    const { max } = this.#spec;
    for (let window = windows.peekFront(); window; window = windows.peekFront()) {
      if (seen && count - window.base > max) {
        const wanted = `${max || "none"}${max ? " at most" : ""}`;
        this.#fail(`saw ${count - window.base}, and wanted ${wanted}: ${describeEvidence(seen)}`, seen.time);
      }
      if (Number.isFinite(max) || count - window.base < this.#min) return;
      windows.shift();
      this.#held++;
    }
  }

  #forget({ cause }: Timeline): void {
    if (cause) this.#timelines.delete(asksForRedial(this.#spec) ? `cut ${cause.session.id}` : requestKeyOf(cause));
  }

  #endSession({ session, time }: Observation): void {
    this.#opened.delete(session.id);
    for (const [key, timeline] of this.#timelines) {
      if (timeline.session !== session) continue;
      this.#expire(timeline, time, ` before session ${session.id} ended`);
      this.#timelines.delete(key);
    }
    this.#wake(time);
  }

  /** Closes the windows whose time is up, asks the peers that must have outlived them, and sets the next alarm. */
  #wake(now: number): void {
    if (this.#result?.outcome === "fail") return;
    const { peers } = this.#context;
    const due = this.#alarm === undefined || now >= this.#alarm.at;
    if (due) {
      this.#alarm?.timer.cancel();
      this.#alarm = undefined;
      for (const timeline of this.#timelines.values()) {
        this.#expire(timeline, now);
        const next = timeline.windows.peekFront();
        if (next && peers.anySession) this.#setAlarm(next.closesAt);
        else if (!next) this.#forget(timeline);
      }
    }
    for (const [id, time] of this.#unproven) {
      const doubt = peers.survival(id, time);
      if (!doubt || doubt.decided) this.#unproven.delete(id);
      if (doubt?.decided && this.#result?.outcome !== "fail") this.#result = doubt;
    }
  }

  #setAlarm(at: number): void {
    if (at >= (this.#alarm?.at ?? Number.POSITIVE_INFINITY)) return;
    this.#alarm?.timer.cancel();
    this.#alarm = { at, timer: this.#context.wakeAt(at, (now) => this.#wake(now)) };
  }

  /** With `cutShort`, every window closes. */
  #expire(timeline: Timeline, now: number, cutShort?: string): void {
    const { windows, count } = timeline;
    for (
      let window = windows.peekFront();
      window && (cutShort || window.closesAt <= now);
      window = windows.peekFront()
    ) {
      windows.shift();
      if (!this.#concerns(timeline)) continue;
      if (count - window.base < this.#min) {
        const doubt = this.#deserted(timeline, window);
        if (doubt) this.#result ??= doubt;
        else this.#fail(this.#shortfall(timeline, window, cutShort), Math.min(now, window.closesAt));
        continue;
      }
      this.#held++;
      if (cutShort && !Number.isFinite(window.closesAt)) this.#result ??= this.#deathIn(window, now);
      else for (const id of this.#witnesses(window, window.closesAt)) this.#unproven.set(id, window.closesAt);
    }
  }

  /** Undefined unless the other peer left early in every session that could have met the window. */
  #deserted({ session, cause }: Timeline, { opensAt, closesAt }: Window): Judgement | undefined {
    if (!Number.isFinite(closesAt) || asksForRedial(this.#spec)) return undefined;
    const { peers } = this.#context;
    const ids = session ? [session.id] : peers.during(opensAt, closesAt, (facts) => this.#admits(facts));
    const doubts = ids.map((id) => peers.leftEarly(id, opensAt, closesAt, cause?.from));
    return doubts.every(Boolean) ? doubts[0] : undefined;
  }

  /** The sessions whose silence a window rests on: those of its rule or mark if they could speak, else all. */
  #witnesses({ session, others = new Set(), opensAt }: Window, until: number): number[] {
    const { peers } = this.#context;
    const own = [...(session ? [session] : []), ...others].filter(
      (each) => this.#admits(each) && peers.endOf(each.id)?.by !== "proxy",
    );
    return own.length > 0 ? own.map(({ id }) => id) : peers.during(opensAt, until, (facts) => this.#admits(facts));
  }

  /** A window with no end lasts as long as its peers choose to stay, so only a death cuts it short. */
  #cutShort({ windows }: Timeline, now: number): Judgement | undefined {
    return this.#deathIn(windows.peekFront() as Window, now);
  }

  #deathIn(window: Window, now: number): Judgement | undefined {
    return this.#witnesses(window, now)
      .map((id) => this.#context.peers.death(id))
      .find(Boolean);
  }

  #fail(detail: string, time: number): void {
    if (this.#result?.outcome !== "fail") this.#result = failed(detail, time);
  }

  #shortfall({ count, cause }: Timeline, window: Window, cutShort?: string): string {
    const { windowMs, anchor } = this.#spec;
    const period = cutShort ?? (windowMs === undefined ? "" : ` within ${windowMs} ms`);
    const seen = count - window.base;
    const lack = this.isOrder
      ? `step ${seen + 1} did not happen${period}`
      : `saw ${seen}${period}, and wanted ${this.#min} at least`;
    if (!anchor || !window.session) return lack;
    const { event } = cause ?? {};
    const id = event?.type === "ControlMessage" ? (window.session.codec?.describe(event.message).requestId ?? "") : "";
    const about =
      cause && event?.type === "ControlMessage"
        ? `${describeUnit(cause)}${id === "" ? "" : ` (request ${id})`}`
        : `"${anchor.rule}"`;
    return `${lack}, after ${about} ${atTime(window.opensAt)} in session ${window.session.id}`;
  }
}
