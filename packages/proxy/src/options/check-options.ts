import { X509Certificate } from "node:crypto";
import { isNamedDraft } from "@moqtap/capability/internal";
import { DEFAULT_LIMITS, type Transport, type Trust } from "@moqtap/engine";
import { requireHook } from "@moqtap/engine/internal";
import { type Certificate, keptCertificate, loadCertificate, readPem } from "./certificate.js";
import { messageOf, OptionError } from "./errors.js";
import { DEFAULT_OWN_LIMITS, splitLimits } from "./limits.js";
import type { ProxyOptions } from "./options.js";

const LIMITS = Object.keys({ ...DEFAULT_OWN_LIMITS, ...DEFAULT_LIMITS });
/** Node runs a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const NO_CERTIFICATE: Certificate = { cert: "", key: "", hash: "" };

/** Runs a check from another package, and marks its failure as the options' fault. */
export async function asOptionError<T>(check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (cause) {
    throw new OptionError(messageOf(cause), { cause });
  }
}

/** Throws on the options that nothing else checks before a client arrives. */
export function checkOptions(options: ProxyOptions): void {
  const { clock, hook, scenario, vars, assumeDraft, requireDraft, limits, legs, seed } = options;
  if (hook !== undefined && scenario !== undefined) throw new Error("Give a hook or a scenario, not both.");
  if (clock !== undefined && ![clock?.now, clock?.at, clock?.deadline].every((each) => typeof each === "function")) {
    throw new Error("clock must have now, at and deadline, as a VirtualClock does.");
  }
  if (vars !== undefined && scenario === undefined) throw new Error("Variables (--set, vars) need a scenario.");
  if (options.strict && scenario === undefined) {
    throw new Error("strict fails a verdict, so it needs a scenario. An empty one is `scenario: {}`.");
  }
  if (hook !== undefined && typeof hook !== "function") requireHook(hook);
  for (const [name, draft] of Object.entries({ assumeDraft, requireDraft })) {
    if (draft !== undefined && !isNamedDraft(draft)) requireWhole(name, draft, 7);
  }
  const isWhole = typeof seed === "bigint" || Number.isSafeInteger(seed);
  if (seed !== undefined && !(isWhole && seed >= 0 && seed < 2n ** 64n)) {
    throw new RangeError(`seed must be a whole number from 0 to 2^64-1, and a bigint from 2^53 on, not ${seed}.`);
  }
  const unknown = Object.keys(limits ?? {}).find((name) => !LIMITS.includes(name));
  if (unknown !== undefined) throw new RangeError(`Unknown limit "${unknown}". Use one of: ${LIMITS.join(", ")}.`);
  for (const [name, value] of Object.entries(splitLimits(limits).own)) {
    requireWhole(`limits.${name}`, value, 1);
    if (name.endsWith("Ms") && value > LONGEST_TIMER_MS) {
      throw new RangeError(`limits.${name} must be ${LONGEST_TIMER_MS} at most, not ${value}.`);
    }
  }
  for (const [side, settings] of Object.entries(legs ?? {})) {
    if (side !== "client" && side !== "relay") throw new RangeError(`legs has client and relay, and no "${side}".`);
    for (const [name, value] of Object.entries(settings ?? {})) requireWhole(`legs.${side}.${name}`, value, 0);
  }
}

function requireWhole(name: string, value: unknown, least: number): void {
  if (value === undefined || (Number.isInteger(value) && Number(value) >= least)) return;
  throw new RangeError(`${name} must be a whole number of at least ${least}, not ${value}.`);
}

/** How the relay's certificate is judged. Undefined means by the system's roots. */
export async function trustOf({ insecure, upstreamHash, ca }: ProxyOptions): Promise<Trust | undefined> {
  if ([insecure || undefined, upstreamHash, ca].filter((given) => given !== undefined).length > 1) {
    throw new Error("Give only one way to judge the relay's certificate: insecure, an upstream hash or a CA file.");
  }
  if (insecure) return { kind: "insecure" };
  if (ca !== undefined) return { kind: "ca", pem: (await readPem("CA", ca, (pem) => new X509Certificate(pem)))[0] };
  if (upstreamHash === undefined) return undefined;
  const sha256 = upstreamHash.replace(/[\s:]/g, "").replace(/^0x/i, "").toLowerCase();
  if (!/^[0-9a-f]{64}$/.test(sha256)) {
    throw new Error(`The upstream hash must be a SHA-256 in 64 hex digits, not ${JSON.stringify(upstreamHash)}.`);
  }
  return { kind: "hash", sha256 };
}

export async function certificateOf(
  { cert, key }: Pick<ProxyOptions, "cert" | "key">,
  transport: Transport,
): Promise<Certificate> {
  if (cert === undefined && key === undefined) return transport.inProcess ? NO_CERTIFICATE : keptCertificate();
  if (cert === undefined || key === undefined)
    throw new OptionError("A certificate and its key go together: give both.");
  return asOptionError(() => loadCertificate(cert, key));
}
