// While any simulation runs, time and chance are looked up by who is asking. A program gets its own, and all other
// code, such as a test runner or another simulation, gets what was there before. Fake-timer libraries give the whole
// process one clock, and so cannot do this.

import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers";
import timerPromises from "node:timers/promises";
import { type Program, running } from "./program.js";
import { watchRealWork } from "./real-work.js";
import { delayOf, sleep, VirtualTimeout } from "./timeout.js";

/** What a program's `Date` says when the clock is at 0. */
const EPOCH_MS = Date.UTC(2026, 0, 1);
/** What only a program may find on `globalThis`. */
const OWN_GLOBALS = ["WebTransport", "WebTransportError"];

type Restore = () => void;
// biome-ignore lint/suspicious/noExplicitAny: it stands for functions of any signature
type AnyFunction = (...args: any[]) => unknown;
// biome-ignore lint/suspicious/noExplicitAny: as above
type Substitute = (program: Program, args: any[], real: AnyFunction) => unknown;

/** If other code replaces it meanwhile, theirs stays. Ours then does no harm, since outside a program it is the real one. */
function define(holder: object, key: string, descriptor: PropertyDescriptor): Restore {
  const before = Object.getOwnPropertyDescriptor(holder, key);
  Object.defineProperty(holder, key, { configurable: true, enumerable: before?.enumerable ?? false, ...descriptor });
  return (): void => {
    const now = Object.getOwnPropertyDescriptor(holder, key);
    if (now?.value !== descriptor.value || now?.get !== descriptor.get) return;
    if (before) Object.defineProperty(holder, key, before);
    else Reflect.deleteProperty(holder, key);
  };
}

function intercept(holder: object, key: string, traps: ProxyHandler<AnyFunction>): Restore {
  const real = Reflect.get(holder, key);
  return typeof real === "function" ? define(holder, key, { value: new Proxy(real, traps), writable: true }) : () => {};
}

function substitute(holder: object, key: string, own: Substitute): Restore {
  return intercept(holder, key, {
    apply(real, self, args): unknown {
      const program = running.getStore();
      return program ? own(program, args, real.bind(self)) : Reflect.apply(real, self, args);
    },
  });
}

function replaceTimers(holder: object): Restore[] {
  const set = (name: string, isDelayed: boolean, repeats = false): Restore =>
    substitute(holder, name, ({ clock }, [callback, ...args], real) => {
      if (typeof callback !== "function") return real(callback);
      const ms = isDelayed ? delayOf(args.shift()) : 0;
      const timeout: VirtualTimeout = new VirtualTimeout(clock, () => callback.apply(timeout, args), ms, repeats);
      return timeout;
    });
  const clear = (name: string): Restore =>
    intercept(holder, name, {
      apply: (real, _, [handle]) =>
        void (VirtualTimeout.of(handle, running.getStore()?.clock)?.close() ?? real(handle)),
    });
  return [
    set("setTimeout", true),
    set("setInterval", true, true),
    set("setImmediate", false),
    ...["clearTimeout", "clearInterval", "clearImmediate"].map(clear),
  ];
}

function replaceWaits(): Restore[] {
  return [
    substitute(timerPromises, "setTimeout", ({ clock }, [ms, value, options]) =>
      sleep(clock, delayOf(ms), value, options?.signal),
    ),
    substitute(timerPromises, "setImmediate", ({ clock }, [value, options]) => sleep(clock, 0, value, options?.signal)),
    substitute(AbortSignal, "timeout", ({ clock }, [ms]) => {
      const controller = new AbortController();
      const abort = (): void => controller.abort(new DOMException("The operation timed out", "TimeoutError"));
      clock.at(clock.now() + delayOf(ms), abort);
      return controller.signal;
    }),
  ];
}

function replaceClocks(): Restore[] {
  const date = ({ clock }: Program): number => EPOCH_MS + Math.floor(clock.now());
  const nanoseconds = ({ clock }: Program): number => Math.round(clock.now() * 1e6);
  return [
    substitute(Date, "now", date),
    intercept(globalThis, "Date", {
      construct(real, args, target): object {
        const program = running.getStore();
        return Reflect.construct(real, program && args.length === 0 ? [date(program)] : args, target);
      },
      apply: () => new Date().toString(),
    }),
    substitute(performance, "now", ({ clock }) => clock.now()),
    define(performance, "timeOrigin", {
      get: () =>
        running.getStore() ? EPOCH_MS : Reflect.get(Object.getPrototypeOf(performance), "timeOrigin", performance),
    }),
    substitute(process, "uptime", ({ clock }) => clock.now() / 1000),
    substitute(process.hrtime, "bigint", (program) => BigInt(nanoseconds(program))),
    substitute(process, "hrtime", (program, [[seconds, rest] = [0, 0]]) => {
      const since = nanoseconds(program) - seconds * 1e9 - rest;
      return [Math.floor(since / 1e9), since % 1e9];
    }),
  ];
}

function replaceChance(): Restore[] {
  return [
    substitute(Math, "random", ({ random }) => random.fraction()),
    substitute(crypto, "randomUUID", ({ random }) => random.uuid()),
    substitute(crypto, "getRandomValues", ({ random }, [view]) => {
      new Uint8Array(view.buffer, view.byteOffset).set(random.bytes(view.byteLength));
      return view;
    }),
  ];
}

function replaceNetwork(): Restore[] {
  const offer = (name: string): Restore => {
    const others = Reflect.get(globalThis, name);
    return define(globalThis, name, {
      get: () => running.getStore()?.globals[name] ?? others,
      // A program's polyfill would dial for real.
      set: (value) => void (running.getStore() ?? define(globalThis, name, { value, writable: true })),
    });
  };
  return [
    ...OWN_GLOBALS.map(offer),
    substitute(globalThis, "fetch", (program) => Promise.reject(program.refuse("it called fetch"))),
    intercept(globalThis, "WebSocket", {
      construct(real, args, target): object {
        const program = running.getStore();
        if (program) throw program.refuse("it opened a WebSocket");
        return Reflect.construct(real, args, target);
      },
    }),
  ];
}

/** A listener would not do: a test runner's own would hear of the error too, and fail the test. */
function catchStrayErrors(): Restore[] {
  return [
    substitute(process, "emit", (program, args, real) => {
      const [event, error] = args;
      if (event === "unhandledRejection") program.fail(error, "left a rejection unhandled");
      else if (event === "uncaughtException") program.fail(error);
      else return real(...args);
      return true;
    }),
    // Node forgets whose microtask it was before it reports the error.
    substitute(globalThis, "queueMicrotask", (program, [callback], real) => real(() => program.call(callback))),
  ];
}

let users = 0;
let restores: Restore[] = [];

export async function withSimulatedGlobals<Result>(run: () => Promise<Result>): Promise<Result> {
  try {
    if (users++ === 0) {
      for (const holder of [globalThis, timers]) restores.push(...replaceTimers(holder));
      for (const replace of [replaceWaits, replaceClocks, replaceChance, replaceNetwork, catchStrayErrors]) {
        restores.push(...replace());
      }
      restores.push(watchRealWork());
      syncBuiltinESMExports();
    }
    return await run();
  } finally {
    if (--users === 0) {
      for (const restore of restores.reverse()) restore();
      restores = [];
      syncBuiltinESMExports();
      running.disable();
    }
  }
}
