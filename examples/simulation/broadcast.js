// What stands in for the relay: a live broadcast of two tracks. A recording would do too, as "replay:FILE".

import { Publisher } from "@moqtap/peers";

const TRACKS = [
  { name: "video", everyMs: 40, perGroup: 25, bytes: 3000 },
  { name: "audio", everyMs: 20, perGroup: 50, bytes: 100 },
];

function send(feed, { everyMs, perGroup, bytes }) {
  // Groups are numbered by the time, so that a player that comes back finds later ones.
  let frame = Math.ceil(performance.now() / (everyMs * perGroup)) * perGroup;
  const timer = setInterval(() => {
    if (!feed.active) return clearInterval(timer);
    const objectId = frame % perGroup;
    void feed.send({ groupId: Math.floor(frame++ / perGroup), objectId, payload: new Uint8Array(bytes) });
  }, everyMs);
}

/** Serves one session. */
export function serve({ connection }) {
  const publisher = new Publisher(connection, { role: "server", keep: false });
  for (const track of TRACKS) {
    const subscribed = publisher.track("live", track.name).subscribed();
    // It rejects if the session closes first.
    subscribed.then((feed) => send(feed, track)).catch(() => {});
  }
}
