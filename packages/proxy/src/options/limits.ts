import type { Limits } from "@moqtap/engine";

/** The limits that the proxy keeps itself, beside the engine's. */
export interface OwnLimits {
  /** Sessions that are open or being set up. Default 1,024. */
  readonly maxSessions: number;
  /** How long the relay has to answer. Default 5,000. */
  readonly maxDialMs: number;
  /** How long a raw QUIC client of a WebTransport relay has to send SETUP. Default 5,000. */
  readonly maxSetupWaitMs: number;
  /** Datagrams from such a client before the relay answers. They have no flow control to bound them. Default 1,024. */
  readonly maxEarlyDatagrams: number;
  /** A scenario file, and each file that it names. Default 1 MiB. */
  readonly maxScenarioBytes: number;
}

export interface ProxyLimits extends Limits, OwnLimits {}

export const DEFAULT_OWN_LIMITS: OwnLimits = {
  maxSessions: 1024,
  maxDialMs: 5_000,
  maxSetupWaitMs: 5_000,
  maxEarlyDatagrams: 1024,
  maxScenarioBytes: 2 ** 20,
};

/** Parts the proxy's limits, with their defaults, from those that go to the engine. */
export function splitLimits(limits: Partial<ProxyLimits> = {}): { own: OwnLimits; engine: Partial<Limits> } {
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  const isOwn = ([name]: [string, number]): boolean => Object.hasOwn(DEFAULT_OWN_LIMITS, name);
  return {
    own: { ...DEFAULT_OWN_LIMITS, ...Object.fromEntries(given.filter(isOwn)) },
    engine: Object.fromEntries(given.filter((limit) => !isOwn(limit))),
  };
}
