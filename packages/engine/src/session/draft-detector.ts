import { Capabilities, codecFor, defaultDraft } from "@moqtap/capability";
import { type DraftOutline, draftOfProtocol, outlineOf, readSetupVersions } from "@moqtap/capability/internal";
import type { Codec } from "@moqtap/wire";
import type { DraftSource } from "../events.js";
import type { Side } from "../hook/hook.js";
import type { Session } from "./session.js";

/** No codec has this number, so the capability table answers for it as for any draft that is not installed. */
const NO_DRAFT = 0;

const STRENGTH: Readonly<Record<DraftSource, number>> = {
  configured: 1,
  "client-setup": 2,
  "server-setup": 3,
  protocol: 4,
};

/** Finds a session's draft. Until `settled`, the fields hold the best guess so far. */
export class DraftDetector {
  /** Undefined for another protocol. */
  draft: number | undefined;
  codec: Codec | undefined;
  outline: DraftOutline | undefined;
  capabilities: Capabilities = Capabilities.forDraft(NO_DRAFT);
  /** Whether traffic may stop waiting for a better answer. */
  settled = false;
  private source: DraftSource | undefined;
  private waiting: (() => void)[] = [];
  private readonly configured: number;

  constructor(private readonly session: Session) {
    const { assumeDraft, requireDraft } = session.shared.options;
    this.configured = assumeDraft ?? requireDraft ?? defaultDraft();
    const named = this.namedByProtocol();
    this.adopt(named === "setup" ? this.configured : named);
  }

  /** Whether SETUP can still say anything. */
  get listensToSetup(): boolean {
    return this.source !== "protocol";
  }

  start(): void {
    const named = this.namedByProtocol();
    if (named !== "setup") this.learn(named, "protocol", true);
  }

  /** Reads the start of the client's first bidirectional stream. False if more bytes are needed. */
  readSetup(from: Side, bytes: Uint8Array): boolean {
    const versions = readSetupVersions(bytes, from === "client" ? "client" : "server");
    if (!versions) return false;
    const { drafts, foreign } = versions;
    if (drafts.length === 0 && !foreign) {
      this.settle();
    } else if (from === "relay") {
      this.learn(drafts[0], "server-setup", true);
    } else {
      const required = this.session.shared.options.requireDraft;
      const likeliest = drafts.find((draft) => draft === required) ?? drafts.find(codecFor) ?? drafts[0];
      this.learn(likeliest, "client-setup", drafts.length + Number(foreign) === 1);
    }
    return true;
  }

  /** A unidirectional stream began with SETUP. That rules out a draft with bidirectional control, and no more. */
  sawUnidirectionalSetup(): void {
    if (this.source !== undefined) return;
    if (this.outline?.controlStreams === "unidirectional") this.settle();
    else this.learn(undefined, "client-setup", true);
  }

  /** Calls back when the draft is settled, which is soon at the latest. */
  whenSettled(resume: () => void): void {
    const { lifetime, limits } = this.session;
    if (this.waiting.push(resume) === 1) lifetime.after(limits.maxContextWaitMs, () => this.settle());
  }

  /** Reports the guess, for a reader that goes on without waiting. */
  useGuess(): void {
    if (this.source === undefined) this.learn(this.configured, "configured", false);
  }

  private settle(): void {
    this.learn(this.draft, this.source ?? "configured", true);
  }

  private namedByProtocol(): number | "setup" | undefined {
    // The relay's answer counts even where it was kept from the client.
    const named = draftOfProtocol(this.session.legs.relay.protocol ?? this.session.legs.client.protocol);
    return named === "foreign" ? undefined : named;
  }

  private adopt(draft: number | undefined): void {
    this.draft = draft;
    this.codec = draft === undefined ? undefined : codecFor(draft);
    this.outline = draft === undefined ? undefined : outlineOf(draft);
    this.capabilities = Capabilities.forDraft(draft ?? NO_DRAFT);
  }

  private learn(draft: number | undefined, source: DraftSource, settles: boolean): void {
    if (this.source === undefined || STRENGTH[source] > STRENGTH[this.source]) {
      const news = !this.settled || draft !== this.draft;
      this.source = source;
      this.adopt(draft);
      if (news) this.session.reporter.emit({ type: "DraftDetected", draft, source, installed: Boolean(this.codec) });
    }
    if (!settles) return;
    this.settled = true;
    this.enforceRequirement();
    for (const resume of this.waiting.splice(0)) queueMicrotask(this.session.guard(resume));
  }

  private enforceRequirement(): void {
    const required = this.session.shared.options.requireDraft;
    if (required === undefined || required === this.draft) return;
    const spoken = this.draft === undefined ? "another protocol" : `draft ${this.draft}`;
    this.session.lifetime.fail(`draft ${required} is required, and the session speaks ${spoken}`);
  }
}
