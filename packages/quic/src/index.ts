import type { Alarm, Transport } from "@moqtap/engine";
import { nativeAlarm } from "./alarm.js";
import { dial } from "./handshake/dial.js";
import { listen } from "./handshake/server.js";

export { quicUnavailableReason } from "./native.js";

/** Raw QUIC and WebTransport over HTTP/3. Without its binary, `listen` and `dial` reject as "unsupported". */
export const quicTransport: Transport = {
  name: "quic",
  kinds: ["quic", "webtransport"],
  hasPackets: true,
  negotiatesIdleTimeout: true,
  listen,
  dial,
  get alarm(): Alarm | undefined {
    return nativeAlarm();
  },
};
