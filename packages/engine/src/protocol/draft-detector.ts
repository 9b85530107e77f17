import { Capabilities, codecFor, defaultDraft } from "@moqtap/capability";
import {
  type DraftOutline,
  definesResetCodes,
  draftOfProtocol,
  outlineOf,
  readSetupVersions,
} from "@moqtap/capability/internal";
import type { Codec } from "@moqtap/wire";
import type { DraftSource } from "../events.js";
import type { Side } from "../hook/hook.js";
import type { WaitParts } from "../lifetime/wait.js";
import type { EngineOptions, Limits } from "../options.js";
import type { Reporter } from "../report/reporter.js";

/** No codec has this number, so the capability table answers for it as for any draft that is not installed. */
const NO_DRAFT = 0;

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
  readonly required: number | undefined;
  readonly #parts: Parts;
  readonly #configured: number;
  readonly #waiting: (() => void)[] = [];
  #draft: number | undefined;
  #codec: Codec | undefined;
  #outline: DraftOutline | undefined;
  #capabilities: Capabilities = Capabilities.forDraft(NO_DRAFT);
  #source: DraftSource | undefined;
  #settled = false;
  #agreed = false;

  /** `token` is the ALPN or subprotocol, if there is one. */
  constructor(parts: Parts, { assumeDraft, requireDraft }: Settings, token: string | undefined) {
    this.#parts = parts;
    this.required = requireDraft;
    this.#configured = assumeDraft ?? requireDraft ?? defaultDraft();
    this.#adopt(this.#configured);
    const named = draftOfProtocol(token);
    if (named !== "setup") this.#learn(named === "foreign" ? undefined : named, "protocol", true);
  }

  /** Undefined for another protocol. */
  get draft(): number | undefined {
    return this.#draft;
  }

  get codec(): Codec | undefined {
    return this.#codec;
  }

  get outline(): DraftOutline | undefined {
    return this.#outline;
  }

  get capabilities(): Capabilities {
    return this.#capabilities;
  }

  /** Whether traffic may stop waiting for a better answer. */
  get settled(): boolean {
    return this.#settled;
  }

  get definesResetCodes(): boolean {
    return this.#draft !== undefined && definesResetCodes(this.#draft);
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
    if (this.#outline?.controlStreams === "unidirectional") this.#settle();
    else this.#learn(undefined, "client-setup", true);
  }

  /** The relay has named the draft, or has answered SETUP in it. */
  relayAnswered(): void {
    if (this.#agreed) return;
    this.#agreed = true;
    this.#parts.reporter.emit({ type: "DraftAgreed", draft: this.#draft });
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
    this.#learn(this.#draft, this.#source ?? "configured", true);
  }

  #adopt(draft: number | undefined): void {
    this.#draft = draft;
    this.#codec = draft === undefined ? undefined : codecFor(draft);
    this.#outline = draft === undefined ? undefined : outlineOf(draft);
    this.#capabilities = Capabilities.forDraft(draft ?? NO_DRAFT);
  }

  #learn(draft: number | undefined, source: DraftSource, settles: boolean): void {
    if (this.#source === undefined || STRENGTH[source] > STRENGTH[this.#source]) {
      const news = !this.#settled || draft !== this.#draft;
      this.#source = source;
      this.#adopt(draft);
      if (news) this.#parts.reporter.emit({ type: "DraftDetected", draft, source, installed: Boolean(this.#codec) });
    }
    if (source === "protocol" || source === "server-setup") this.relayAnswered();
    if (!settles) return;
    this.#settled = true;
    this.#enforceRequirement();
    for (const resume of this.#waiting.splice(0)) queueMicrotask(this.#parts.guard(resume));
  }

  #enforceRequirement(): void {
    const { required } = this;
    if (required === undefined || required === this.#draft) return;
    const spoken = this.#draft === undefined ? "another protocol" : `draft ${this.#draft}`;
    this.#parts.lifetime.fail(`draft ${required} is required, and the session speaks ${spoken}`);
  }
}
