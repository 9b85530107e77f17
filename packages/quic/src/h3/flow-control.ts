// WebTransport's flow control (draft-ietf-webtrans-http3, section 5). It exists to share a connection between
// sessions. Ours carries one, which QUIC already limits, so the peer is given more credit than it can ever use.
import { Allowance, type Allowances } from "../allowance.js";
import { varints } from "../bytes.js";
import { H3Code, H3Error } from "./errors.js";
import { type Handling, oneVarint, record, WebTransportSetting } from "./frames.js";

type Kind = keyof Allowances;

/** For each limit: the setting that starts it, the capsule that raises it, and the capsule that says it is reached. */
const WIRE = {
  data: { setting: 0x2b61, raise: 0x190b4d3d, blocked: 0x190b4d41 },
  uni: { setting: 0x2b64, raise: 0x190b4d40, blocked: 0x190b4d44 },
  bidi: { setting: 0x2b65, raise: 0x190b4d3f, blocked: 0x190b4d43 },
} as const;
const KINDS = Object.keys(WIRE) as Kind[];

/** The highest limit on streams that QUIC can express. */
const ENDLESS = 2 ** 60;

/** Identifiers and values for SETTINGS. They leave room for `grant`, since a capsule must raise the limit. */
export const CREDIT_SETTINGS = KINDS.flatMap((kind) => [WIRE[kind].setting, ENDLESS / 2]);

/** What flow control needs of its connection. */
export interface FlowHost {
  sendCapsule(capsule: Uint8Array): void;
  limitsRaised(): void;
}

/** One session's credit, in both directions. */
export class FlowControl {
  readonly allowances: Allowances = {
    data: this.allowance("data"),
    uni: this.allowance("uni"),
    bidi: this.allowance("bidi"),
  };
  /** Undefined until the peer's SETTINGS, which its first capsules may overtake. */
  private enabled: boolean | undefined;
  private readonly fromSettings = new Map<Kind, number>();
  private readonly fromCapsules = new Map<Kind, number>();

  constructor(private readonly host: FlowHost) {}

  takeSettings(settings: ReadonlyMap<number, number>): void {
    const declared = KINDS.some((kind) => settings.get(WIRE[kind].setting));
    if (declared) for (const kind of KINDS) this.fromSettings.set(kind, settings.get(WIRE[kind].setting) ?? 0);
    // In drafts 13 and 14, allowing several sessions also turns it on. A peer that does only that may never give
    // credit, so it has no limit until its first capsule.
    const pools = !settings.has(WebTransportSetting.Current) && (settings.get(WebTransportSetting.Draft13) ?? 0) > 1;
    this.enabled = declared || pools;
    this.update();
  }

  /** Repeats the credit in capsules once the session is open. Safari is reported to wait for them. */
  grant(): void {
    if (!this.enabled) return;
    this.host.sendCapsule(Buffer.concat(KINDS.map((kind) => record(WIRE[kind].raise, varints(ENDLESS)))));
  }

  /** How to read a capsule, if it is one that gives credit. */
  handling(type: number): Handling {
    const kind = KINDS.find((each) => WIRE[each].raise === type);
    if (!kind || this.enabled === false) return undefined;
    return oneVarint(H3Code.MessageError, "a flow control capsule", (limit) => this.raise(kind, limit));
  }

  /** A limit that is only repeated does no harm, and draft 14 allows it. */
  private raise(kind: Kind, limit: number): void {
    if (this.enabled && limit < (this.fromCapsules.get(kind) ?? 0)) {
      throw new H3Error(H3Code.FlowControlError, `the peer lowered the session's ${kind} limit to ${limit}`);
    }
    if (this.enabled && kind !== "data" && limit > ENDLESS) {
      throw new H3Error(H3Code.FlowControlError, `the session's ${kind} limit is above 2^60`);
    }
    this.fromCapsules.set(kind, limit);
    this.update();
  }

  private update(): void {
    if (!this.enabled) return;
    for (const kind of KINDS) {
      const given = [this.fromSettings.get(kind), this.fromCapsules.get(kind)].filter((limit) => limit !== undefined);
      if (given.length > 0) this.allowances[kind].limit = Math.max(...given);
    }
    this.host.limitsRaised();
  }

  private allowance(kind: Kind): Allowance {
    return new Allowance((limit) => this.host.sendCapsule(record(WIRE[kind].blocked, varints(limit))));
  }
}
