import { type DialOptions, TransportError } from "@moqtap/engine";
import type { Loss } from "../native.js";
import { describeLoss } from "../raw.js";
import { CONNECTION_REFUSED } from "./applicant.js";

/** QUIC carries a TLS alert as this plus the alert's number. */
const CRYPTO_ERROR = 0x100n;
const NO_APPLICATION_PROTOCOL = CRYPTO_ERROR + 120n;
const CERTIFICATE_ALERTS = [42n, 43n, 44n, 45n, 46n, 48n];

/** Whether a transport error code is a TLS alert about a certificate. */
export function isCertificateAlert(code: bigint): boolean {
  return CERTIFICATE_ALERTS.includes(code - CRYPTO_ERROR);
}

/** rustls has sentences for names and dates, but only identifiers for the rest. */
function certificateFault(verdict: string, options: DialOptions): string {
  const actualHash = /its SHA-256 hash is ([0-9a-f]+)/.exec(verdict)?.[1];
  if (actualHash && options.trust?.kind === "hash") {
    return `its SHA-256 hash is ${actualHash}, not ${options.trust.sha256}`;
  }
  if (/UnknownIssuer|CaUsedAsEndEntity|BadSignature/.test(verdict)) {
    const judge = options.trust?.kind === "ca" ? "the given CA" : "any of the system's roots";
    return `unknown issuer: it is self-signed, or not signed by ${judge}`;
  }
  return verdict;
}

/** Explains a handshake that ended in `loss`. `server` names the other end. */
export function dialFailure(loss: Loss, server: string, options: DialOptions): TransportError {
  const verdict = loss.kind === "local" && /invalid peer certificate: (.*)/s.exec(loss.reason.toString())?.[1];
  if (verdict) {
    return new TransportError(
      "certificate",
      `the certificate of ${server} is refused: ${certificateFault(verdict, options)}`,
    );
  }
  if (loss.kind !== "application" && loss.code === NO_APPLICATION_PROTOCOL) {
    const offer = options.kind === "quic" ? options.protocols.join(", ") || "none" : "h3";
    return new TransportError("protocol-mismatch", `${server} accepts none of the offered protocols (${offer})`);
  }
  if (loss.kind === "timeout") return new TransportError("unreachable", `${server} is unreachable: no answer`);
  const refused = loss.kind === "peer" && loss.code === BigInt(CONNECTION_REFUSED);
  return new TransportError(
    "refused",
    `${server} refused the connection: ${refused ? loss.reason : describeLoss(loss)}`,
  );
}
