import { fork } from "node:child_process";
import { once } from "node:events";
import type { Run } from "./run.js";

const TIME_LIMIT_MS = 900_000;

/** Runs `script` in a new process, sends it `job`, and returns the Run that it answers with. */
export async function runInChild(script: string | URL, job: object, cwd?: string): Promise<Run> {
  const child = fork(script, { cwd, serialization: "advanced", timeout: TIME_LIMIT_MS });
  let result: Run | undefined;
  child.once("message", (message) => {
    result = message as Run;
  });
  child.send(job);
  const [code, signal] = await once(child, "close");
  if (!result || code !== 0) throw new Error(`A sweep's process ended with ${signal ?? `exit code ${code}`}`);
  return result;
}
