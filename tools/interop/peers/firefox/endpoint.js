// The browser's WebTransport as a client that does as it is told. src/webtransport/endpoint.ts has the orders and the reports.

const pattern = (size) => Uint8Array.from({ length: size }, (_, index) => index % 251);
const fitsPattern = (bytes, offset) => bytes.every((byte, index) => byte === (offset + index) % 251);

async function each(stream, take) {
  const reader = stream.getReader();
  // The session's end is reported once, by `closed`.
  const next = () => reader.read().catch(() => ({ done: true }));
  for (let item = await next(); !item.done; item = await next()) take(item.value);
}

class Session {
  queue = Promise.resolve();

  constructor(report) {
    this.report = report;
  }

  async dial({ url, hash, protocols }) {
    const serverCertificateHashes = [{ algorithm: "sha-256", value: Uint8Array.fromHex(hash) }];
    const web = new WebTransport(url, { protocols, serverCertificateHashes });
    web.closed.then(
      ({ closeCode, reason }) => this.report("closed", { code: closeCode, reason }),
      (error) => this.report("error", { message: `the session was lost: ${error}` }),
    );
    await web.ready;
    this.web = web;
    this.report("open", { protocol: web.protocol });
    web.draining?.then(() => this.report("draining"));
    each(web.incomingUnidirectionalStreams, (stream) => this.#read(stream));
    each(web.incomingBidirectionalStreams, async ({ readable, writable }) => {
      const writer = writable.getWriter();
      await writer.write(pattern(await this.#read(readable)));
      await writer.close();
    });
    each(web.datagrams.readable, (data) =>
      this.report("datagram", { bytes: data.length, intact: fitsPattern(data, 0) }),
    );
  }

  async #read(stream) {
    const reader = stream.getReader();
    const seen = { bytes: 0, intact: true };
    try {
      for (let item = await reader.read(); !item.done; item = await reader.read()) {
        if (seen.bytes === 0) this.report("started");
        seen.intact &&= fitsPattern(item.value, seen.bytes);
        seen.bytes += item.value.length;
      }
      this.report("finished", seen);
    } catch (error) {
      if (error.source === "stream") this.report("reset", { ...seen, code: error.streamErrorCode });
      else this.report("cut", { bytes: seen.bytes });
    }
    return seen.bytes;
  }

  async open({ bidi, bytes }) {
    const stream = await (bidi ? this.web.createBidirectionalStream() : this.web.createUnidirectionalStream());
    if (bidi) this.#read(stream.readable);
    this.outgoing = (bidi ? stream.writable : stream).getWriter();
    if (bytes > 0) await this.outgoing.write(pattern(bytes));
  }

  finish() {
    return this.outgoing.close();
  }

  reset({ code }) {
    return this.outgoing.abort(new WebTransportError({ streamErrorCode: code }));
  }

  awaitStop() {
    return this.outgoing.closed.catch((error) => this.report("stopped", { code: error.streamErrorCode }));
  }

  datagram({ bytes }) {
    const { datagrams } = this.web;
    this.datagrams ??= (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    return this.datagrams.write(pattern(bytes));
  }

  close({ code, reason }) {
    this.web?.close({ closeCode: code, reason });
  }
}

export function obeyOrders(say) {
  const sessions = new Map();
  say(JSON.stringify({ session: "", type: "ready" }));
  return (line) => {
    const order = JSON.parse(line);
    const report = (type, details) => say(JSON.stringify({ session: order.session, type, ...details }));
    if (!sessions.has(order.session)) sessions.set(order.session, new Session(report));
    const session = sessions.get(order.session);
    session.queue = session.queue
      .then(() => session[order.do](order))
      .catch((error) => report("error", { message: `${order.do}: ${error}` }));
  };
}
