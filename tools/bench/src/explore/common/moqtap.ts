// Runs the moqtap command on a peer, over real sockets, as its user would.

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const MOQTAP = fileURLToPath(new URL("../../../../../packages/cli/bin/moqtap.js", import.meta.url));

/** Starts what a peer needs, and gives the end of moqtap's arguments: the upstream and the command. */
export type Peer = () => Promise<{ readonly args: readonly string[]; close?(): Promise<void> }>;

export interface Judged {
  readonly outcome: "pass" | "fail" | "inconclusive";
  readonly reasons: readonly string[];
}

async function moqtap<Result>(
  peer: Peer,
  args: readonly string[],
  stdio: StdioOptions,
  follow: (child: ChildProcess) => Promise<Result>,
): Promise<Result> {
  const started = await peer();
  try {
    return await follow(spawn(process.execPath, [MOQTAP, ...args, "--insecure", ...started.args], { stdio }));
  } finally {
    await started.close?.();
  }
}

/** Shows the command's output, and returns its exit code. */
export function shown(peer: Peer, args: readonly string[]): Promise<number> {
  return moqtap(peer, args, "inherit", async (child) => (await once(child, "close"))[0] ?? 2);
}

/** The last line of a command under `--json`. The command gets Ctrl-C at the first line that `isEnough`. */
export function lastLine<Line>(
  peer: Peer,
  args: readonly string[],
  isEnough: (line: object) => boolean = () => false,
): Promise<Line> {
  return moqtap(peer, [...args, "--json"], "pipe", async (child) => {
    let last: Line | undefined;
    createInterface(child.stdout as Readable).on("line", (json) => {
      last = JSON.parse(json);
      if (!child.killed && isEnough(last as object)) child.kill("SIGINT");
    });
    const [errors, [code]] = await Promise.all([text(child.stderr as Readable), once(child, "close")]);
    if (code === 2 || last === undefined) throw new Error(`moqtap ${args.join(" ")} failed: ${errors}`);
    return last;
  });
}

export interface Rerun {
  readonly buggy: readonly Judged[];
  readonly fixed: Judged;
}

export const RERUNS = 5;

export async function plainRun(peer: Peer, scenario: string): Promise<Judged> {
  const { outcome, reasons } = await lastLine<Judged>(peer, ["run", scenario]);
  return { outcome, reasons };
}

/** Runs a scenario with no flags: five times on the peer that has the bug, and once on one that has not. */
export async function rerun(scenario: string, peers: { buggy: Peer; fixed: Peer }): Promise<Rerun> {
  const buggy: Judged[] = [];
  while (buggy.length < RERUNS) buggy.push(await plainRun(peers.buggy, scenario));
  return { buggy, fixed: await plainRun(peers.fixed, scenario) };
}

export function failuresIn({ buggy }: Rerun): number {
  return buggy.filter(({ outcome }) => outcome === "fail").length;
}
