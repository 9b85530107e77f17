// Runs the moqtap command on a peer, over real sockets, as its user would.

import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const MOQTAP = fileURLToPath(new URL("../../../../../packages/cli/bin/moqtap.js", import.meta.url));

/** Starts what a peer needs, and gives the end of moqtap's arguments: the upstream and the command. */
export type Peer = () => Promise<{ readonly args: readonly string[]; close?(): Promise<void> }>;

export interface Judged {
  readonly outcome: "pass" | "fail" | "inconclusive";
  readonly reasons: readonly string[];
}

/** With "inherit", its output is shown and not returned. */
export async function moqtap(
  peer: Peer,
  args: readonly string[],
  stdio: StdioOptions = "pipe",
): Promise<{ code: number; output: string; errors: string }> {
  const started = await peer();
  try {
    const child = spawn(process.execPath, [MOQTAP, ...args, "--insecure", ...started.args], { stdio });
    const [output = "", errors = "", [code]] = await Promise.all([
      child.stdout ? text(child.stdout) : "",
      child.stderr ? text(child.stderr) : "",
      once(child, "close"),
    ]);
    return { code: code ?? 2, output, errors };
  } finally {
    await started.close?.();
  }
}

/** The last line of a command under `--json`. */
export async function lastLine<Line>(peer: Peer, args: readonly string[]): Promise<Line> {
  const { code, output, errors } = await moqtap(peer, [...args, "--json"]);
  if (code === 2 || output === "") throw new Error(`moqtap ${args.join(" ")} failed: ${errors}`);
  return JSON.parse(output.trimEnd().split("\n").at(-1) ?? "");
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
