import type { Leg } from "../leg/leg.js";
import { LIMITS } from "../leg/limits.js";
import { nameKey } from "../leg/message.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Step } from "../leg/requests.js";
import { judgeOverlap } from "./subscriptions.js";

/** What has been announced on one stream. */
interface Announced {
  /** The name of each active namespace, by its name or by its ordinal where messages refer to that. */
  readonly active: Map<string | bigint, string>;
  /** How often each active name has been announced and not ended. A relay may do so for each of its publishers. */
  readonly names: Map<string, number>;
  count: bigint;
}

const MAX_PREFIXES = 256;

export class NamespaceRules implements ControlRules {
  /** A key for each part of a request's prefix. */
  readonly #prefixes = new WeakMap<Request, readonly (string | undefined)[]>();
  #accepted: Request[] = [];
  readonly #announced = new Map<Request, Announced>();
  readonly #unfollowed = new WeakSet<Request>();
  readonly #byOrdinal: boolean;
  #activeCount = 0;

  constructor(private readonly leg: Leg) {
    const ends = [...leg.codec.messages.values()].filter(({ roles }) => roles.includes("namespace-done"));
    this.#byOrdinal = ends.some(({ fields }) => fields.includes("announceId"));
  }

  message(step: Step): void {
    const { request, role, facts, redacted } = step;
    if (request?.role !== "subscribe-namespace" && request?.role !== "subscribe-tracks") return;
    if (step.does === "request") {
      this.#prefixes.set(request, facts.namespace?.map((part) => nameKey([part], redacted)) ?? []);
    } else if (step.does === "accept" && this.leg.has("prefix-overlap-accepted")) {
      this.#accept(step, request);
    } else if ((role === "namespace" || role === "namespace-done") && !this.#unfollowed.has(request)) {
      // An update may change the prefix, and with it what each suffix means.
      if (request.updated) this.#drop(request);
      else this.#announce(step, request);
    }
  }

  ended(_: unknown, request: Request | undefined): void {
    // The other direction may go on, but a stream that is ending is not worth its memory.
    if (request) this.#drop(request);
  }

  #accept(step: Step, request: Request): void {
    this.#accepted = this.#accepted.filter((each) => !each.mayBeOver && !each.updated);
    if (request.updated) return;
    const prefix = this.#prefixes.get(request) ?? [];
    const overlaps = (other: Request): boolean =>
      (this.#prefixes.get(other) ?? []).every(
        (part, at) => at >= prefix.length || (part !== undefined && part === prefix[at]),
      );
    const rival = this.#accepted.find((each) => each.by === request.by && each.role === request.role && overlaps(each));
    const problem = `accepted ${request.label}, whose prefix overlaps that of ${rival?.label}`;
    judgeOverlap(this.leg, "prefix-overlap-accepted", step, rival, problem);
    if (this.#accepted.length < MAX_PREFIXES) this.#accepted.push(request);
    else this.leg.forgot();
  }

  #announce(step: Step, request: Request): void {
    const { leg } = this;
    const { namespace, namespaceOrdinal } = step.facts;
    const name = namespace && nameKey(namespace, step.redacted);
    const reference = namespaceOrdinal ?? name;
    if (reference === undefined || this.#activeCount >= LIMITS.entries || this.#announced.size >= LIMITS.requests) {
      leg.forgot();
      this.#drop(request);
      return;
    }
    const announced = this.#announced.get(request) ?? { active: new Map(), names: new Map(), count: 0n };
    this.#announced.set(request, announced);
    const { active, names } = announced;
    this.#activeCount -= active.size;
    if (step.role === "namespace-done" || name === undefined) {
      const problem = !active.has(reference) && `sent ${step.fields.type} for a namespace that it had not announced`;
      leg.judge("namespace-done-unknown", step, problem, { against: request.seq });
      if (step.role === "namespace-done") {
        const ended = active.get(reference) ?? "";
        const left = (names.get(ended) ?? 0) - 1;
        if (left > 0) names.set(ended, left);
        else names.delete(ended);
        if (left <= 0 || this.#byOrdinal) active.delete(reference);
      }
    } else {
      leg.judge("namespace-repeated", step, names.has(name) && "announced a namespace that was active already");
      names.set(name, (names.get(name) ?? 0) + 1);
      active.set(this.#byOrdinal ? announced.count++ : name, name);
    }
    this.#activeCount += active.size;
  }

  #drop(request: Request): void {
    this.#activeCount -= this.#announced.get(request)?.active.size ?? 0;
    this.#announced.delete(request);
    this.#unfollowed.add(request);
  }
}
