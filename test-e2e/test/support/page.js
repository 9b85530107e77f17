// Runs in the browser. An http: URL makes @moq/net fetch /certificate.sha256, and connect by that hash.

import * as Moq from "@moq/net";

globalThis.receive = async (url, count) => {
  const connection = await Moq.Connection.connect(new URL(url), { websocket: { enabled: false } });
  const group = await connection.consume(Moq.Path.from("live")).subscribe("video").recvGroup();
  const frames = [];
  while (frames.length < count) frames.push(await group.readString());
  connection.close();
  return { version: connection.version, frames };
};

/** Resets a stream with `code`, and returns how the session is then closed. */
globalThis.resetStream = async (url, code) => {
  const hash = await (await fetch(new URL("/fingerprint", url))).text();
  const transport = new WebTransport(url.replace("http:", "https:"), {
    protocols: ["moqt-16"],
    serverCertificateHashes: [{ algorithm: "sha-256", value: Uint8Array.fromHex(hash) }],
  });
  await transport.ready;
  const writer = (await transport.createUnidirectionalStream()).getWriter();
  await writer.write(Uint8Array.of(0x3f));
  await transport.datagrams.readable.getReader().read();
  await writer.abort(new WebTransportError({ streamErrorCode: code }));
  return await transport.closed;
};
