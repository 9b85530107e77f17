import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Counters } from "@moqtap/engine";
import type { Side } from "./sides.js";

const RUST_CRATE = join(import.meta.dirname, "../rust-proxy");
const RUST_TARGET = join(RUST_CRATE, "target");
const RUST_PROGRAM = join(RUST_TARGET, "release/rust-proxy");
const THIS_CHECKOUT = join(import.meta.dirname, "../../..");
/** Codecs are found from where a program lies, so each checkout's proxy is started by that checkout's own. */
export const cliOf = (checkout = THIS_CHECKOUT): string =>
  join(checkout, "tools/bench/node_modules/@moqtap/cli/bin/moqtap.js");
export const proxyMainOf = (checkout = THIS_CHECKOUT): string => join(checkout, "tools/bench/dist/proxy-main.js");
/** Its fault loses nothing, and is over before the warm-up is. */
export const SCENARIO: readonly string[] = ["builtin:late-keyframe", "--set", "start=0ms", "--set", "delay=1ms"];
/** In the place of a player. It says where the proxy is, and ends with its input. */
const COMMAND = ["sh", "-c", 'printf "%s\\n" "$MOQTAP_URL" "$MOQTAP_API_URL" >&2; exec cat'];

/** A proxy's own account, since it started. */
export interface ProxyReport {
  /** Shown to its hook or observer. */
  readonly objects: number;
  /** Its release timer's lateness, in ms. */
  readonly p50: number;
  readonly p95: number;
}

/** Compiles the wrapper around the Rust proxy, unless it is up to date. */
export function buildRustProxy(): void {
  if (!existsSync(RUST_PROGRAM)) console.error("Compiling the Rust proxy, which takes a few minutes.");
  const args = ["build", "--quiet", "--release", "--locked", "--target-dir", RUST_TARGET];
  const { status } = spawnSync("cargo", args, { cwd: RUST_CRATE, stdio: ["ignore", process.stderr, process.stderr] });
  if (status !== 0) throw new Error("cargo could not build the Rust proxy. Is Rust installed (https://rustup.rs)?");
}

/** Either proxy, in a process of its own. */
export class ProxyProcess {
  private readonly child: ChildProcess;
  private readonly lines: AsyncIterator<string>;
  private readonly exited: Promise<unknown>;
  /** Only `moqtap run` has one. */
  private api: string | undefined;
  readonly port: Promise<number>;

  constructor(side: Side, upstreamPort: number, certPath: string, keyPath: string) {
    const env = { ...process.env, ...side.env };
    const isRun = side.mode === "run" || side.mode === "quiet-run";
    if (isRun) {
      const upstream = ["--upstream", `moqt://127.0.0.1:${upstreamPort}`, "--insecure"];
      const flags = [...upstream, "--cert", certPath, "--key", keyPath, ...(side.mode === "run" ? [] : ["--quiet"])];
      const args = [cliOf(side.checkout), "run", ...SCENARIO, ...flags, "--", ...COMMAND];
      this.child = spawn(process.execPath, args, { env, stdio: ["pipe", "ignore", "pipe"] });
    } else {
      const args = [upstreamPort, certPath, keyPath, side.mode, side.delayMs ?? 0, side.network ?? []].flat();
      const [program, ...script] =
        side.proxy === "rust" ? [RUST_PROGRAM] : [process.execPath, proxyMainOf(side.checkout)];
      this.child = spawn(program, [...script, ...args.map(String)], { env, stdio: ["pipe", "pipe", "inherit"] });
    }
    this.exited = once(this.child, "exit");
    const input = (this.child.stdout ?? this.child.stderr) as Readable;
    this.lines = createInterface({ input })[Symbol.asyncIterator]();
    this.port = isRun ? this.readAddresses() : this.nextLine().then(Number);
  }

  /** The time that all its threads have run, in the kernel too. Unlike the figure in `stat`, it is not in ticks. */
  cpuMs(): number {
    const tasks = `/proc/${this.child.pid}/task`;
    const nanoseconds = readdirSync(tasks).map((task) => readFileSync(`${tasks}/${task}/schedstat`, "latin1"));
    return nanoseconds.reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e6;
  }

  async report(): Promise<ProxyReport> {
    if (this.api) {
      const { counters } = (await (await fetch(new URL("api/status", this.api))).json()) as { counters: Counters };
      return { objects: counters.objectsParsed + counters.datagramsParsed, ...counters.lateness };
    }
    this.child.stdin?.write("\n");
    return JSON.parse(await this.nextLine());
  }

  async stop(): Promise<void> {
    this.child.stdin?.end();
    await this.exited;
  }

  private async readAddresses(): Promise<number> {
    const first = await this.nextLine();
    if (!URL.canParse(first)) throw new Error(first);
    const { port } = new URL(first);
    this.api = await this.nextLine();
    return Number(port);
  }

  private async nextLine(): Promise<string> {
    const { done, value } = await this.lines.next();
    if (done) throw new Error("the proxy exited");
    return value;
  }
}
