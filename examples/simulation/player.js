// A small player on @moq/net. It knows nothing of the simulation: it uses the global WebTransport and plain timers.

import "./polyfills.js";
import * as Moq from "@moq/net";

const REDIAL_MS = 500;
/** A longer wait between two pictures is a freeze. */
const FREEZE_MS = 250;

/** Calls `onFrame` for each frame, until the track ends or fails. */
async function readTrack(track, onFrame) {
  const readGroup = async (group) => {
    for (let object = 0; await group.readFrame(); object++) onFrame(group.sequence, object);
  };
  for (let group = await track.recvGroup(); group; group = await track.recvGroup()) {
    // A group that is reset is only a gap.
    readGroup(group).catch(() => {});
  }
}

/** Plays for ever. With `redials`, it dials again when its session or its tracks end. */
export async function play({ url, report, redials = true }) {
  let paintedAt;
  const paint = () => {
    const waitedMs = performance.now() - (paintedAt ?? performance.now());
    if (waitedMs > FREEZE_MS) report({ metric: "freezeMs", value: waitedMs });
    paintedAt = performance.now();
  };
  do {
    const session = await Moq.Connection.connect(new URL(url), { websocket: { enabled: false } });
    const broadcast = session.consume(Moq.Path.from("live"));
    const tracks = ["video", "audio"].map((track) =>
      readTrack(broadcast.subscribe(track), () => track === "video" && paint()),
    );
    await Promise.allSettled(tracks);
    session.close();
    await new Promise((resolve) => setTimeout(resolve, REDIAL_MS));
  } while (redials);
  // Its page is still open.
  await new Promise(() => setInterval(() => {}, 1000));
}
