// What is known of each peer's being alive. Silence is no evidence, so a peer is asked, and only its answer counts.

import type { SessionControl, Side } from "@moqtap/engine";
import { atTime, describeClose } from "../matching/describe.js";
import type { Observation, SessionFacts } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";
import { doubted, failed, type Judgement } from "./judge.js";

const SIDES: readonly Side[] = ["client", "relay"];
const MAX_ENDED_SESSIONS = 4096;
/** A peer that was heard this recently is not pinged just to see that it has not died. */
const RECENTLY_MS = 250;

interface Peer {
  /** Its transport was heard then. */
  heardAt: number;
  asked: boolean;
  /** Its close, or its death: it was lost, or does not answer. A loss in the scenario's own outage is `cutOff`. */
  left?: { readonly at: number; readonly died: boolean; readonly what: string; readonly cutOff?: boolean };
}

interface Session {
  readonly facts: SessionFacts;
  readonly startedAt: number;
  readonly peers: Readonly<Record<Side, Peer>>;
  control?: SessionControl;
  ended?: { readonly at: number; readonly by: Side | "proxy" };
  /** An expectation asked for the session to end as it did. */
  excused?: boolean;
}

/** Something that makes the run no test of the peer under test, from that time on. */
export interface Spoiler {
  readonly at: number;
  readonly reason: string;
}

export interface PeersContext {
  isTested(side: Side): boolean;
  /** Whether the scenario's own network could explain a silence. */
  mayBeCutOff(side: Side): boolean;
}

export class Peers {
  readonly #context: PeersContext;
  readonly #sessions = new Map<number, Session>();
  readonly #ended = new RecentMap<number, number>(MAX_ENDED_SESSIONS, (id) => this.#sessions.delete(id));
  /** Each side's first death, and its first close with an error, in a session that was not meant to end so. */
  readonly #troubles = new Map<string, Spoiler & { side: Side; died: boolean; session: Session }>();
  #onAnswer: (() => void)[] = [];
  #stopped = false;

  constructor(context: PeersContext) {
    this.#context = context;
  }

  get anySession(): boolean {
    return this.#sessions.size > 0;
  }

  attach(control: SessionControl): void {
    const session = this.#sessions.get(control.id);
    if (session) session.control = control;
  }

