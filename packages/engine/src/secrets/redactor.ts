// Decides what events may show. A secret is hidden where the draft puts it, and then wherever it recurs, in any session.

import { unescape as percentDecode } from "node:querystring";
import { isDeepStrictEqual } from "node:util";
import type { Codec, ControlMessage, Extension, MessageFacts, PartialMessage } from "@moqtap/wire";
import { findJwts, hideInUri, hideJwts, splitAuthority, splitUri, type UriParts } from "@moqtap/wire/internal";
import type { Reveal } from "../contract/options.js";
import type { Track } from "../hook/hook.js";
import { NamedTrack } from "../hook/track.js";
import { KnownSecrets } from "./known-secrets.js";

const IN_TEXT = "[redacted]";
/** As the codecs mark it. */
const IN_BYTES = "redacted";

const SECRET_NAME = /token|jwt|auth|key|secret|sig|pass|pwd|cred|cookie|session|^cat$/i;
/** Words that only happen to contain a secret's name. */
const INNOCENT_WORDS = /author(?!i[sz])|keyframe|keyword|design|assign|signal|bypass|compass/gi;
/** A parameter of a URL that is quoted in some text. */
const QUOTED_PARAMETER = /([?&#])([\w.-]{1,40})=[^\s&#"']+/g;
/** A shorter value under an innocent name, such as `lang=en`, is not looked for. */
const SHORTEST_SUSPECT = 8;
/** Fewer bytes than this are too few to be a secret. */
const SHORTEST_SECRET = 4;
/** No byte reads as this. */
const NO_BYTE = "\uffff";
/** How far past a cut a secret that starts before it is followed. */
const SECRET_OVERHANG = 8192;

interface Scrubbed {
  readonly type: string;
  track?: Track | undefined;
  payload?: Uint8Array;
  extensions?: readonly Extension[];
  object?: Omit<Scrubbed, "type">;
}

function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name.replace(INNOCENT_WORDS, ""));
}

function bytewise(content: Uint8Array | string): string {
  return Buffer.from(content).toString("latin1");
}

/** The ways in which a peer might write a secret when it repeats it. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret, "latin1");
  const text = bytes.toString();
  const hex = bytes.toString("hex");
  const encoded = [hex, hex.toUpperCase(), bytes.toString("base64url"), bytes.toString("base64")];
  return [secret, bytewise(percentDecode(text)), encodeURIComponent(text), ...(bytes.length < 4 ? [] : encoded)];
}

/** A URL, or a path with its query, as it may be shown. */
export function hideSecretsInUrl(url: string, reveal: Reveal = {}): string {
  return hideInUri(splitUri(url), { tokens: !reveal.tokens, paths: reveal.path === false }, IN_TEXT);
}

export class Redactor {
  /** Hidden everywhere. */
  readonly #tokens = new KnownSecrets();
  /** The rest of a query. It may well be a room's name, so it is hidden in text and not in names or media. */
  readonly #suspects = new KnownSecrets();
  #shownTracks = new WeakMap<Track, Track>();
  readonly #reveal: Reveal;

  constructor(reveal: Reveal = {}) {
    this.#reveal = reveal;
  }

  /** Notes the secrets of a request that reaches the proxy, or of one that it makes. */
  learnRequest(url: string, headers: Readonly<Record<string, string>> = {}): void {
    this.#learnUri(splitUri(bytewise(url)));
    for (const [name, value] of Object.entries(headers)) {
      if (!namesSecret(name)) continue;
      // "Bearer TOKEN", or "name=TOKEN; other=VALUE".
      const values = bytewise(value)
        .split(";")
        .map((part) => part.trim().replace(/^[\w.-]+(?: +|=(?!=*$))/, ""));
      for (const each of values) this.#learn(each, name !== "cookie");
    }
  }

