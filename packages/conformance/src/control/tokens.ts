// Token aliases. Events hide a token's value, so a token counts as the least that it could weigh.

import { type Leg, otherSide, perSide } from "../leg/leg.js";
import { LIMITS, REORDER_MS } from "../leg/limits.js";
import { parametersOf } from "../leg/message.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Step } from "../leg/requests.js";
import type { SetupRules } from "./setup.js";

const [DELETE, REGISTER, USE_ALIAS] = [0n, 1n, 2n];
const ENTRY_OVERHEAD = 16;

interface Token {
  readonly aliasType: bigint;
  readonly tokenAlias?: bigint;
  readonly tokenValue?: Uint8Array;
}

interface Alias {
  readonly seq: number;
  /** Undefined for SETUP, where a token that does not fit is not registered, and that is no fault. */
  readonly request: Request | undefined;
  /** Zero unless it is surely in the cache. */
  size: number;
  latestUse?: Request;
}

interface Cache {
  /** Deleted aliases stay, since a message that used one may be answered later. */
  readonly aliases: Map<bigint, Alias>;
  size: number;
  deletions: number;
  overflowed: boolean;
}

const isOpen = (request: Request | undefined): request is Request =>
  request !== undefined && !request.answer && !(request.target ?? request).mayBeOver && !request.target?.updateRefused;

export class TokenRules implements ControlRules {
  readonly #caches = perSide((): Cache => ({ aliases: new Map(), size: 0, deletions: 0, overflowed: false }));
  /** An alias that a request used, and that was not registered when it came. */
  readonly #unregistered = new WeakMap<Request, bigint>();

  constructor(
    private readonly leg: Leg,
    private readonly setup: SetupRules,
  ) {}

  message(step: Step): void {
    if (step.does === "accept" || step.does === "refuse") this.#answered(step, step.request);
    for (const { type, value } of parametersOf(step)) {
      const { aliasType, tokenAlias, tokenValue } = type === "AUTHORIZATION_TOKEN" ? (value as Token) : ({} as Token);
      if (tokenAlias === undefined || this.#caches[step.by].overflowed) continue;
      if (step.role === "setup" && step.by === "client") {
        this.leg.judge(
          "token-in-setup",
          step,
          aliasType !== REGISTER && `referred to token alias ${tokenAlias} in its SETUP`,
        );
      }
      const size = ENTRY_OVERHEAD + (step.redacted ? 0 : (tokenValue?.length ?? 0));
      if (aliasType === REGISTER) this.#register(step, tokenAlias, step.role === "setup" ? 0 : size);
      else if (aliasType === USE_ALIAS) this.#use(step, tokenAlias);
      else if (aliasType === DELETE) this.#delete(step, tokenAlias);
    }
  }

  #register(step: Step, alias: bigint, size: number): void {
    const { leg } = this;
    const { by, seq } = step;
    const cache = this.#caches[by];
    const earlier = cache.aliases.get(alias);
    if (!earlier && cache.aliases.size >= LIMITS.entries) {
      cache.overflowed = true;
      leg.forgot();
      return;
    }
    const repeated = Boolean(earlier?.size) && `registered token alias ${alias} a second time`;
    cache.size += size - (earlier?.size ?? 0);
    cache.aliases.set(alias, { seq, request: step.request, size });
    const receiver = this.setup.declared[otherSide(by)];
    const limit = size > 0 ? receiver?.tokenCacheSize : undefined;
    const overflows =
      limit !== undefined &&
      cache.size > limit &&
      `registered tokens of at least ${cache.size} bytes, and its peer keeps ${limit}`;
    const { deletions } = cache;
    const judge = (proven: boolean): void => {
      if (cache.deletions !== deletions) return;
      leg.judge("token-alias-repeated", { by, seq }, repeated, { against: earlier?.seq, proven });
      if (limit !== undefined)
        leg.judge("token-cache-size", { by, seq }, overflows, { against: receiver?.seq, proven });
    };
    // A DELETE that was sent first may be on another stream.
    if ((repeated || overflows) && leg.codec.traits.requestStreams !== "none") leg.after(REORDER_MS, judge);
    else judge(true);
  }

  #use(step: Step, alias: bigint): void {
    const { request } = step;
    const known = this.#caches[step.by].aliases.get(alias);
    if (!request) return;
    if (!known) {
      this.#unregistered.set(request, alias);
      return;
    }
    known.latestUse = request;
    const isEarly = isOpen(known.request) && known.request.key !== step.key;
    const problem = isEarly && `used token alias ${alias} before its registration on another stream was answered`;
    this.leg.judge("token-alias-early", step, problem, { against: known.seq });
  }

  #delete(step: Step, alias: bigint): void {
    const cache = this.#caches[step.by];
    const known = cache.aliases.get(alias);
    cache.deletions++;
    if (!known) return;
    cache.size -= known.size;
    known.size = 0;
    const use = known.latestUse;
    const problem =
      use !== step.request &&
      isOpen(use) &&
      `deleted token alias ${alias} before ${use.label}, which uses it, was answered`;
    this.leg.judge("token-alias-early", step, problem, { against: use?.seq });
  }

  #answered(step: Step, request: Request): void {
    const alias = this.#unregistered.get(request);
    const { aliases, overflowed } = this.#caches[request.by];
    if (alias === undefined || aliases.has(alias) || overflowed) return;
    const problem =
      step.does === "accept" && `accepted ${request.label}, whose token alias ${alias} was never registered`;
    this.leg.judge("token-unknown-accepted", step, problem, { against: request.seq });
  }
}
