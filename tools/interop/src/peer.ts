// Every MoQT peer takes --draft, --carriage, --identity and a role: serve, publish or subscribe. A line
// "URL NAMESPACE HASH" on its input starts a job, and it prints "ready" once it listens or has a session. A subscriber
// prints "object GROUP.OBJECT=PAYLOAD" for each object. An empty line ends a client's job. It then exits, or prints
// "done" and takes another, since some are slow to start. The track has 3 groups of 4 objects, with payloads such as
// "g2o0".

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

const END_MS = 5_000;

export type Role = "serve" | "publish" | "subscribe" | "dial";
export type Flags = Readonly<Record<string, string>>;

/** A peer's process. Its fields describe the latest job. */
export class Peer {
  /** Each object as "GROUP.OBJECT=PAYLOAD", with the time at which it was printed. */
  readonly objects: { readonly text: string; readonly time: number }[] = [];
  /** All that it printed. */
  readonly output: string[] = [];
  ready = false;
  exited = false;
  private done = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly changes = new EventEmitter();

  constructor(
    [program = "", ...args]: readonly string[],
    readonly role: Role,
    flags: Flags,
  ) {
    const named = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    this.child = spawn(program, [...args, ...named, role]);
    for (const stream of [this.child.stdout, this.child.stderr]) {
      createInterface(stream).on("line", (line) => this.read(line));
    }
    this.child.on("error", (error) => this.output.push(error.message));
    this.child.stdin.on("error", () => {});
    this.child.on("close", () => {
      this.exited = true;
      this.changes.emit("change");
    });
  }

  /** False if the process ends, or `ms` pass, before `holds` does. */
  async until(holds: () => boolean, ms: number): Promise<boolean> {
    const signal = AbortSignal.timeout(ms);
    while (!holds() && !this.exited && !signal.aborted) await once(this.changes, "change", { signal }).catch(() => {});
    return holds();
  }

  begin(url: string, namespace: string, certificateHash: string): void {
    this.objects.length = 0;
    this.output.length = 0;
    this.ready = false;
    this.done = false;
    this.tell(`${url} ${namespace} ${certificateHash}`);
  }

  tell(line: string): void {
    this.child.stdin.write(`${line}\n`);
  }

  async end(): Promise<void> {
    if (this.done) return;
    this.tell("");
    if (!(await this.until(() => this.done, END_MS))) await this.kill();
    this.done = true;
  }

  async kill(): Promise<void> {
    // The first signal lets a peer end a browser that it started.
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      this.child.kill(signal);
      await this.until(() => this.exited, END_MS);
    }
  }

  private read(line: string): void {
    this.output.push(line);
    // aiomoqt's relay has its own word for it.
    if (/^(ready|Listening)/.test(line)) this.ready = true;
    if (line === "done") this.done = true;
    const text = /^object (.*)/.exec(line)?.[1];
    if (text) this.objects.push({ text, time: performance.now() });
    this.changes.emit("change");
  }
}
