// What has been measured so far. Each trial keeps a directory, so that the benchmark can be stopped and go on.

import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const CACHE = fileURLToPath(new URL("../../../node_modules/.cache/explore", import.meta.url));
export const RESULTS = resolve(process.env.MOQTAP_BENCH_DIR ?? CACHE);

export class Trial<Result> {
  readonly #measure: (directory: string) => Promise<Result>;
  readonly #directory: string;
  readonly #file: string;

  /** `measure` gets an empty directory for the files that it makes. */
  constructor(
    readonly name: string,
    measure: (directory: string) => Promise<Result>,
  ) {
    this.#measure = measure;
    this.#directory = join(RESULTS, name);
    this.#file = join(this.#directory, "result.json");
  }

  /** Undefined until it has run. */
  get result(): Result | undefined {
    return existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, "utf8")) : undefined;
  }

  async run(): Promise<void> {
    // A search would first try the findings of one that was stopped.
    rmSync(this.#directory, { recursive: true, force: true });
    mkdirSync(this.#directory, { recursive: true });
    writeFileSync(`${this.#file}.part`, JSON.stringify(await this.#measure(this.#directory), null, 2));
    renameSync(`${this.#file}.part`, this.#file);
  }
}
