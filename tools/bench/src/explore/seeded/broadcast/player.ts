// A player of the broadcast. It reads the catalog, plays each track to its end, and mends what it can.

import type { Surroundings } from "../../common/set-up.js";
import { payloadOf } from "./broadcast.js";
import { type Build, forever, ignore, missing, sleep } from "./bug.js";
import { Link, type Routes } from "./link.js";
import type { Frame } from "./media.js";
import { Playout } from "./playout.js";
import { Subscription } from "./subscription.js";

const RETRY_MS = 300;
const MAX_REFUSALS = 15;
const MAX_EMPTY_SESSIONS = 6;
const CATALOG_MS = 2000;
const SILENCE_MS = 5000;
/** After GOAWAY, the old session plays beside the new one for this long. */
const HANDOVER_MS = 1500;

/** One session's share of the work. */
interface Viewing {
  readonly link: Link;
  readonly subscriptions: Map<string, Subscription>;
  leaving: boolean;
}

export class Player {
  readonly #around: Surroundings;
  readonly #build: Build;
  readonly #links: Link[] = [];
  readonly #routes: Routes = new Map();
  readonly #over = new Map<string, "ended" | "refused">();
  /** Filled only under "decodes-object-twice". */
  readonly #decoded = new Set<string>();
  #tracks: string[] | undefined;
  #shown = 0;

  constructor(around: Surroundings, build: Build) {
    this.#around = around;
    this.#build = build;
  }

  /** Resolves when the broadcast has ended, and rejects if it cannot be played. */
  async play(): Promise<void> {
    for (let empty = 0; empty < MAX_EMPTY_SESSIONS; await sleep(RETRY_MS)) {
      const shown = this.#shown;
      const transport = await this.#around.connect().catch(ignore);
      if (transport) await this.#view(new Link(transport, "client", this.#build));
      if (this.#tracks?.every((name) => this.#over.has(name))) {
        for (const link of this.#links) link.close();
        if ([...this.#over.values()].includes("ended")) return;
        throw new Error("every track was refused");
      }
      if (this.#build.has("clean-close-ends-playback") && !this.#links.at(-1)?.open) {
        if ((await transport?.closed.catch(ignore))?.closeCode === 0) return;
      }
      if (this.#links.length > 1 && this.#build.has("redials-once")) await forever();
      empty = this.#shown > shown ? 0 : empty + 1;
    }
    throw new Error("the relay sends nothing");
  }

  /** Resolves when the tracks are over, or another session is needed. */
  async #view(link: Link): Promise<void> {
    this.#links.push(link);
    if (this.#build.has("aliases-outlive-session")) link.routes = this.#routes;
    const viewing: Viewing = { link, subscriptions: new Map(), leaving: false };
    void this.#watchForSilence(viewing);
    const handover = link.goaway.then(() => sleep(HANDOVER_MS));
    void handover.then(() => this.#handOver(link));
    if (this.#build.has("old-close-ends-new-session")) {
      // The handover takes the listener off, so only an earlier close reaches it.
      void Promise.race([handover, link.closed.then(() => this.#links.at(-1))]).then((newest) => newest?.close());
    }
    if (this.#build.has("close-before-setup") && !(await link.ready)) await forever();
    const playAll = async (): Promise<void> => {
      for (let tries = 0; !this.#tracks && !viewing.leaving && tries < MAX_REFUSALS; tries++) await this.#catalog(link);
      if (this.#tracks) await Promise.all(this.#tracks.map((name) => this.#follow(viewing, name)));
      else if (!viewing.leaving) link.close();
    };
    await Promise.race([playAll(), link.closed, link.goaway]);
    viewing.leaving = true;
  }

  #handOver(old: Link): void {
    if (this.#links.at(-1)?.awaitsSetup && this.#build.has("handover-before-setup")) missing("control");
    old.close();
  }

  async #watchForSilence({ link, subscriptions }: Viewing): Promise<void> {
    while (link.open) {
      const left = link.lastHeard + SILENCE_MS - performance.now();
      const starting = subscriptions.size === 0 && !this.#build.has("catalog-without-limit");
      const expectsMore = starting || [...subscriptions.values()].some((each) => !each.draining);
      if (left <= 0 && expectsMore) link.close();
      else await sleep(left > 0 ? left : SILENCE_MS);
    }
  }

  async #catalog(link: Link): Promise<void> {
    let onRead = ignore as () => void;
    const read = new Promise<void>((resolve) => {
      onRead = resolve;
    });
    const item = ({ payload }: Frame): void => {
      this.#tracks ??= JSON.parse(Buffer.from(payload).toString());
      onRead();
    };
    const subscription = new Subscription(link, "catalog", (group) => group.watch({ item }));
    if (this.#build.has("catalog-without-limit") && (await subscription.accepted)) await read;
    await Promise.race([read, sleep(CATALOG_MS), subscription.done.then(() => sleep(RETRY_MS))]);
    const forgets = link.unanswered.size > 0 && this.#build.has("reply-after-timeout");
    if (forgets) void subscription.accepted.then((accepted) => accepted && missing("resolve"));
    else subscription.cancel();
  }

  async #follow(viewing: Viewing, name: string): Promise<void> {
    for (let refusals = 0; !viewing.leaving && !this.#over.has(name); ) {
      const playout = new Playout(this.#build, (group, frame) => this.#show(name, group, frame));
      const subscription = new Subscription(viewing.link, name, (group) => playout.add(group));
      viewing.subscriptions.set(name, subscription);
      const outcome = await subscription.done;
      playout.close();
      if (outcome === "ended") return void this.#over.set(name, outcome);
      if (outcome === "lost" && viewing.link.open && this.#build.has("lost-track-not-renewed")) return forever();
      refusals = outcome === "refused" ? refusals + 1 : 0;
      if (refusals === 2 && this.#build.has("retry-refused")) missing("attempt");
      const triesOnce = this.#links.length > 1 && this.#build.has("resume-not-retried");
      if (refusals === (triesOnce ? 1 : MAX_REFUSALS)) return void this.#over.set(name, "refused");
      if (outcome === "refused" && this.#build.has("refusal-stops-all")) {
        for (const [other, sibling] of viewing.subscriptions) {
          if (other === name || this.#over.has(name)) continue;
          this.#over.set(other, "refused");
          sibling.cancel();
        }
      }
      if (outcome === "refused" && this.#build.has("retry-on-closed-session")) {
        void sleep(RETRY_MS).then(() => viewing.link.open || missing("createBidirectionalStream"));
      }
      await sleep(RETRY_MS);
    }
  }

  #show(track: string, group: number, { id: object, payload }: Frame): void {
    const key = `${track} ${group}.${object}`;
    const decodes = payloadOf(track, group, object).equals(payload) && !this.#decoded.has(key);
    if (!decodes) throw new Error("the decoder rejected a frame");
    if (this.#build.has("decodes-object-twice")) this.#decoded.add(key);
    if (this.#shown === 0 && track === "audio" && this.#build.has("audio-before-video")) missing("timestamp");
    this.#shown++;
    this.#around.report({ received: { track, group, object } });
  }
}
