import type { CloseInfo } from "@moqtap/engine";
import { quicCodes } from "./codes.js";
import type { Link } from "./link.js";
import type { Loss } from "./native.js";
import { type Dialect, Session, transportClose } from "./session.js";

const NOTHING = new Uint8Array(0);

/** Says in words why a connection ended. */
export function describeLoss(loss: Loss | undefined): string {
  switch (loss?.kind) {
    case undefined:
      return "the connection was closed";
    case "timeout":
      return "idle timeout: nothing came from the peer";
    case "application":
      return `the peer closed the connection with code 0x${loss.code.toString(16)} ${loss.reason}`.trimEnd();
    case "peer":
      return `the peer ended the connection: ${loss.reason}`;
    default:
      return loss?.reason.toString() ?? "";
  }
}

function closeInfo(loss: Loss | undefined): CloseInfo {
  if (loss?.kind !== "application") return transportClose(describeLoss(loss));
  return { by: "peer", code: loss.code, reason: new Uint8Array(loss.reason) };
}

/** Makes a session of a link whose handshake is done, with nothing between QUIC and the application. */
export function rawSession(link: Link): Session {
  const dialect: Dialect = {
    kind: "quic",
    codes: quicCodes,
    prefixes: { uni: NOTHING, bidi: NOTHING, datagram: NOTHING },
    datagramPayload: (datagram) => datagram,
    close: (code, reason) => link.close(code, reason),
    closeInfo,
  };
  const session = new Session(link, dialect, link.native.alpn()?.toString("latin1"));
  link.user = { opened: (stream) => session.announce(stream), afterStreams: () => session.afterStreams() };
  link.wake();
  return session;
}
