import type { DraftId } from "@moqtap/wire";
import { classify } from "./classify.js";
import { isNamedDraft } from "./draft-outline.js";
import {
  MATCHER_KEYS,
  type MatcherKey,
  type MatchKind,
  supportsMatcher,
  type UnsupportedMatcherKey,
} from "./matcher-keys.js";
import { defaultDraft, draftIsCompiled } from "./registry.js";
import { ACTION_KINDS, type ActionKind, type CapCtx, SITES, type Site, type Support } from "./vocabulary.js";

/** A stream that a verdict can be asked for. */
export type StreamShape = "subgroup" | "fetch" | "control" | "request";

const FACTS_OF_SHAPE: Readonly<Record<StreamShape, CapCtx>> = {
  subgroup: { streamKind: "subgroup" },
  fetch: { streamKind: "fetch" },
  control: { streamRole: "control" },
  request: { streamRole: "request" },
};

/** What the proxy can do on one draft, with the drafts that this process has installed. */
export class Capabilities {
  private constructor(readonly draft: DraftId) {}

  /** Any draft number is valid, installed or not. A name must be a codec's. */
  static forDraft(draft: DraftId = defaultDraft()): Capabilities {
    const valid =
      typeof draft === "number" ? Number.isInteger(draft) && draft >= 0 : isNamedDraft(draft) || draftIsCompiled(draft);
    if (!valid) throw new RangeError(`A draft is a whole number or a codec's name, not ${draft}.`);
    return new Capabilities(draft);
  }

  /** The verdict on the site's usual stream. Facts about the unit turn a Conditional into Yes or No. */
  supports(site: Site, kind: ActionKind, facts: Omit<CapCtx, "draft"> = {}): Support {
    requireOneOf("site", site, SITES);
    requireOneOf("action kind", kind, ACTION_KINDS);
    return classify(site, kind, { ...facts, draft: this.draft });
  }

  /** The verdict on a stream of the given shape. */
  supportsOn(site: Site, kind: ActionKind, stream: StreamShape, facts: Omit<CapCtx, "draft"> = {}): Support {
    requireOneOf("stream", stream, Object.keys(FACTS_OF_SHAPE));
    return this.supports(site, kind, { ...facts, ...FACTS_OF_SHAPE[stream] });
  }

  /** Whether a rule keyed on `key` can ever claim a unit of `kind`, or of any kind if that is undefined. */
  supportsMatcher(kind: MatchKind | undefined, key: MatcherKey): boolean {
    requireOneOf("matcher key", key, MATCHER_KEYS);
    if (kind !== undefined) requireOneOf("kind", kind, ["subgroup", "fetch", "datagram"]);
    return supportsMatcher(this.draft, kind, key);
  }

  /** The first of a rule's keys that could never match. */
  unsupportedMatcherKey(kind: MatchKind | undefined, keys: readonly MatcherKey[]): UnsupportedMatcherKey | undefined {
    const key = MATCHER_KEYS.find((candidate) => keys.includes(candidate) && !this.supportsMatcher(kind, candidate));
    return key && { draft: this.draft, kind, key };
  }
}

function requireOneOf(what: string, value: string, known: readonly string[]): void {
  if (!known.includes(value)) throw new RangeError(`Unknown ${what} "${value}". Use one of: ${known.join(", ")}.`);
}
