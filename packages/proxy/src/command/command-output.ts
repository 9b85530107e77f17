// Passes the command's output on as it comes, and keeps its last lines.

import { type ChildProcess, spawnSync } from "node:child_process";
import { closeSync, constants, openSync, unlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";

const KEPT_LINES = 20;
/** Far more than is shown, so that a secret is still whole when it is looked for. */
const KEPT_LENGTH = 16 * 1024;
const SHOWN_LENGTH = 300;
/** A process that has left the command's group can keep its output open for ever. */
const LAST_WORDS_MS = 500;

/** The two ends of a pipe. */
interface Pipe {
  readonly reader: Readable;
  readonly writer: number;
}

/** Node's own "pipe" is a socket, on which a script's `> /dev/stderr` fails. Undefined where there are no FIFOs. */
function openPipes(directory: string): Pipe[] | undefined {
  const paths = ["stdout", "stderr"].map((name) => join(directory, name));
  if (process.platform === "win32" || spawnSync("mkfifo", paths, { stdio: "ignore" }).status !== 0) return undefined;
  return paths.map((path) => {
    const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    const writer = openSync(path, "w");
    // Not left to rmSync: once Node has made a stat of a FIFO, its next import does not resolve symbolic links.
    unlinkSync(path);
    return { reader, writer };
  });
}

export class CommandOutput {
  private readonly sources: Readable[] = [];
  private readonly ended: Promise<void>[] = [];
  private readonly lines: string[] = [];
  private isFinishing = false;

  /** `targets` take the standard output and the standard error. Undefined shows it nowhere. */
  constructor(
    private readonly directory: string,
    private readonly targets: readonly [Writable | undefined, Writable | undefined],
  ) {}

  /** `start` is given the standard output and the standard error for its child. */
  follow(start: (stdio: (number | "pipe")[]) => ChildProcess): ChildProcess {
    const pipes = openPipes(this.directory);
    try {
      const child = start(pipes?.map(({ writer }) => writer) ?? ["pipe", "pipe"]);
      const sources = pipes?.map(({ reader }) => reader) ?? [child.stdout, child.stderr];
      for (const [index, target] of this.targets.entries()) {
        const source = sources[index];
        if (source) this.copy(source, target);
      }
      return child;
    } finally {
      for (const { writer } of pipes ?? []) closeSync(writer);
    }
  }

  /** The last lines that were not blank. */
  async finish(hideSecrets: (text: string) => string): Promise<string[]> {
    this.isFinishing = true;
    for (const source of this.sources) source.resume();
    const patience = new AbortController();
    await Promise.race([Promise.all(this.ended), sleep(LAST_WORDS_MS, undefined, { signal: patience.signal })]);
    patience.abort();
    for (const source of this.sources) source.destroy();
    await Promise.all(this.ended);
    return this.lines.map((line) => {
      const shown = hideSecrets(stripVTControlCharacters(line)).trimEnd();
      return shown.length > SHOWN_LENGTH ? `${shown.slice(0, SHOWN_LENGTH)}...` : shown;
    });
  }

  private copy(source: Readable, target: Writable | undefined): void {
    const decoder = new StringDecoder();
    let unfinished = "";
    const resume = (): void => void source.resume();
    target?.on("drain", resume).on("error", resume);
    source.on("data", (chunk: Buffer) => {
      // A slow reader holds up the command, as it would with nothing in between.
      if (target?.writable && !target.write(chunk) && !this.isFinishing) source.pause();
      const lines = (unfinished + decoder.write(chunk)).split(/[\r\n]+/);
      unfinished = (lines.pop() ?? "").slice(0, KEPT_LENGTH);
      this.keep(lines);
    });
    const closed = new Promise((resolve) => source.on("error", resolve).on("close", resolve));
    this.sources.push(source);
    this.ended.push(
      closed.then(() => {
        target?.off("drain", resume).off("error", resume);
        this.keep([unfinished + decoder.end()]);
      }),
    );
  }

  private keep(lines: readonly string[]): void {
    const latest = lines.filter((line) => line.trim() !== "").slice(-KEPT_LINES);
    this.lines.push(...latest.map((line) => line.slice(0, KEPT_LENGTH)));
    this.lines.splice(0, this.lines.length - KEPT_LINES);
  }
}
