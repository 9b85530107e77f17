import type { Clock, Connection, ConnectionKind, SessionRequest } from "@moqtap/engine";
import type { EventFile } from "@moqtap/recording/internal";
import type { DraftId } from "@moqtap/wire";
import { toBytes } from "../inputs.js";
import { INTERNAL_ERROR } from "../peer.js";
import { type Contents, readContents, reopen } from "./indexing/contents.js";
import { Negotiation, whenOffered } from "./negotiation.js";
import { protocolName } from "./serving/dialect.js";
import { Replayer } from "./serving/replayer.js";
import { Timeline } from "./serving/timeline.js";

const BAD_REQUEST = 400;
/** A client can cause any number of different notes. */
const MAX_NOTES = 100;

/** The settings of a replay. */
export interface ReplayOptions {
  /** Paces the objects. */
  readonly clock: Clock;
  /** Starts each track again when it runs out, with rising group numbers. Default false. */
  readonly loop?: boolean;
  /** A session joins the tracks where they have got to, until they run out. By default each starts from the beginning. */
  readonly live?: boolean;
  /** Takes tracks only from the session with this `sessionId`. */
  readonly session?: number;
  /** The draft of a client that names none. */
  readonly assumeDraft?: DraftId;
  /** Is told, once each, where the replay differs from what the relay sent, and why a client was refused. */
  readonly onNote?: (text: string) => void;
}

/** A recording that stands in for the relay. It passes nothing from one session to another. */
export class Replay {
  readonly #contents: Contents;
  readonly #options: ReplayOptions;
  readonly #negotiation: Negotiation;
  /** Each session reads the file through a descriptor of its own. */
  readonly #sessions = new Map<Replayer, EventFile>();
  readonly #notes = new Set<string>();
  #timeline = new Timeline();
  #isClosed = false;

  private constructor(contents: Contents, options: ReplayOptions) {
    this.#contents = contents;
    this.#options = options;
    this.#negotiation = new Negotiation(contents);
    for (const note of contents.notes) this.#note(note);
  }

  /** Reads the file through once. Rejects with a RecordingError that says why it cannot be replayed. */
  static async open(path: string, options: ReplayOptions): Promise<Replay> {
    return new Replay(await readContents(path, options.session), options);
  }

  /** The protocol of the recorded session, such as "draft 16" or "lite-05". */
  get protocol(): string {
    return protocolName(this.#contents.codec);
  }

  /** How the recorded client connected. */
  get clientKind(): ConnectionKind {
    return this.#contents.clientKind;
  }

  /** Each track's namespace and name, in quotes. */
  get tracks(): string[] {
    return this.#contents.tracks.map(({ label }) => label);
  }

  /** The token that answers a client's offer. Throws an error that says why, if none on offer can be served. */
  protocolFor({ kind, protocols }: Pick<SessionRequest, "kind" | "protocols">): string | undefined {
    try {
      return this.#negotiation.answer(kind, protocols);
    } catch (error) {
      this.#note(`A client was refused: ${(error as Error).message}.`);
      throw error;
    }
  }

  /** Answers a transport's request for a session, and serves it. Never rejects. */
  async accept(request: SessionRequest): Promise<void> {
    try {
      this.serve(await request.accept(this.protocolFor(request)));
    } catch (error) {
      request.refuse(BAD_REQUEST, `moqtap: ${(error as Error).message}`);
    }
  }

  /** Plays the server's part on a connection that is open. */
  serve(connection: Connection): void {
    const { clock, loop = false, live = false, assumeDraft } = this.#options;
    whenOffered(connection, assumeDraft, (offered, drafts) => {
      try {
        if (this.#isClosed) throw new Error("the replay is over");
        const dialect = this.#negotiation.choose(drafts);
        const note = (text: string): void => this.#note(text);
        for (const track of this.#contents.tracks) dialect.lossesOf(track).forEach(note);
        const file = reopen(this.#contents);
        if (!live || (!loop && this.#timeline.hasRunOut(clock.now()))) this.#timeline = new Timeline();
        const parts = { contents: this.#contents, timeline: this.#timeline, file, dialect, clock, loop, note };
        const replayer = new Replayer(offered, parts);
        this.#sessions.set(replayer, file);
        void replayer.closed.then(() => {
          this.#sessions.delete(replayer);
          file.close();
        });
      } catch (error) {
        const ignore = (): void => {};
        this.#note(`A client was refused: ${(error as Error).message}.`);
        offered.listen({
          uniStream: ignore,
          bidiStream: ignore,
          datagram: ignore,
          streamsBlocked: ignore,
          closed: ignore,
        });
        offered.close(INTERNAL_ERROR, toBytes(`moqtap: ${(error as Error).message}`));
      }
    });
  }

  /** Closes every session, and takes no more. */
  close(): void {
    this.#isClosed = true;
    for (const [replayer, file] of this.#sessions) {
      replayer.close(0n, "moqtap: the replay is over");
      file.close();
    }
  }

  #note(text: string): void {
    if (this.#notes.has(text) || this.#notes.size === MAX_NOTES) return;
    this.#notes.add(text);
    this.#options.onNote?.(text);
  }
}
