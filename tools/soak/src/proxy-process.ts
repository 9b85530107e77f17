import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { createInterface, type Interface } from "node:readline";
import type { Readable } from "node:stream";
import type { Variant } from "./case.js";
import type { Reading } from "./gauge.js";

/** The flag that caps the heap of a process under test. */
export const HEAP_CAP = "--max-old-space-size=512";

/** The built `moqtap` command. */
export const CLI = new URL("../../../packages/cli/bin/moqtap.js", import.meta.url);

/** A proxy in a process of its own, with the gauge in it. */
export class ProxyProcess {
  private constructor(
    private readonly child: ChildProcess,
    /** Standard output, from the second line on. */
    readonly lines: Interface,
    readonly port: number,
  ) {}

  /** `flags` runs `moqtap proxy --json` in place of the library. */
  static async start({ kind, mode }: Variant, relayPort: number, flags?: string[]): Promise<ProxyProcess> {
    const upstream = `${kind === "quic" ? "moqt" : "https"}://127.0.0.1:${relayPort}`;
    const [entry, args] = flags
      ? [CLI, ["proxy", "--json", "--insecure", "--listen", "127.0.0.1:0", "--upstream", upstream, ...flags]]
      : [new URL("proxy-main.js", import.meta.url), [upstream, mode, kind]];
    const child = fork(entry, args, {
      execArgv: ["--expose-gc", HEAP_CAP, "--import", import.meta.resolve("./gauge.js")],
      stdio: ["ignore", "pipe", "inherit", "ipc"],
    });
    child.on("exit", (code, signal) => {
      throw new Error(`the proxy ended with ${signal ?? code}`);
    });
    const lines = createInterface(child.stdout as Readable);
    const [first] = await once(lines, "line");
    return new ProxyProcess(child, lines, JSON.parse(first).port);
  }

  /** Lets go of what the "holding" mode holds. */
  release(): void {
    this.child.send("release");
  }

  async read(): Promise<Reading> {
    this.child.send("read");
    const [reading] = await once(this.child, "message");
    return reading;
  }
}
