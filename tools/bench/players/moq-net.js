// Plays one track to its end with @moq/net. The installer bundles this file with each release.

import { appendFileSync } from "node:fs";
import { Connection, Path } from "@moq/net";

const TRACK = "video";

async function playGroup(group) {
  try {
    for (let object = 0; (await group.readFrame()) !== undefined; object++) {
      const received = { track: TRACK, group: group.sequence, object };
      appendFileSync(process.env.MOQTAP_REPORT, `${JSON.stringify({ received })}\n`);
    }
  } catch (error) {
    console.warn(`group ${group.sequence} was cut short: ${error.message}`);
  }
}

export async function play(url, transport) {
  const connection = await Connection.connect(url, { transport });
  // The second argument is a priority in 0.1, and options later.
  const track = connection.consume(Path.from("live")).subscribe(TRACK, SUBSCRIPTION);
  const groups = [];
  for (let group = await track.recvGroup(); group; group = await track.recvGroup()) groups.push(playGroup(group));
  await Promise.all(groups);
  connection.close();
}
