import { quicTransport, quicUnavailableReason } from "@moqtap/quic";
import { transportContract } from "./contract/contract.js";

const skip = quicUnavailableReason();

transportContract({ name: "quinn, raw QUIC", transport: quicTransport, kind: "quic", skip });
transportContract({ name: "quinn, WebTransport over HTTP/3", transport: quicTransport, kind: "webtransport", skip });
