import { createHash } from "node:crypto";

const BLOCK_BYTES = 1024;

/** The same bytes for the same seed. */
export class SeededRandom {
  #unused = Buffer.alloc(0);
  #blocks = 0;

  constructor(private readonly seed: string) {}

  bytes(count: number): Buffer {
    if (this.#unused.length < count) {
      const outputLength = Math.max(count, BLOCK_BYTES);
      this.#unused = createHash("shake256", { outputLength })
        .update(`${this.seed} ${this.#blocks++}`)
        .digest();
    }
    const taken = this.#unused.subarray(0, count);
    this.#unused = this.#unused.subarray(count);
    return taken;
  }

  /** As `Math.random`. */
  fraction(): number {
    return this.bytes(6).readUIntBE(0, 6) / 2 ** 48;
  }

  /** As `crypto.randomUUID`. */
  uuid(): string {
    return this.bytes(16)
      .toString("hex")
      .replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
  }
}
