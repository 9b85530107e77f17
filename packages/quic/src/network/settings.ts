/** What happens to the packets of one direction. Probabilities run from 0 to 1. */
export interface Impairments {
  /** The chance that a packet is lost, each on its own. */
  readonly loss?: number;
  /** Loss in runs: the share of all packets that is lost, and the mean number of packets in a run. */
  readonly burstLoss?: { readonly probability: number; readonly meanLength: number };
  /** Loses packets n, 2n, 3n and so on. */
  readonly dropEveryNth?: number;
  readonly delayMs?: number;
  /** Moves each delay evenly by up to this much either way. Packets keep their order. */
  readonly jitterMs?: number;
  /** Counts UDP payload. */
  readonly bitsPerSecond?: number;
  /** A packet that would wait longer than this for `bitsPerSecond` is dropped. Default 100. */
  readonly queueMs?: number;
  /** The chance that a packet is held back, so that later ones pass it. */
  readonly reorder?: number;
  /** For how long. Default 10. */
  readonly reorderMs?: number;
  /** The chance that a packet arrives twice. */
  readonly duplicate?: number;
  /** A UDP payload of more bytes than this vanishes. */
  readonly mtu?: number;
  /** Nothing passes for `forMs`, from `afterMs` on; with `everyMs`, again at that period. */
  readonly blackout?: { readonly afterMs: number; readonly forMs: number; readonly everyMs?: number };
}

/** Fields at the top apply to both directions; those in `up` (from the dialling end) or `down` override them. */
export interface NetworkSettings extends Impairments {
  readonly up?: Impairments;
  readonly down?: Impairments;
}

type Check = (value: unknown, name: string) => void;

function number(wanted: string, holds: (value: number) => boolean): Check {
  return (value, name) => {
    if (typeof value === "number" && Number.isFinite(value) && holds(value)) return;
    throw new RangeError(`${name} must be ${wanted}, not ${typeof value === "number" ? value : JSON.stringify(value)}`);
  };
}

function object(fields: Record<string, Check>, required: string[] = []): Check {
  return (value, name) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      throw new RangeError(`${name} must be an object`);
    }
    const unknown = Object.keys(value).find((key) => !Object.hasOwn(fields, key));
    if (unknown !== undefined) {
      throw new RangeError(
        `${name} has no setting ${JSON.stringify(unknown)}; it has ${Object.keys(fields).join(", ")}`,
      );
    }
    for (const [key, check] of Object.entries(fields)) {
      const field: unknown = Reflect.get(value, key);
      if (field !== undefined || required.includes(key)) check(field, `${name}.${key}`);
    }
  };
}

const probability = number("a probability from 0 to 1", (value) => value >= 0 && value <= 1);
const duration = number("zero or more milliseconds", (value) => value >= 0);
const positive = number("above zero", (value) => value > 0);
const count = number("a whole number above zero", (value) => Number.isInteger(value) && value > 0);

const burstLoss: Check = (value, name) => {
  const meanLength = number("1 or more", (length) => length >= 1);
  object({ probability, meanLength }, ["probability", "meanLength"])(value, name);
  // At least one packet passes between two runs.
  const burst = value as NonNullable<Impairments["burstLoss"]>;
  const most = burst.meanLength / (burst.meanLength + 1);
  number(`at most ${most} for that meanLength`, (share) => share <= most)(burst.probability, `${name}.probability`);
};

const IMPAIRMENTS: Record<keyof Impairments, Check> = {
  loss: probability,
  burstLoss,
  dropEveryNth: count,
  delayMs: duration,
  jitterMs: duration,
  bitsPerSecond: positive,
  queueMs: duration,
  reorder: probability,
  reorderMs: duration,
  duplicate: probability,
  mtu: count,
  blackout: object({ afterMs: duration, forMs: duration, everyMs: positive }, ["afterMs", "forMs"]),
};

/** Returns a copy of `settings`, or throws a RangeError that names the field at fault. */
export function checkSettings(settings: unknown): NetworkSettings {
  object({ ...IMPAIRMENTS, up: object(IMPAIRMENTS), down: object(IMPAIRMENTS) })(settings, "network");
  return JSON.parse(JSON.stringify(settings)) as NetworkSettings;
}
