// The page under test: <moq-watch>, and two observers. Their reports go to `window.sendReports`, which the test provides.

import { Track } from "@moq/net";
import "@moq/watch/element";

/** Frames are 67 ms apart. A picture that stands for longer than this is a freeze. */
const FREEZE_MS = 200;
const CHECK_MS = 50;

const unsent = [];

/** In batches, because a call out of the page for each object would slow the player. */
function report(each) {
  if (unsent.push(each) === 1) setTimeout(() => window.sendReports(unsent.splice(0)), 100);
}

/**
 * A clock that leaves out the time for which the whole page stood still, as it does on a busy machine.
 * That time is reported as `starvedMs`. Read it every CHECK_MS.
 */
function pageClock() {
  let readAt = performance.now();
  let starvedMs = 0;
  return () => {
    const lateMs = performance.now() - readAt - CHECK_MS;
    readAt = performance.now();
    if (lateMs > CHECK_MS) {
      starvedMs += lateMs;
      report({ metric: "starvedMs", value: Math.round(lateMs) });
    }
    return Math.round(readAt - starvedMs);
  };
}

/** Reports each freeze when it ends, and also while it grows, because it may never end. */
function reportFreezes(player) {
  const now = pageClock();
  const reportFreeze = (value) => report({ metric: "freezeMs", value });
  let poster;
  let painted;
  let reportedMs = 0;

  player.renderer.out.timestamp.subscribe((timestamp) => {
    // The first frame is shown at once, and stands while the buffer fills.
    poster ??= timestamp;
    if ([undefined, poster, painted?.timestamp].includes(timestamp)) return;
    const at = now();
    if (painted && at - painted.at > FREEZE_MS) {
      reportFreeze(at - painted.at);
      report({ metric: "skippedMs", value: Math.round(timestamp - painted.timestamp) });
      const frames = [painted.timestamp, timestamp].map(Math.round);
      console.info(`frozen for ${at - painted.at} ms, between the frames at ${frames.join(" and ")} ms`);
    } else {
      // A pass needs a figure, so a smooth picture is reported too.
      reportFreeze(0);
    }
    painted = { at, timestamp };
    reportedMs = 0;
  });

  setInterval(() => {
    const at = now();
    if (!painted || at - painted.at <= reportedMs + FREEZE_MS) return;
    reportedMs = at - painted.at;
    reportFreeze(reportedMs);
  }, CHECK_MS);
}

/** Reports each object that the player reads. It has no event for that, so this wraps the call by which it reads. */
function reportObjects() {
  const { recvGroup } = Track.Subscriber.prototype;
  Track.Subscriber.prototype.recvGroup = async function () {
    const group = await recvGroup.call(this);
    if (!group) return group;
    const readFrame = group.readFrame.bind(group);
    // @moq/net fails a group whose object IDs have a gap, so counting gives the ID.
    let object = 0;
    group.readFrame = async () => {
      const frame = await readFrame();
      if (frame) report({ received: { track: this.name, group: group.sequence, object: object++ } });
      return frame;
    };
    return group;
  };
}

/** Logs a checksum of the canvas after each frame, so that two runs can be compared. */
function logPictures(player, canvas) {
  const context = canvas.getContext("2d", { willReadFrequently: true });
  player.renderer.out.timestamp.subscribe(async (timestamp) => {
    if (timestamp === undefined) return;
    const { data } = context.getImageData(0, 0, canvas.width, canvas.height);
    const checksum = new DataView(await crypto.subtle.digest("SHA-256", data)).getBigUint64(0).toString(16);
    console.info(`painted the frame at ${Math.round(timestamp)} ms: ${checksum}`);
  });
}

const query = new URLSearchParams(location.search);
const player = document.createElement("moq-watch");
const canvas = player.appendChild(document.createElement("canvas"));
player.connection.webtransport = { serverCertificateHashes: [{ value: query.get("hash") }] };
// Its fallback would race WebTransport, and the proxy refuses WebSocket.
player.connection.websocket = { enabled: false };
player.url = query.get("url");
player.name = "demo";
player.latency = 300;
reportFreezes(player);
reportObjects();
if (query.get("pictures") === "true") logPictures(player, canvas);
document.body.append(player);
