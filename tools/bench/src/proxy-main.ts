// This proxy, as a side. It takes the same arguments and gives the same lines as ../rust-proxy.

import { createInterface } from "node:readline";
import { Action, type Hook, type ProxyOptions, startProxy } from "@moqtap/proxy";
import type { ProxyReport } from "./proxy-process.js";
import type { Mode } from "./sides.js";

const [upstreamPort, cert, key, mode, delayMs, network] = process.argv.slice(2);
let objects = 0;

function hookOf(answer: () => Action, payloads: boolean): Hook {
  const onUnit = (): Action => {
    objects++;
    return answer();
  };
  return { payloads, onObject: onUnit, onDatagram: onUnit };
}

const delay = Number(delayMs);
const MODES: Partial<Record<Mode, Partial<ProxyOptions>>> = {
  plain: {},
  hook: { hook: hookOf(() => Action.pass(), false) },
  "buffering-hook": { hook: hookOf(() => Action.pass(), true) },
  delay: { hook: hookOf(() => Action.pass().delayed(delay), false) },
  observer: {
    onEvent({ type }): void {
      if (type === "Object" || type === "Datagram") objects++;
    },
  },
};

const upstream = `moqt://127.0.0.1:${upstreamPort}`;
const options = { upstream, listen: "127.0.0.1:0", insecure: true, cert, key, network };
const proxy = await startProxy({ ...options, ...MODES[mode as Mode] });
console.log(proxy.port);
for await (const _ of createInterface({ input: process.stdin })) {
  const { p50, p95 } = proxy.counters().lateness;
  console.log(JSON.stringify({ objects, p50, p95 } satisfies ProxyReport));
}
await proxy.close();
