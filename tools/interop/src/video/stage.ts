// The processes of one video check: a relay, and commands that run in examples/video.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Verdict } from "@moqtap/proxy";
import { commandOf, LOGS, type Peers, VIDEO_EXAMPLE } from "../install.js";
import type { Outcome } from "../verdict.js";
import type { Sighting } from "../violations.js";

const MOQTAP = join(VIDEO_EXAMPLE, "../../packages/cli/bin/moqtap.js");
const UNTIL_DECIDED = ["--until", "decided", "--timeout", "60s"];
const LONGEST_MS = 600_000;
const LONGEST_PLAY_MS = 180_000;

interface Relay {
  readonly url: string;
  close(): Promise<void>;
}

/** What `moqtap serve --json` prints. */
interface Server {
  readonly url: string;
  readonly certificateHash: string;
  readonly protocol: string;
}

interface Extras {
  readonly env?: Readonly<Record<string, string>>;
  readonly timeout?: number;
}

/** What `moqtap run --report` writes: `rules` and `metrics` for one scenario, `scenarios` for a suite. */
interface Report
  extends Pick<Verdict, "outcome" | "reasons">,
    Partial<Pick<Verdict, "rules" | "metrics" | "violations">> {
  readonly durationMs: number;
  readonly scenarios?: readonly { scenario: string; outcome: string; reasons: readonly string[]; run?: Verdict }[];
}

export class Stage {
  /** Those of every run so far. */
  readonly violations: Sighting[] = [];
  readonly #relays: Pick<Relay, "close">[] = [];

  /** With no `requiredDraft`, the peers choose. */
  constructor(
    peers: Peers,
    private readonly requiredDraft: number | undefined,
  ) {
    // The example reads this, here and in the commands.
    [process.env.PYTHON] = commandOf(peers, "video");
  }

  async startRelay(role: "serve" | "relay"): Promise<Relay> {
    const example = await import(pathToFileURL(join(VIDEO_EXAMPLE, "broadcast.js")).href);
    const relay: Relay = await example.startRelay(role);
    this.#relays.push(relay);
    return relay;
  }

  async serve(recording: string): Promise<Server> {
    const args = [MOQTAP, "serve", recording, "--listen", "127.0.0.1:0", "--json"];
    const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    this.#relays.push({ close: async () => void child.kill() });
    for await (const line of createInterface(child.stdout)) return JSON.parse(line);
    throw new Error("moqtap serve did not start");
  }

  async playwright(): Promise<Outcome> {
    const results = `--output=${this.#pathOf("playwright")}`;
    const env = { DRAFT: String(this.requiredDraft ?? "") };
    const { code } = await this.#execute("playwright", "npm", ["test", "--", results], { env });
    return code === 0 ? {} : { failure: `it exited with ${code}` };
  }

  async run(
    title: string,
    scenario: string,
    upstream: string,
    { flags = UNTIL_DECIDED, playerFlags = [] }: { flags?: string[]; playerFlags?: string[] } = {},
  ): Promise<{ report: Report; output: string; recording: string }> {
    const [report, recording] = [`${this.#pathOf(title)}.json`, `${this.#pathOf(title)}.jsonl`];
    const { code, output } = await this.#execute(title, process.execPath, [
      ...[MOQTAP, "run", scenario, "--upstream", upstream, "--insecure", "--quiet", ...flags],
      ...(this.requiredDraft === undefined ? [] : ["--require-draft", String(this.requiredDraft)]),
      ...["--report", report, "--record", recording],
      ...["--", process.execPath, "play.js", ...playerFlags],
    ]);
    if (code === null || code === 2) throw new Error(`moqtap run gave no verdict: ${output.trim().split("\n").at(-1)}`);
    const result: Report = JSON.parse(readFileSync(report, "utf8"));
    const peers = {
      client: playerFlags.includes("--publish") ? "@moq/watch or moq-rs" : "@moq/watch",
      relay: upstream.startsWith("replay:") ? "a replay" : "moq-rs",
    };
    for (const each of result.violations ?? result.scenarios?.flatMap(({ run }) => run?.violations ?? []) ?? []) {
      this.violations.push({ ...each, peer: peers[each.by] });
    }
    return { report: result, output, recording };
  }

  /** The player with no proxy. Gives its output. */
  async play(title: string, server: Server, playerFlags: string[]): Promise<string> {
    const env = { MOQTAP_URL: server.url, MOQTAP_CERT_HASH: server.certificateHash };
    const extras = { env, timeout: LONGEST_PLAY_MS };
    return (await this.#execute(title, process.execPath, ["play.js", ...playerFlags], extras)).output;
  }

  async close(): Promise<void> {
    await Promise.all(this.#relays.map((relay) => relay.close()));
  }

  #pathOf(title: string): string {
    return join(LOGS, `video-${this.requiredDraft ?? "default"}-${title}`);
  }

  async #execute(
    title: string,
    program: string,
    args: string[],
    { env, timeout = LONGEST_MS }: Extras = {},
  ): Promise<{ code: number | null; output: string }> {
    const settings = { cwd: VIDEO_EXAMPLE, env: { ...process.env, ...env }, timeout };
    const child = spawn(program, args, { ...settings, stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output += text;
      });
    }
    const [code] = await once(child, "close");
    writeFileSync(`${this.#pathOf(title)}.log`, output);
    return { code, output };
  }
}
