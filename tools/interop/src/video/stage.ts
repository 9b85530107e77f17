// The processes of one video check: a relay, and commands that run in examples/video.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Verdict } from "@moqtap/proxy";
import { commandOf, LOGS, type Peers, VIDEO_EXAMPLE } from "../install.js";
import type { Outcome } from "../verdict.js";

const MOQTAP = join(VIDEO_EXAMPLE, "../../packages/cli/bin/moqtap.js");
const LONGEST_MS = 600_000;

interface Relay {
  readonly url: string;
  close(): void;
}

/** What `moqtap run --report` writes: `rules` and `metrics` for one scenario, `scenarios` for a suite. */
interface Report extends Pick<Verdict, "outcome" | "reasons">, Partial<Pick<Verdict, "rules" | "metrics">> {
  readonly durationMs: number;
  readonly scenarios?: readonly { scenario: string; outcome: string; reasons: readonly string[] }[];
}

export class Stage {
  readonly #relays: Relay[] = [];

  constructor(peers: Peers) {
    // The example reads this, here and in the commands.
    [process.env.PYTHON] = commandOf(peers, "video");
  }

  async startRelay(role: "serve" | "relay"): Promise<Relay> {
    const example = await import(pathToFileURL(join(VIDEO_EXAMPLE, "broadcast.js")).href);
    const relay: Relay = await example.startRelay(role);
    this.#relays.push(relay);
    return relay;
  }

  async playwright(): Promise<Outcome> {
    const results = `--output=${join(LOGS, "video-playwright")}`;
    const { code } = await this.#execute("playwright", "npm", ["test", "--", results]);
    return code === 0 ? {} : { failure: `it exited with ${code}` };
  }

  async run(
    title: string,
    scenario: string,
    relay: Relay,
    flags: string[] = [],
  ): Promise<{ report: Report; output: string }> {
    const base = join(LOGS, `video-${title}`);
    const { code, output } = await this.#execute(title, process.execPath, [
      ...[MOQTAP, "run", scenario, "--upstream", relay.url, "--insecure", "--require-draft", "16", "--quiet"],
      ...["--until", "decided", "--timeout", "60s", "--report", `${base}.json`, "--record", `${base}.jsonl`],
      ...["--", process.execPath, "play.js", ...flags],
    ]);
    if (code === null || code === 2) throw new Error(`moqtap run gave no verdict: ${output.trim().split("\n").at(-1)}`);
    return { report: JSON.parse(readFileSync(`${base}.json`, "utf8")), output };
  }

  close(): void {
    for (const relay of this.#relays) relay.close();
  }

  async #execute(title: string, program: string, args: string[]): Promise<{ code: number | null; output: string }> {
    const child = spawn(program, args, { cwd: VIDEO_EXAMPLE, stdio: ["ignore", "pipe", "pipe"], timeout: LONGEST_MS });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output += text;
      });
    }
    const [code] = await once(child, "close");
    writeFileSync(join(LOGS, `video-${title}.log`), output);
    return { code, output };
  }
}
