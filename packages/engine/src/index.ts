export type * from "./contract/clock.js";
export type { Conformance, CountedViolation } from "./contract/conformance.js";
export type { Counters, Lateness } from "./contract/counters.js";
export type {
  BypassReason,
  DiscardCause,
  DraftSource,
  Effect,
  Finding,
  Gap,
  Impairment,
  Judgement,
  LegInfo,
  ProxyEvent,
  ReleaseCause,
  WaitCause,
  Waited,
} from "./contract/events.js";
export { DEFAULT_LIMITS, type EngineOptions, type Limits, type Reveal } from "./contract/options.js";
export type {
  BucketConfig,
  ClassConfig,
  ClassCounters,
  Matcher,
  QueueConfig,
  Range,
  Ranges,
  Shaping,
} from "./contract/shaping.js";
export * from "./contract/transport.js";
export { Engine, type SessionHandle } from "./engine.js";
export { Action } from "./hook/action.js";
export type { BytesInput, Code } from "./hook/arguments.js";
export { Gate } from "./hook/gate.js";
export type * from "./hook/hook.js";
export { StreamAction, type StreamKey } from "./hook/stream-action.js";
export { ReleaseTimer } from "./release-timer.js";
export type { SessionOptions } from "./session/session.js";