  observe({ event, session: facts, time }: Observation): void {
    if (event.type === "SessionStarted") {
      const peer = (): Peer => ({ heardAt: time, asked: false });
      this.#sessions.set(facts.id, { facts, startedAt: time, peers: { client: peer(), relay: peer() } });
      return;
    }
    const isClosing = event.type === "ActionApplied" && event.effect.kind === "SessionClosing";
    if (!isClosing && !event.type.startsWith("Peer") && event.type !== "SessionEnded") return;
    const session = this.#sessions.get(facts.id);
    if (!session) return;

    if (isClosing) {
      session.ended ??= { at: time, by: "proxy" };
    } else if (event.type === "PeerAnswered" || event.type === "PeerSilent") {
      const peer = session.peers[event.from];
      peer.asked = false;
      peer.heardAt = Math.max(peer.heardAt, time - (event.time - event.heardAt));
      if (event.type === "PeerSilent" && !this.#context.mayBeCutOff(event.from)) {
        this.#left(
          session,
          event.from,
          peer.heardAt,
          true,
          `stopped answering: it was last heard ${atTime(peer.heardAt)}`,
        );
      }
    } else if (event.type === "PeerClosed") {
      const peer = session.peers[event.from];
      if (!event.failed) peer.heardAt = time;
      if (event.endsSession) {
        session.ended = { at: time, by: event.from };
        const what = `${describeClose(event, facts)} ${atTime(time)}`;
        if (event.failed && this.#context.mayBeCutOff(event.from))
          peer.left ??= { at: time, died: false, cutOff: true, what: `${what}, in the scenario's own outage,` };
        else this.#left(session, event.from, peer.heardAt, event.failed, what, event.code !== 0n);
        // A client may leave because its relay has died, and the session's end would hide that.
        this.#ask(session, "relay", RECENTLY_MS);
      }
    } else if (event.type === "SessionEnded") {
      session.ended ??= { at: time, by: event.by };
      session.control = undefined;
      this.#ended.set(facts.id, facts.id);
    }
    for (const callback of this.#onAnswer.splice(0)) callback();
  }

  /** The way in which this session ended is what an expectation asked for. */
  excuse(id: number): void {
    const session = this.#sessions.get(id);
    if (session) session.excused = true;
  }

  /** The sessions that `admits` and that were open at some time in a window. */
  during(from: number, until: number, admits: (facts: SessionFacts) => boolean): number[] {
    const sessions = [...this.#sessions.values()];
    return sessions
      .filter(({ facts, startedAt, ended }) => startedAt <= until && (ended?.at ?? from) >= from && admits(facts))
      .map(({ facts }) => facts.id);
  }

  /** Who ended a session, and how. */
  endOf(id: number): { readonly by: Side | "proxy"; readonly what: string } | undefined {
    const session = this.#sessions.get(id);
    if (!session?.ended) return undefined;
    const { by, at } = session.ended;
    return { by, what: (by !== "proxy" && session.peers[by].left?.what) || `ended the session ${atTime(at)}` };
  }

  /** Undefined once both peers are known to have outlived `time`, or the one under test closed by itself before it. */
  survival(id: number, time: number): Judgement | undefined {
    const session = this.#sessions.get(id);
    if (!session || session.excused) return undefined;
    const { ended, peers } = session;
    const unproven = SIDES.filter((side) => peers[side].heardAt < time);
    for (const side of unproven) {
      const { left } = peers[side];
      if (left?.cutOff) return doubted(`the ${side} ${left.what} in session ${id}`, true);
      if (left && (left.died || !this.#context.isTested(side)))
        return this.blame(side, `${left.what} in session ${id}`, time);
    }
    if (unproven.length === 0) return undefined;
    // Once a session is over nothing more can be asked, but what was asked before must still be answered.
    const awaited = unproven.some((side) => peers[side].asked && !peers[side].left);
    if (ended && ended.at <= time && !(awaited && session.control)) return undefined;
    if (ended?.by === "proxy" && !awaited) return undefined;
    for (const side of unproven) this.#ask(session, side, 0);
    return doubted(`the ${unproven[0]} has not been heard since the window closed`, !session.control);
  }

  /**
   * Undefined unless a peer that did not owe what was expected ended the session inside that window.
   * `asker` is the side that waits for a reply, which nobody owes once that side or the proxy has closed.
   */
  leftEarly(id: number, from: number, until: number, asker?: Side): Judgement | undefined {
    const { ended, peers } = this.#sessions.get(id) ?? {};
    if (!ended || ended.at <= from || ended.at >= until) return undefined;
    if (ended.by === "proxy") return asker && doubted(`the proxy ended session ${id} ${atTime(ended.at)}`, true);
    const left = peers?.[ended.by].left;
    const isTested = this.#context.isTested(ended.by);
    const owesNothing = left?.cutOff || !isTested || (ended.by === asker && !left?.died);
    return left && owesNothing ? doubted(`the ${ended.by} ${left.what} in session ${id}`, true) : undefined;
  }

  /** Undefined unless one of a session's peers has died. */
  death(id: number): Judgement | undefined {
    const session = this.#sessions.get(id);
    const side = SIDES.find((each) => session?.peers[each].left?.died);
    const left = side && session?.peers[side].left;
    return left && !session?.excused ? this.blame(side, `${left.what} in session ${id}`, left.at) : undefined;
  }

  /** A failure if that side is under test. Otherwise the run says nothing of the one that is. */
  blame(side: Side, what: string, time: number): Judgement {
    return this.#context.isTested(side) ? failed(`the ${side} ${what}`, time) : doubted(`the ${side} ${what}`, true);
  }

  /** How the peers that are not under test let the run down. */
  spoilers(): Spoiler[] {
    return [...this.#troubles.values()].filter(
      ({ side, session }) => !session.excused && !this.#context.isTested(side),
    );
  }

  /** A client may exit without a close, but a relay under test has no reason to vanish. */
  relayDeath(): Spoiler | undefined {
    const death = this.#troubles.get("relay died");
    return death && !death.session.excused && this.#context.isTested("relay") ? death : undefined;
  }

  /** Whether the relay is known to have been alive at `time`, as far as can be known. If not, it is asked. */
  relayOutlived(time: number): boolean {
    const unproven = [...this.#sessions.values()].filter(
      ({ control, peers: { relay } }) => control && !relay.left && relay.heardAt < time,
    );
    for (const session of unproven) this.#ask(session, "relay", 0);
    return unproven.length === 0 || this.#stopped;
  }

  /** Resolves once the relay of each open session has answered, or is known not to. */
  async settle(): Promise<void> {
    const sessions = [...this.#sessions.values()];
    for (const session of sessions) this.#ask(session, "relay", RECENTLY_MS);
    const isWaiting = ({ control, peers: { relay } }: Session): boolean =>
      Boolean(control) && relay.asked && !relay.left;
    while (!this.#stopped && sessions.some(isWaiting))
      await new Promise<void>((resolve) => this.#onAnswer.push(resolve));
  }

  stop(): void {
    this.#stopped = true;
    for (const callback of this.#onAnswer.splice(0)) callback();
  }

  #ask({ control, peers }: Session, side: Side, withinMs: number): void {
    const peer = peers[side];
    if (!control || peer.asked || peer.left || this.#stopped) return;
    peer.asked = true;
    control.probe({ side, withinMs });
  }

  #left(session: Session, side: Side, at: number, died: boolean, what: string, withError = true): void {
    session.peers[side].left ??= { at, died, what };
    const key = `${side} ${died ? "died" : "closed"}`;
    const earlier = this.#troubles.get(key);
    if (!withError || (earlier && !earlier.session.excused)) return;
    this.#troubles.set(key, { side, died, session, at, reason: `the ${side} ${what} in session ${session.facts.id}` });
  }
}
