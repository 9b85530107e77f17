import type { Transport } from "@moqtap/engine";
import { dial } from "./dial.js";
import { listen } from "./server.js";

export { quicUnavailableReason } from "./native.js";

/** Raw QUIC and WebTransport over HTTP/3. Without its binary, `listen` and `dial` reject as "unsupported". */
export const quicTransport: Transport = { name: "quic", kinds: ["quic", "webtransport"], listen, dial };
