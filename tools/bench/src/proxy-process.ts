import { type ChildProcessByStdio, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { Side } from "./sides.js";

const RUST_CRATE = join(import.meta.dirname, "../rust-proxy");
const RUST_TARGET = join(RUST_CRATE, "target");
const RUST_PROGRAM = join(RUST_TARGET, "release/rust-proxy");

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
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string>;
  private readonly exited: Promise<unknown>;
  readonly port: Promise<number>;

  constructor(side: Side, upstreamPort: number, certPath: string, keyPath: string) {
    const args = [upstreamPort, certPath, keyPath, side.mode, side.delayMs ?? 0].map(String);
    const [program, ...script] =
      side.proxy === "rust" ? [RUST_PROGRAM] : [process.execPath, join(import.meta.dirname, "proxy-main.js")];
    const env = { ...process.env, ...side.env };
    this.child = spawn(program, [...script, ...args], { env, stdio: ["pipe", "pipe", "inherit"] });
    this.exited = once(this.child, "exit");
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    this.port = this.nextLine().then(Number);
  }

  /** The time that all its threads have run, in the kernel too. Unlike the figure in `stat`, it is not in ticks. */
  cpuMs(): number {
    const tasks = `/proc/${this.child.pid}/task`;
    const nanoseconds = readdirSync(tasks).map((task) => readFileSync(`${tasks}/${task}/schedstat`, "latin1"));
    return nanoseconds.reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e6;
  }

  async report(): Promise<ProxyReport> {
    this.child.stdin.write("\n");
    return JSON.parse(await this.nextLine());
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    await this.exited;
  }

  private async nextLine(): Promise<string> {
    const { done, value } = await this.lines.next();
    if (done) throw new Error("the proxy exited");
    return value;
  }
}
