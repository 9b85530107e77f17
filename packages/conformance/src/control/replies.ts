import type { MessageRole, RuleName } from "@moqtap/wire";
import { type Leg, otherSide } from "../leg/leg.js";
import { PATIENCE_MS } from "../leg/limits.js";
import type { Request } from "../leg/request.js";
import type { ControlRules, Step } from "../leg/requests.js";

/** For each kind of request: the rule that it gets one reply, and the role that accepts it. */
const REPLIES: Partial<Record<MessageRole, readonly [RuleName, MessageRole]>> = {
  subscribe: ["subscribe-reply", "subscribe-ok"],
  publish: ["publish-reply", "request-ok"],
  fetch: ["fetch-reply", "fetch-ok"],
  "publish-namespace": ["publish-namespace-reply", "request-ok"],
  "subscribe-namespace": ["subscribe-namespace-reply", "request-ok"],
  "subscribe-tracks": ["subscribe-namespace-reply", "request-ok"],
  "request-update": ["update-reply", "request-ok"],
};

const NAMESPACE_REQUESTS: ReadonlySet<MessageRole> = new Set([
  "publish-namespace",
  "subscribe-namespace",
  "subscribe-tracks",
]);

export class ReplyRules implements ControlRules {
  constructor(private readonly leg: Leg) {}

  message(step: Step): void {
    const { request } = step;
    if (!request) return;
    if (step.does === "request" || step.does === "update") this.#await(request);
    else if (step.does === "other") this.#beforeReply(step, request);
    else if (step.does === "reply-again") this.#again(step, request);
    else this.#reply(step, request);
  }

  #await(request: Request): void {
    const { leg } = this;
    const [rule] = REPLIES[request.role] ?? [];
    // A subscription may wait for a publisher for as long as it takes, and so may the fetch that joins it.
    const mayWait = request.role === "subscribe" || (request.role === "fetch" && request.relatedId !== undefined);
    // With no ID and no stream of its own, nothing ties a reply to it.
    const isFollowed = request.key !== undefined && (request.id !== undefined || !request.onControlStream);
    if (!rule || !leg.has(rule) || mayWait || !isFollowed || request.by === leg.peer) return;
    leg.after(PATIENCE_MS, (waited) => {
      const { target } = request;
      const isExcused = request.role === "request-update" && (!target || target.mayBeOver || target.updateRefused);
      if (!waited || request.answer || request.mayBeOver || isExcused) return;
      const problem = `has not answered ${request.label} in ${PATIENCE_MS / 1000} s`;
      leg.judge(rule, { by: otherSide(request.by), seq: request.seq }, problem, { proven: false });
    });
  }

  #reply(step: Step, request: Request): void {
    const { leg } = this;
    const { role, fields, facts } = step;
    const [rule, acceptance] = REPLIES[request.role] ?? [];
    const grounds = { against: request.seq };
    const isOtherKind = step.does === "accept" && role !== acceptance;
    if (rule) leg.judge(rule, step, isOtherKind && `answered ${request.label} with ${fields.type}`, grounds);
    if (NAMESPACE_REQUESTS.has(request.role) && !step.onControlStream) leg.judge("reply-first", step, false);
    if (request.role === "subscribe") leg.judge("subscribe-reply-first", step, false);
    if (role !== "request-ok" || request.role === "track-status") return;
    const problem = facts.trackProperties && `put track properties in its reply to ${request.label}`;
    // The texts leave this reply out of their list.
    leg.judge("reply-properties", step, problem, { ...grounds, proven: request.role !== "subscribe-tracks" });
  }

  #again(step: Step, request: Request): void {
    // On the control stream, a reply to one's own request names an ID that the other side never used.
    if (step.by === request.by && step.onControlStream) return;
    const toUpdate = step.role === "request-ok" && (request.updated || step.by === request.by) && !step.onControlStream;
    const [rule] = REPLIES[toUpdate ? "request-update" : request.role] ?? [];
    const problem = toUpdate
      ? `sent more replies on the stream of ${request.label} than there were updates`
      : `answered ${request.label} a second time, with ${step.fields.type}`;
    if (rule) this.leg.judge(rule, step, problem, { against: request.answer?.seq });
  }

  #beforeReply(step: Step, request: Request): void {
    if (request.answer || step.by === request.by || step.onControlStream || step.role === "goaway") return;
    const problem = `sent ${step.fields.type} before its reply to ${request.label}`;
    const grounds = { against: request.seq };
    if (NAMESPACE_REQUESTS.has(request.role)) this.leg.judge("reply-first", step, problem, grounds);
    if (step.role === "groups-dropped") this.leg.judge("subscribe-reply-first", step, problem, grounds);
  }
}
