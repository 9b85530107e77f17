// A far peer in a process of its own, for a case to kill or freeze. A relay sends its port; a client is given one.

import { dial, type PeerOptions, startRelay } from "./peers.js";

const [options, port] = process.argv.slice(2) as [string, string?];
const peer: PeerOptions = JSON.parse(options);

process.on("disconnect", () => process.exit());
if (port === undefined) {
  process.send?.((await startRelay(peer)).port);
} else {
  const client = await dial(peer, Number(port), 1);
  client.expectsClose = true;
  process.on("message", () => client.connection.close(0n, Buffer.from("awake")));
  process.send?.("connected");
}
