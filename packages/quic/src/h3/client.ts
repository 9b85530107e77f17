import { validateHeaderName, validateHeaderValue } from "node:http";
import { type Connection, type DialOptions, TransportError } from "@moqtap/engine";
import type { Link } from "../link.js";
import { hostAndPort } from "../udp-socket.js";
import { DRAFT_02_REQUEST, fieldMap, Http3Connection } from "./connection.js";
import { H3Code, H3Error } from "./errors.js";
import { WebTransportSetting } from "./frames.js";
import type { Field } from "./qpack.js";
import { CHOICE_HEADER, OFFER_HEADER, readProtocols, writeProtocols } from "./subprotocols.js";

const HTTPS_PORT = 443;

/** The request's fields after `:method` and `:protocol`. Throws for what HTTP cannot carry. */
export function requestHeaders(options: DialOptions): Field[] {
  const path = options.path || "/";
  const headers = new Map(Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]));
  try {
    headers.delete(OFFER_HEADER);
    if (options.protocols.length > 0) headers.set(OFFER_HEADER, writeProtocols(options.protocols));
    validateHeaderValue(":path", path);
    for (const [name, value] of headers) {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    }
  } catch (error) {
    throw new TransportError("unsupported", `cannot send the WebTransport request: ${(error as Error).message}`);
  }
  const authority = hostAndPort(options.host, options.port).replace(new RegExp(`:${HTTPS_PORT}$`), "");
  return [[":scheme", "https"], [":authority", authority], [":path", path], ...headers];
}

/** The newest drafts renamed the token. A server that also announces an older draft knows the old name. */
function upgradeToken(settings: ReadonlyMap<number, number>): string | undefined {
  const { Current, ...older } = WebTransportSetting;
  if (Object.values(older).some((setting) => settings.get(setting))) return "webtransport";
  return settings.get(Current) ? "webtransport-h3" : undefined;
}

/** Asks for a session on a link whose handshake is done. */
export function connectWebTransport(link: Link, request: Field[], options: DialOptions): Promise<Connection> {
  const server = hostAndPort(options.host, options.port);
  return new Promise((resolve, reject) => {
    let answered = false;
    const giveUp = (code: bigint, error: TransportError): never => {
      reject(error);
      throw new H3Error(code, error.message);
    };
    const http: Http3Connection = new Http3Connection(link, {
      isServer: false,
      settings: (settings) => {
        const token =
          upgradeToken(settings) ??
          giveUp(
            H3Code.RequirementsNotMet,
            new TransportError("unsupported", `${server} has HTTP/3 but no WebTransport`),
          );
        const fields = new Map([[":method", "CONNECT"], [":protocol", token], ...request]);
        if (settings.get(WebTransportSetting.Draft02)) fields.set(DRAFT_02_REQUEST, "1");
        http.sendHeaders([...fields]);
      },
      headers: (fields) => {
        const response = fieldMap(fields);
        const status = response.get(":status") ?? "";
        if (answered || /^1\d\d$/.test(status)) return;
        answered = true;
        if (!/^[2-9]\d\d$/.test(status)) throw new H3Error(H3Code.MessageError, "the response has no valid status");
        if (!status.startsWith("2")) {
          const message = `${server} refused the session with HTTP status ${status}`;
          giveUp(H3Code.NoError, new TransportError("refused", message, Number(status)));
        }
        const [protocol] = readProtocols(response.get(CHOICE_HEADER));
        if (protocol !== undefined && !options.protocols.includes(protocol)) {
          const message = `${server} chose ${protocol}, but the offer was ${options.protocols.join(", ") || "empty"}`;
          giveUp(H3Code.AlpnError, new TransportError("protocol-mismatch", message));
        }
        resolve(http.openSession(protocol));
      },
      ended: (cause) => reject(new TransportError("refused", `${server} opened no session: ${cause}`)),
    });
  });
}
