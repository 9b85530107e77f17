// What a program does outside the simulation. Work that ends by itself, such as reading a file, takes no simulated
// time: the clock waits for it. Anything that has a time of its own would race the clock, and is refused.

import { createHook } from "node:async_hooks";
import timers from "node:timers";
import { running, type Work } from "./program.js";

const { setTimeout: realSetTimeout, clearTimeout: realClearTimeout } = timers;
export const realNow = performance.now.bind(performance);

/** In real time, while the clock stands still. */
const PATIENCE_MS = 10_000;
/** For work whose end nothing announces. */
const POLL_MS = 2;

const FILE_REQUESTS = new Set(["FSREQCALLBACK", "FSREQPROMISE", "FILEHANDLECLOSEREQ"]);
const REFUSED = new Map([
  ["Timeout", "it set a real timer, as through a copy of setTimeout that was taken before the simulation"],
  ["TCPCONNECTWRAP", "it opened a TCP connection"],
  ["TCPSERVERWRAP", "it listened on a TCP port"],
  ["UDPWRAP", "it opened a UDP socket"],
  ["PIPECONNECTWRAP", "it connected to a pipe"],
  ["GETADDRINFOREQWRAP", "it looked up a host name"],
  ["QUERYWRAP", "it looked up a host name"],
  ["PROCESSWRAP", "it started a process"],
  ["WORKER", "it started a worker"],
]);

/** The async IDs of the requests that have not been answered. */
const unanswered = new Set<number>();
const wakers = new Set<() => void>();

/** The nearest caller of `below` that is not Node's own. */
function callSite(below: (...args: never[]) => void): string {
  const { stackTraceLimit } = Error;
  const trace = { stack: "" };
  Error.stackTraceLimit = 30;
  Error.captureStackTrace(trace, below);
  Error.stackTraceLimit = stackTraceLimit;
  const site = trace.stack.split("\n").find((frame) => /:\d+:\d+/.test(frame) && !/[( ]node:/.test(frame));
  return site === undefined ? "" : `, ${site.trim()}`;
}

function started(id: number, type: string, _trigger: number, resource: object): void {
  if (type === "PROMISE" || type === "TickObject") return;
  const program = running.getStore();
  if (!program) return;
  const refusal = REFUSED.get(type);
  const isFile = FILE_REQUESTS.has(type);
  if (refusal !== undefined) {
    program.refuse(refusal + callSite(started));
  } else if (type === "ZLIB") {
    // The handle lasts as long as its stream, and holds a buffer only while it works.
    const state: Work["state"] = () => (Reflect.get(resource, "buffer") ? "pending" : "idle");
    program.world.waitFor({ program, what: "compression", state });
  } else if (isFile || type.endsWith("REQUEST")) {
    unanswered.add(id);
    const state: Work["state"] = () => {
      // A crypto job that ran synchronously has no callback, and is never answered.
      if (!isFile && !("ondone" in resource)) unanswered.delete(id);
      return unanswered.has(id) ? "pending" : "done";
    };
    program.world.waitFor({ program, what: isFile ? "a file" : "cryptography", state });
  }
}

function answered(id: number): void {
  if (unanswered.size > 0 && unanswered.delete(id)) for (const wake of wakers) wake();
}

/** Returns what stops the watch. */
export function watchRealWork(): () => void {
  const hook = createHook({ init: started, after: answered }).enable();
  return (): void => {
    hook.disable();
    unanswered.clear();
  };
}

/** The work that one run's clock waits for. */
export class RealWork {
  readonly #watched = new Set<Work>();
  #waitingSince: number | undefined;

  add(work: Work): void {
    this.#watched.add(work);
  }

  /** Undefined if time may move on. Otherwise it resolves when it is worth asking again. */
  pending(): Promise<void> | undefined {
    const work = this.#firstPending();
    this.#waitingSince = work && (this.#waitingSince ?? realNow());
    if (!work) return undefined;
    if (realNow() - Number(this.#waitingSince) > PATIENCE_MS) {
      work.program.refuse(`it was still waiting for ${work.what} after ${PATIENCE_MS / 1000} s of real time`);
      this.#watched.clear();
    }
    return new Promise((resolve) => {
      const wake = (): void => {
        wakers.delete(wake);
        realClearTimeout(timer);
        resolve();
      };
      const timer = realSetTimeout(wake, POLL_MS);
      wakers.add(wake);
    });
  }

  #firstPending(): Work | undefined {
    for (const work of this.#watched) {
      const state = work.state();
      if (state === "pending") return work;
      if (state === "done") this.#watched.delete(work);
    }
    return undefined;
  }
}
