import { memoryTransport } from "@moqtap/engine/memory";
import { transportContract } from "./contract/contract.js";

/** Real time, to the event loop's own precision. */
function at(time, callback) {
  let cancel = () => {};
  const wait = () => {
    const left = time - performance.now();
    const check = () => (performance.now() < time ? wait() : callback());
    const [set, clear] = left > 0 ? [setTimeout, clearTimeout] : [setImmediate, clearImmediate];
    const handle = set(check, left);
    cancel = () => clear(handle);
  };
  wait();
  return { cancel: () => cancel() };
}

const clock = { now: () => performance.now(), at, deadline: at };
const cannot = {
  certificates: "memory has no TLS",
  packets: "memory has no packets",
  sockets: "memory has no sockets",
  ipv6: "memory has no addresses",
};

for (const [name, kind, latencyMs] of [
  ["memory, raw QUIC", "quic", 0],
  ["memory, WebTransport, with latency", "webtransport", 1],
] as const) {
  const pairs = [];
  const transport = memoryTransport({ clock, latencyMs, liveness: true, onPair: (pair) => pairs.push(pair) });
  transportContract({ name, transport, kind, cannot, slowDown: (rate) => pairs.at(-1).setRate("client", rate) });
}
