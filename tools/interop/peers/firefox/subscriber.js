// @moq/net as a subscriber. src/peer.ts describes the lines and the track.

import * as Moq from "@moq/net";

const FIRST_WITH_OWN_TOKEN = 15;

export function subscribe(say, draft) {
  let connection;

  async function readGroup(group) {
    for (let index = 0; ; index++) {
      const payload = await group.readString();
      if (payload === undefined) return;
      say(`object ${group.sequence}.${index}=${payload}`);
    }
  }

  async function run(url, namespace, hash) {
    // With no token of its own to offer, it offers all that it has, and in SETUP it puts moq-lite first.
    const isLite = draft.startsWith("lite-");
    const offer =
      Number(draft) < FIRST_WITH_OWN_TOKEN ? {} : { protocols: [isLite ? `moq-${draft}` : `moqt-${draft}`] };
    const webtransport = { serverCertificateHashes: [{ value: hash }], ...offer };
    connection = await Moq.Connection.connect(new URL(url), { webtransport, websocket: { enabled: false } });
    if (connection.version !== (isLite ? `moq-${draft}` : `moq-transport-${draft}`))
      throw new Error(`the session speaks ${connection.version}`);
    say("ready");
    const path = Moq.Path.from(namespace);
    await connection.announced(path).next();
    const track = connection.consume(path).subscribe("track", { latencyMax: 10_000 });
    for (let group = await track.recvGroup(); group; group = await track.recvGroup()) readGroup(group);
  }

  return (line) => {
    if (line) return run(...line.split(" "));
    connection?.close();
    say("done");
  };
}
