import { type Connection, type SessionRequest, TransportError } from "@moqtap/engine";
import type { Link } from "../link.js";
import type { Session } from "../session.js";
import { DRAFT_02_REQUEST, fieldMap, Http3Connection, type Http3Role } from "./connection.js";
import { H3Code, H3Error } from "./errors.js";
import type { Field } from "./qpack.js";
import { CHOICE_HEADER, OFFER_HEADER, readProtocols, writeProtocols } from "./subprotocols.js";

const UPGRADE_TOKENS = ["webtransport", "webtransport-h3"];
/** Older versions of Chromium want the draft that they asked for named in the response. */
const DRAFT_02_RESPONSE: Field = ["sec-webtransport-http3-draft", "draft02"];
const REQUEST_MS = 10_000;

/** What becomes of an HTTP/3 client. */
export interface ServerEvents {
  request(request: SessionRequest): void;
  accepted(session: Session): void;
  /** It never became a request. */
  failed(cause: string): void;
}

class ServerRole implements Http3Role {
  readonly isServer = true;
  private readonly http: Http3Connection;
  private readonly deadline: NodeJS.Timeout;
  private hasSettings = false;
  private request: Map<string, string> | undefined;
  private state: "waiting" | "spare" | "asked" | "answered" = "waiting";

  constructor(
    private readonly link: Link,
    private readonly remoteAddress: string,
    private readonly events: ServerEvents,
  ) {
    this.http = new Http3Connection(link, this);
    this.deadline = setTimeout(() => this.giveUp(), REQUEST_MS);
  }

  settings(): void {
    this.hasSettings = true;
    this.considerRequest();
  }

  headers(fields: Field[]): void {
    this.request ??= fieldMap(fields);
    this.considerRequest();
  }

  ended(cause: string): void {
    clearTimeout(this.deadline);
    if (this.state === "waiting") this.events.failed(cause);
  }

  private giveUp(): void {
    // Firefox opens a second connection beside its session's, and never uses it. Nothing has failed there.
    if (this.hasSettings && !this.http.hasConnectStream) this.state = "spare";
    this.http.fail(new H3Error(H3Code.NoError, `no request came within ${REQUEST_MS} ms`));
  }

  private considerRequest(): void {
    const { request } = this;
    if (!request || !this.hasSettings || this.state !== "waiting" || this.link.closed) return;
    this.state = "asked";
    clearTimeout(this.deadline);
    const upgrade = request.get(":protocol") ?? "";
    const path = request.get(":path");
    if (request.get(":method") !== "CONNECT" || !UPGRADE_TOKENS.includes(upgrade) || path === undefined) {
      this.refuse(400);
      const asked = upgrade === "websocket" ? "a WebSocket upgrade" : "an HTTP/3 request";
      this.events.failed(`the client sent ${asked}, not a WebTransport CONNECT`);
      return;
    }
    const protocols = readProtocols(request.get(OFFER_HEADER));
    const others = [...request].filter(([name]) => !name.startsWith(":") && name !== OFFER_HEADER);
    this.events.request({
      kind: "webtransport",
      protocols,
      path,
      headers: Object.fromEntries(others),
      remoteAddress: this.remoteAddress,
      accept: async (protocol) => this.accept(protocols, protocol),
      refuse: (status) => this.refuse(status),
    });
  }

  private accept(offer: string[], protocol: string | undefined): Connection {
    if (this.state === "answered") throw new TransportError("aborted", "the request is already answered");
    if (this.link.closed) throw new TransportError("aborted", "the client has gone");
    if (protocol !== undefined && !offer.includes(protocol)) {
      this.refuse(500);
      throw new TransportError(
        "protocol-mismatch",
        `the client offered ${offer.join(", ") || "none"}, not ${protocol}`,
      );
    }
    this.state = "answered";
    const fields: Field[] = [[":status", "200"]];
    if (protocol !== undefined) fields.push([CHOICE_HEADER, writeProtocols([protocol])]);
    if (this.request?.has(DRAFT_02_REQUEST)) fields.push(DRAFT_02_RESPONSE);
    this.http.sendHeaders(fields);
    const session = this.http.openSession(protocol);
    this.events.accepted(session);
    return session;
  }

  private refuse(status: number): void {
    if (this.state === "answered" || this.link.closed) return;
    this.state = "answered";
    this.http.sendHeaders([[":status", String(status)]]);
    this.http.finish();
  }
}

/** Waits for a WebTransport request on a link whose handshake is done. */
export function serveWebTransport(link: Link, remoteAddress: string, events: ServerEvents): void {
  new ServerRole(link, remoteAddress, events);
}