  url(url: string): string {
    this.learnRequest(url);
    return this.text(hideSecretsInUrl(url, this.#reveal));
  }

  /** A reason or an error. Pass a peer's own bytes, since a token need not be UTF-8. */
  text(content: Uint8Array | string): string {
    return Buffer.from(this.#hideInText(bytewise(content), IN_TEXT), "latin1").toString();
  }

  /** Plain data that a user wrote, such as a rule. */
  data<Value>(value: Value): Value {
    return mapLeaves(value, (leaf) => (typeof leaf === "string" ? this.text(leaf) : leaf)) as Value;
  }

  /** Hides tokens in the track, extensions and payload of an event that has just been made. */
  scrub(event: Partial<Scrubbed>): void {
    if (this.#tokens.empty) return;
    if (event.object) this.scrub(event.object);
    if (event.track) event.track = this.#track(event.track);
    if (event.payload) event.payload = this.#bytes(event.payload);
    if (event.extensions) event.extensions = mapBytes(event.extensions, (value) => this.#bytes(value)) as Extension[];
  }

  /** The wire bytes are withheld whenever anything else is. */
  message(
    codec: Codec,
    { message, bytes }: { readonly message: ControlMessage; readonly bytes: Uint8Array },
    { namespace = [], trackName }: MessageFacts,
  ): { message: ControlMessage; raw: Uint8Array | undefined } {
    const names = new Set([...namespace, trackName]);
    const withoutOwn = this.#withoutOwnSecrets(codec, message);
    const shown = mapBytes(withoutOwn, (field) =>
      names.has(field) ? this.#bytes(field) : changed(field, (text) => this.#hideInText(text, IN_BYTES)),
    ) as ControlMessage;
    return { message: shown, raw: isDeepStrictEqual(shown, message) ? bytes : undefined };
  }

  /** How many bytes of a message that does not decode come before a secret of its own, or before what could be one. */
  showableOfMessage(codec: Codec, bytes: Uint8Array, partial: PartialMessage | undefined): number {
    if (this.#reveal.tokens && this.#reveal.path !== false) return bytes.length;
    // With no type, nothing is known of it.
    const unread = partial ? (partial.secretsFrom ?? bytes.length) : 0;
    let length = bytes.length - unread < SHORTEST_SECRET ? bytes.length : unread;
    if (!partial?.fields) return length;
    const read = { ...partial.fields, type: partial.type };
    const starts: number[] = [];
    const shown = this.#withoutOwnSecrets(codec, read, (secret) =>
      starts.push(bytewise(bytes).indexOf(bytewise(secret))),
    );
    if (!isDeepStrictEqual(shown, read)) for (const start of starts) length = Math.min(length, Math.max(start, 0));
    return length;
  }

  /** A copy of up to `length` bytes, which stops short of any secret that is known. */
  beforeSecrets(bytes: Uint8Array, length: number): Uint8Array {
    const text = bytewise(bytes.subarray(0, length + SECRET_OVERHANG));
    const hidden = this.#hideInText(text, NO_BYTE).indexOf(NO_BYTE);
    return new Uint8Array(bytes.subarray(0, hidden < 0 ? length : Math.min(length, hidden)));
  }

  #withoutOwnSecrets(codec: Codec, message: ControlMessage, onFound?: (secret: Uint8Array) => void): ControlMessage {
    return codec.redact(message, {
      tokens: !this.#reveal.tokens,
      paths: this.#reveal.path === false,
      found: (secret, kind): void => {
        onFound?.(secret);
        if (kind === "token") this.#learn(bytewise(secret), true);
        else this.#learnUri((kind === "uri" ? splitUri : splitAuthority)(bytewise(secret)));
      },
    });
  }

  #track(track: Track): Track {
    const known = this.#shownTracks.get(track);
    if (known) return known;
    const namespace = track.namespaceBytes.map((part) => this.#bytes(part));
    const name = track.nameBytes && this.#bytes(track.nameBytes);
    const same = name === track.nameBytes && namespace.every((part, index) => part === track.namespaceBytes[index]);
    const shown = same ? track : new NamedTrack(namespace, name);
    this.#shownTracks.set(track, shown);
    return shown;
  }

  /** Returns `bytes` itself if it holds no token. */
  #bytes(bytes: Uint8Array): Uint8Array {
    return this.#tokens.empty ? bytes : changed(bytes, (text) => this.#tokens.hide(text, IN_BYTES));
  }

  #hideInText(text: string, marker: string): string {
    const known = this.#suspects.hide(
      this.#tokens.hide(this.#reveal.tokens ? text : hideJwts(text, marker), marker),
      marker,
    );
    if (this.#reveal.tokens) return known;
    return known.replace(QUOTED_PARAMETER, (whole, sign, name) =>
      namesSecret(name) ? `${sign}${name}=${marker}` : whole,
    );
  }

  #learnUri({ user, path, query, fragment }: UriParts): void {
    if (this.#reveal.path === false && path.length >= SHORTEST_SUSPECT) this.#suspects.add(path.slice(1));
    for (const jwt of findJwts(path + query + fragment)) this.#learn(jwt, true);
    // With no password, the user's name is the token.
    const credentials = user.slice(0, -1);
    this.#learn(credentials.slice(credentials.indexOf(":") + 1), credentials.includes(":"));
    for (const parameter of `${query.slice(1)}&${fragment.slice(1)}`.split("&")) {
      const valueStart = parameter.indexOf("=") + 1;
      this.#learn(parameter.slice(valueStart), namesSecret(parameter.slice(0, Math.max(0, valueStart - 1))));
    }
  }

  #learn(secret: string, isToken: boolean): void {
    if (this.#reveal.tokens || (!isToken && secret.length < SHORTEST_SUSPECT)) return;
    for (const spelling of spellingsOf(secret)) {
      const isNew = (isToken ? this.#tokens : this.#suspects).add(spelling);
      if (isNew && isToken) this.#shownTracks = new WeakMap();
    }
  }
}

function changed(bytes: Uint8Array, change: (text: string) => string): Uint8Array {
  const text = bytewise(bytes);
  const shown = change(text);
  return shown === text ? bytes : new Uint8Array(Buffer.from(shown, "latin1"));
}

function mapBytes(value: unknown, change: (bytes: Uint8Array) => Uint8Array): unknown {
  return mapLeaves(value, (leaf) => (leaf instanceof Uint8Array ? change(leaf) : leaf));
}

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  // A copy of a track would lose its bytes, which `scrub` needs.
  const isLeaf = value instanceof Uint8Array || value instanceof NamedTrack;
  if (typeof value !== "object" || value === null || isLeaf) return change(value);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, mapLeaves(part, change)]));
}
