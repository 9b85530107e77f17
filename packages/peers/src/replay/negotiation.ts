// Picks the protocol of a session: by the client's offer of tokens, or else by the versions in its SETUP.

import { defaultDraft } from "@moqtap/capability";
import { codecFor, draftOfProtocol, leavesDraftToSetup, readSetupVersions } from "@moqtap/capability/internal";
import type { Connection, ConnectionKind } from "@moqtap/engine";
import { holdConnection } from "@moqtap/engine/internal";
import type { Codec, DraftId } from "@moqtap/wire";
import type { Contents } from "./indexing/contents.js";
import { Dialect, protocolName } from "./serving/dialect.js";

const MAX_EARLY_DATAGRAMS = 64;

export class Negotiation {
  readonly #dialects = new Map<Codec, { readonly dialect: Dialect; readonly obstacle: string | undefined }>();

  constructor(private readonly contents: Contents) {}

  /** The recording's own protocol if it is among `drafts`, else the first that can express it. Throws why none can. */
  choose(drafts: readonly DraftId[]): Dialect {
    const own = this.contents.codec;
    const codecs = drafts
      .flatMap((draft) => codecFor(draft) ?? [])
      .sort((a, b) => Number(b === own) - Number(a === own));
    const fitting = codecs.find((codec) => this.#consider(codec).obstacle === undefined);
    if (fitting) return this.#consider(fitting).dialect;
    const why = codecs[0] ? this.#consider(codecs[0]).obstacle : "the client offers no protocol that is installed";
    throw new Error(`${why}. The recording is of ${protocolName(own)}`);
  }

  /** The token to answer an offer with. Undefined, on WebTransport, leaves the choice to SETUP. */
  answer(kind: ConnectionKind, offer: readonly string[]): string | undefined {
    const named = offer.flatMap((token) => draftOfProtocol(token) ?? []).filter(codecFor);
    const bySetup = offer.find(leavesDraftToSetup);
    const prefersSetup = bySetup !== undefined && this.contents.codec.traits.setupVersion !== undefined;
    if (prefersSetup || (named.length === 0 && (bySetup !== undefined || kind === "webtransport"))) return bySetup;
    try {
      return this.choose(named).codec.traits.protocol;
    } catch (error) {
      if (bySetup === undefined) throw error;
      return bySetup;
    }
  }

  #consider(codec: Codec): { readonly dialect: Dialect; readonly obstacle: string | undefined } {
    const known = this.#dialects.get(codec);
    if (known) return known;
    const dialect = new Dialect(codec);
    const obstacle = this.contents.tracks.map((track) => dialect.obstacleTo(track)).find(Boolean);
    this.#dialects.set(codec, { dialect, obstacle });
    return { dialect, obstacle };
  }
}

/**
 * Calls back with the drafts that the client may mean, and the connection with all its bytes still to come.
 * `assumed` is for a client whose SETUP names no version.
 */
export function whenOffered(
  connection: Connection,
  assumed: DraftId | undefined,
  onOffer: (connection: Connection, drafts: readonly DraftId[]) => void,
): void {
  if (!leavesDraftToSetup(connection.protocol)) {
    onOffer(connection, [draftOfProtocol(connection.protocol) ?? []].flat());
    return;
  }
  const unsaid = [assumed ?? defaultDraft()];
  let isFirst = true;
  const held: Connection = holdConnection(connection, MAX_EARLY_DATAGRAMS, {
    tooManyDatagrams: () => {},
    closed: () => {},
    stream(stream, direction): void {
      if (!isFirst) return;
      isFirst = false;
      let head: Uint8Array = new Uint8Array();
      stream.peek((bytes) => {
        head = Buffer.concat(bytes ? [head, bytes] : [head]);
        const versions = direction === "bidi" ? readSetupVersions(head, "client") : { drafts: [], foreign: false };
        if (!versions && bytes) return;
        stream.pause();
        const drafts = versions && (versions.foreign || versions.drafts.length > 0) ? versions.drafts : unsaid;
        // The stream is announced to the connection's next listener only once this call is over.
        queueMicrotask(() => onOffer(held, drafts));
      });
    },
  });
}
