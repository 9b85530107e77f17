import type { Track } from "./hook.js";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** The bytes are private fields so that an event's JSON holds each name once. */
export class NamedTrack implements Track {
  readonly namespace: readonly string[];
  readonly name: string | undefined;
  readonly #namespaceBytes: readonly Uint8Array[];
  readonly #nameBytes: Uint8Array | undefined;

  constructor(namespace: readonly Uint8Array[], name: Uint8Array | undefined) {
    // Copies: a view would keep the whole received chunk alive.
    this.#namespaceBytes = namespace.map((part) => new Uint8Array(part));
    this.#nameBytes = name && new Uint8Array(name);
    this.namespace = namespace.map((part) => utf8.decode(part));
    this.name = name && utf8.decode(name);
  }

  get namespaceBytes(): readonly Uint8Array[] {
    return this.#namespaceBytes;
  }

  get nameBytes(): Uint8Array | undefined {
    return this.#nameBytes;
  }
}
