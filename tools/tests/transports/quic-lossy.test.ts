import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { Network } from "@moqtap/quic/network";
import { transportContract } from "./contract/contract.js";

/** Only held-back packets wait, and for them a millisecond either way does not matter. */
function at(time, callback) {
  const timer = setTimeout(callback, time - performance.now());
  return { cancel: () => clearTimeout(timer) };
}

for (const kind of ["quic", "webtransport"] as const) {
  const network = new Network({
    clock: { now: () => performance.now(), at, deadline: at },
    end: "dial",
    seed: Number(process.env.MOQTAP_SEED ?? 1),
    settings: { loss: 0.05, reorder: 0.05, reorderMs: 2 },
  });
  transportContract({
    name: `quinn, ${kind}, with 5% loss and reordering`,
    transport: quicTransport,
    kind,
    client: { packets: network.path },
    skip: quicUnavailableReason(),
  });
}
