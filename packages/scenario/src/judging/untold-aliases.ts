// Where the publisher chooses the alias, a subscriber can place no object until the message with that alias reaches it.

import type { Observation } from "../matching/observation.js";
import { RecentMap } from "../matching/recent-map.js";

const MAX_REQUESTS = 4096;

/** The same for a request's messages and for its data. */
export function requestKey({ session, event }: Observation): string {
  return `${session.id} request ${"request" in event ? event.request : ""}`;
}

/** The requests whose alias has reached the proxy and has not left it. */
export class UntoldAliases {
  readonly #requests = new RecentMap<string, true>(MAX_REQUESTS);

  observe(seen: Observation): void {
    const { event, session, departed } = seen;
    if (event.type !== "ControlMessage" && event.type !== "Told") return;
    if (event.trackAlias === undefined || session.codec?.traits.aliasChosenBy !== "publisher") return;
    if (departed || event.type === "Told") this.#requests.delete(requestKey(seen));
    else this.#requests.set(requestKey(seen), true);
  }

  /** Whether the receiver of `unit` has yet to be told what its alias means. */
  covers(unit: Observation): boolean {
    return this.#requests.size > 0 && this.#requests.has(requestKey(unit));
  }
}
