import { defaultDraft } from "@moqtap/capability";
import {
  codecFor,
  draftOfProtocol,
  leavesDraftToSetup,
  type Protocol,
  protocolOf,
  readSetupVersions,
} from "@moqtap/capability/internal";
import type { Codec, DraftId } from "@moqtap/wire";
import type { DraftSource } from "../contract/events.js";
import type { EngineOptions, Limits } from "../contract/options.js";
import type { Side } from "../hook/hook.js";
import type { WaitParts } from "../lifetime/wait.js";
import type { Reporter } from "../report/reporter.js";

const STRENGTH: Readonly<Record<DraftSource, number>> = {
  configured: 1,
  "client-setup": 2,
  "server-setup": 3,
  protocol: 4,
};

interface Parts extends Pick<WaitParts, "guard" | "lifetime"> {
  readonly limits: Limits;
  readonly reporter: Reporter;
}

type Settings = Pick<EngineOptions, "assumeDraft" | "requireDraft">;

/** Finds a session's draft. Until `settled`, it holds the best guess so far. */
export class DraftDetector {
  readonly required: DraftId | undefined;
  readonly #parts: Parts;
  readonly #configured: DraftId;
  readonly #waiting: (() => void)[] = [];
  #protocol: Protocol;
  #source: DraftSource | undefined;
  #settled = false;
  #agreed = false;

  /** `token` is the ALPN or subprotocol, if there is one. */
  constructor(parts: Parts, { assumeDraft, requireDraft }: Settings, token: string | undefined) {
    this.#parts = parts;
    this.required = requireDraft;
    this.#configured = assumeDraft ?? requireDraft ?? defaultDraft();
    this.#protocol = protocolOf(this.#configured);
    if (!leavesDraftToSetup(token)) this.#learn(draftOfProtocol(token), "protocol", true);
  }

  get protocol(): Protocol {
    return this.#protocol;
  }

  get codec(): Codec | undefined {
    return this.#protocol.codec;
  }

  /** Whether traffic may stop waiting for a better answer. */
  get settled(): boolean {
    return this.#settled;
  }

  /** Whether SETUP can still say anything. */
  get listensToSetup(): boolean {
    return this.#source !== "protocol";
  }

  /** Reads the start of the client's first bidirectional stream. False if more bytes are needed. */
  readSetup(from: Side, bytes: Uint8Array): boolean {
    const versions = readSetupVersions(bytes, from === "client" ? "client" : "server");
    if (!versions) return false;
    const { drafts, foreign } = versions;
    if (drafts.length === 0 && !foreign) {
      this.#settle();
    } else if (from === "relay") {
      this.#learn(drafts[0], "server-setup", true);
    } else {
      const { required } = this;
      const likeliest = drafts.find((draft) => draft === required) ?? drafts.find(codecFor) ?? drafts[0];
      // The required draft is the only one that the relay will be offered.
      const isOnly = drafts.length + Number(foreign) === 1 || (required !== undefined && likeliest === required);
      this.#learn(likeliest, "client-setup", isOnly);
    }
    return true;
  }

  /** A unidirectional stream began with SETUP. That rules out a draft with bidirectional control, and no more. */
  sawUnidirectionalSetup(): void {
    if (this.#source !== undefined) return;
    if (this.#protocol.hasUniControlStreams) this.#settle();
    else this.#learn(undefined, "client-setup", true);
  }

  /** The relay has named the draft, or has answered SETUP in it. */
  relayAnswered(): void {
    if (this.#agreed) return;
    this.#agreed = true;
    this.#parts.reporter.emit({ type: "DraftAgreed", draft: this.#protocol.draft });
  }

  /** Calls back when the draft is settled, which is soon at the latest. */
  whenSettled(resume: () => void): void {
    const { lifetime, limits } = this.#parts;
    if (this.#waiting.push(resume) === 1) lifetime.after(limits.maxContextWaitMs, () => this.#settle());
  }

  /** Reports the guess, for a reader that goes on without waiting. */
  useGuess(): void {
    if (this.#source === undefined) this.#learn(this.#configured, "configured", false);
  }

  #settle(): void {
    this.#learn(this.#protocol.draft, this.#source ?? "configured", true);
  }

  #learn(draft: DraftId | undefined, source: DraftSource, settles: boolean): void {
    if (this.#source === undefined || STRENGTH[source] > STRENGTH[this.#source]) {
      const news = !this.#settled || draft !== this.#protocol.draft;
      this.#source = source;
      this.#protocol = protocolOf(draft);
      if (news) this.#parts.reporter.emit({ type: "DraftDetected", draft, source, installed: Boolean(this.codec) });
    }
    if (source === "protocol" || source === "server-setup") this.relayAnswered();
    if (!settles) return;
    this.#settled = true;
    this.#enforceRequirement();
    for (const resume of this.#waiting.splice(0)) queueMicrotask(this.#parts.guard(resume));
  }

  #enforceRequirement(): void {
    const { required } = this;
    if (required === undefined || required === this.#protocol.draft) return;
    const spoken = this.#protocol.draft === undefined ? "another protocol" : `draft ${this.#protocol.draft}`;
    this.#parts.lifetime.fail(`draft ${required} is required, and the session speaks ${spoken}`);
  }
}
