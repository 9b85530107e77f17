export type {
  ControlContext,
  Counters,
  DatagramInfo,
  Effect,
  HeaderInfo,
  Hook,
  HookContext,
  HookFactory,
  Impairment,
  ObjectInfo,
  ProxyEvent,
  SessionControl,
  Shaping,
  Side,
  StreamContext,
  StreamEnd,
  StreamKey,
  Track,
} from "@moqtap/engine";
export { Action, Gate, StreamAction } from "@moqtap/engine";
export type { Verdict } from "@moqtap/scenario";
export type { UiOptions } from "./api/access.js";
export { type Certificate, type CertificateOptions, createCertificate } from "./certificate.js";
export type { ProxyLimits } from "./limits.js";
export type { LegSettings, ProxyOptions } from "./options.js";
export type { RecordOptions } from "./recording/recorder.js";
export { type RunningProxy, startProxy } from "./start-proxy.js";
export { loadTransport, type TransportName } from "./transports.js";
