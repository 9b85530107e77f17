import { memoryTransport } from "@moqtap/engine/memory";
import { transportContract } from "../src/contract.js";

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

transportContract({ name: "memory, raw QUIC", transport: memoryTransport({ clock }), kind: "quic", cannot });
transportContract({
  name: "memory, WebTransport, with latency",
  transport: memoryTransport({ clock, latencyMs: 1 }),
  kind: "webtransport",
  cannot,
});
