// One session, as the relay rules see it: a client that may publish to the relay, subscribe from it, or both.

import type { ProxyEvent, Track } from "@moqtap/engine";
import type { Codec, RuleName } from "@moqtap/wire";
import type { Findings } from "../findings/findings.js";
import { nameKey } from "../leg/message.js";

/** Effects after which the receiver has all that was sent, as it was sent. */
const FAITHFUL: ReadonlySet<string> = new Set(["ForwardedVerbatim", "Queued", "Sliced", "Throttled", "StreamsStalled"]);
const DATA_SITES: ReadonlySet<string> = new Set(["StreamOpen", "StreamHeader", "Object", "Datagram"]);

export class Party {
  codec: Codec | undefined;
  /** A fault has changed a message, in either direction, or data on its way to the relay. */
  altered = false;
  /** The client has asked for some objects to be left out, by something other than their place. */
  filters = false;
  ended = false;
  readonly #findings: Findings;
  /** Relays keep the tracks of different paths apart. */
  #path = "";

  constructor(
    readonly sessionId: number,
    findings: Findings,
  ) {
    this.#findings = findings;
  }

  /** Two paths that are hidden look alike. */
  get isPathHidden(): boolean {
    return this.#path.includes("redacted");
  }

  dialled(url: string): void {
    this.#path = url.replace(/[?#].*/s, "").replace(/^\/|\/$/g, "");
  }

  /** The same in every session for what a relay takes to be the same. With `length`, for that much of the namespace. */
  keyOf({ namespaceBytes, nameBytes }: Track, length?: number): string | undefined {
    const scope = Buffer.from(`${this.codec?.draft} ${length === undefined} ${this.#path}`);
    const parts =
      length === undefined ? [...namespaceBytes, nameBytes ?? new Uint8Array()] : namespaceBytes.slice(0, length);
    const name = nameKey(parts, true);
    return name === undefined ? undefined : nameKey([scope, Buffer.from(name, "latin1")], false);
  }

  /** Takes note of the proxy's own doings. What becomes of data after the relay has sent it does not matter. */
  acted(event: ProxyEvent): void {
    if (event.type === "ActionApplied") {
      const afterRelay = event.from === "relay" && DATA_SITES.has(event.site) && event.effect.kind !== "Blackholed";
      this.altered ||= !afterRelay && !FAITHFUL.has(event.effect.kind);
    } else if (event.type === "Shaped") {
      this.altered ||= event.from === "client" && event.outcome !== "Paced";
    }
  }

  has(rule: RuleName): boolean {
    return this.codec?.rules[rule] !== undefined;
  }

  exercise(...rules: RuleName[]): void {
    const findings = this.#findings.of(this.sessionId);
    for (const rule of rules) findings?.check(rule);
  }

  /** `deed` is the rest of a sentence that starts with "The relay". */
  accuseRelay(rule: RuleName, deed: string, evidence: readonly number[], proven: boolean): void {
    this.#findings.of(this.sessionId)?.report(rule, "relay", `The relay ${deed}.`, evidence, { proven });
  }
}
