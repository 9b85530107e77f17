// What the user is looking at, and its form in the address: #session=1&select=57&from=2.5&to=4&tab=faults

import type { SessionTrace } from "../trace/trace.js";
import { type Place, Viewport } from "./timeline/viewport.js";

/** Browsers limit how often a page may change its address. */
const WRITE_AFTER_MS = 120;
const LEAST_LINK_SPAN_MS = 1000;
export const FIRST_TAB = "messages";

interface Address {
  readonly session?: number;
  readonly select?: number;
  /** In ms. */
  readonly range?: readonly [from: number, to: number];
  readonly tab?: string;
}

function hashOf({ session, select, range, tab }: Address): string {
  const [from, to] = range?.map((ms) => Math.round(ms * 1000) / 1e6) ?? [];
  const given = Object.entries({ session, select, from, to, tab: tab === FIRST_TAB ? undefined : tab });
  const query = new URLSearchParams(given.flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]])));
  return query.size > 0 ? `#${query}` : "";
}

export class Navigation {
  /** With none, the page chooses: the newest when live. */
  chosen: number | undefined;
  tab = FIRST_TAB;
  readonly #places = new Map<number, Place>();
  readonly #redraw: () => void;
  readonly #isLive: boolean;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(isLive: boolean, redraw: () => void) {
    this.#isLive = isLive;
    this.#redraw = redraw;
    this.#read(location.hash);
    addEventListener("hashchange", ({ newURL }) => {
      // The event comes a moment after the change, and a write that was due may have come between.
      const { hash } = new URL(newURL);
      this.#read(hash);
      if (hash !== location.hash) this.#write();
      redraw();
    });
  }

  placeIn({ id, ended }: Pick<SessionTrace, "id" | "ended">): Place {
    const place = this.#places.get(id) ?? { viewport: new Viewport(this.#isLive && !ended), selected: undefined };
    this.#places.set(id, place);
    return place;
  }

  /** A link to a moment, or a stretch of `ms` from it, with some time on either side. */
  linkTo(session: number, select: number | undefined, time: number, ms = 0): string {
    const margin = Math.max(ms, LEAST_LINK_SPAN_MS);
    return hashOf({ session, select, range: [time - margin, time + ms + margin], tab: this.tab });
  }

  /** Shows a session, or with undefined the page's own choice. Also to be called when its place has changed. */
  choose(session: number | undefined): void {
    this.chosen = session;
    this.changed();
  }

  changed(): void {
    this.#redraw();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#write(), WRITE_AFTER_MS);
  }

  #write(): void {
    const { chosen: session, tab } = this;
    const { viewport, selected: select } = this.#places.get(session ?? 0) ?? {};
    const range = viewport?.mode === "free" ? ([viewport.start, viewport.end] as const) : undefined;
    history.replaceState(null, "", hashOf({ session, select, range, tab }) || location.pathname + location.search);
  }

  #read(hash: string): void {
    clearTimeout(this.#timer);
    const query = new URLSearchParams(hash.slice(1));
    const [session, select, from, to] = ["session", "select", "from", "to"].map((key) => {
      const value = Number(query.get(key) || Number.NaN);
      return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
    });
    this.tab = query.get("tab") ?? FIRST_TAB;
    this.chosen = session;
    if (session === undefined) return;
    const place = this.placeIn({ id: session });
    place.selected = select;
    if (from !== undefined && to !== undefined) place.viewport.show(from * 1000, to * 1000);
    else place.viewport.setMode("fit");
  }
}
