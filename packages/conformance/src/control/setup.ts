import type { Side } from "@moqtap/engine";
import { type Leg, otherSide, type Problem } from "../leg/leg.js";
import { parameter, parametersOf } from "../leg/message.js";
import type { ControlRules, Step } from "../leg/requests.js";

/** What a side's SETUP declared. */
export interface Declared {
  readonly seq: number;
  readonly versions: ReadonlySet<bigint>;
  readonly tokenCacheSize: bigint;
  /** Zero is no limit. */
  readonly maxUpdates: bigint;
  /** It has an option that the draft lacks, which may negotiate an extension. */
  readonly extended: boolean;
}

/** These may be repeated on every draft that has them. */
const REPEATABLE = /^(AUTHORIZATION_TOKEN|(SUBGROUP|OBJECTID|PRIORITY|OBJECT_PROPERTY|TRACK_PROPERTY)_FILTER)$/;

/** SETUP, and what holds for the parameters of any message. */
export class SetupRules implements ControlRules {
  readonly declared: Partial<Record<Side, Declared>> = {};
  readonly #spoke = new Set<Side>();

  constructor(private readonly leg: Leg) {}

  message(step: Step): void {
    const { by, role, fields } = step;
    if (step.onControlStream && !this.#spoke.has(by)) {
      this.#spoke.add(by);
      const isOwn = role === "setup" && !fields.type.startsWith(by === "client" ? "SERVER_" : "CLIENT_");
      this.leg.judge("setup-first", step, !isOwn && `began its control stream with ${fields.type}`);
    }
    if (role === "setup" && !this.declared[by]) this.#setup(step);
    this.#repeats(step);
  }

  #setup(step: Step): void {
    const { leg } = this;
    const { by, seq, facts } = step;
    this.declared[by] = {
      seq,
      versions: new Set(facts.versions),
      tokenCacheSize: (parameter(step, "MAX_AUTH_TOKEN_CACHE_SIZE") ?? 0n) as bigint,
      maxUpdates: (parameter(step, "MAX_REQUEST_UPDATES") ?? 0n) as bigint,
      // The tables name the options of the draft itself, and no others.
      extended: parametersOf(step).some(({ type }) => typeof type === "bigint"),
    };
    const misplaced = (name: string, value: unknown): Problem => {
      if (value === undefined || (by === "client" && leg.transport === "quic")) return undefined;
      return by === "client" ? `sent ${name} over WebTransport` : `sent ${name}, which only a client may`;
    };
    leg.judge("setup-path", step, misplaced("PATH", facts.path));
    leg.judge("setup-authority", step, misplaced("AUTHORITY", facts.authority));

    const offer = this.declared[otherSide(by)];
    const [selected] = facts.versions ?? [];
    if (by !== "relay" || !offer || selected === undefined) return;
    const problem =
      !offer.versions.has(selected) && `selected version 0x${selected.toString(16)}, which was not offered`;
    leg.judge("setup-version", step, problem, { against: offer.seq });
  }

  #repeats(step: Step): void {
    const seen = new Set<unknown>();
    const repeated = parametersOf(step).find(({ type }) => {
      // A draft with no rule for AUTHORITY gave its number to a second parameter too.
      const isExempt =
        typeof type !== "string" || REPEATABLE.test(type) || (type === "AUTHORITY" && !this.leg.has("setup-authority"));
      return seen.size === seen.add(type).size && !isExempt;
    });
    if (seen.size === 0) return;
    this.leg.judge("parameter-repeated", step, repeated && `sent ${repeated.type} twice in one ${step.fields.type}`);
  }
}
