export type {
  Conformance,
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
export { type Certificate, type CertificateOptions, createCertificate } from "./options/certificate.js";
export type { ProxyLimits } from "./options/limits.js";
export type { LegSettings, ProxyOptions, RecordOptions, UiOptions } from "./options/options.js";
export { loadTransport, type TransportName } from "./options/transports.js";
export { type RunningProxy, startProxy } from "./start-proxy.js";
