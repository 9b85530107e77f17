// The player is recorded, the relay is stopped, and the recording must make the player paint the same pictures.

import type { DraftId } from "@moqtap/capability";
import type { Outcome } from "../verdict.js";
import type { Stage } from "./stage.js";

/** Runs last for a count of pictures, so a busy machine only makes them longer. */
const PICTURES = { live: 240, replayed: 120, leastShared: 45 };
const FLAGS = ["--set", "length=1s", "--timeout", "180s"];

/** The checksum of the canvas after each frame, by the frame's timestamp. */
type Pictures = ReadonlyMap<string, string>;

function picturesIn(output: string): Pictures {
  const lines = [...output.matchAll(/painted the frame at (\d+) ms: (\w+)\n/g)];
  return new Map(lines.map(([, timestamp = "", checksum = ""]) => [timestamp, checksum]));
}

function compare(live: Pictures, replayed: Pictures): { same: number; failure: string | undefined } {
  // A busy player skips frames, and not the same ones each time.
  const shared = [...replayed].filter(([timestamp]) => live.has(timestamp));
  const [wrong] = shared.find(([timestamp, checksum]) => live.get(timestamp) !== checksum) ?? [];
  // The test picture moves, so a canvas that stays black counts once.
  const same = new Set(shared.map(([, checksum]) => checksum)).size;
  if (wrong !== undefined) return { same, failure: `the frame at ${wrong} ms differs from the live one` };
  const counts = `${live.size} were painted live and ${replayed.size} from the recording`;
  return { same, failure: same < PICTURES.leastShared ? `only ${same} pictures are shared: ${counts}` : undefined };
}

export async function playsFromRecording(stage: Stage, draft: DraftId): Promise<Outcome> {
  const relay = await stage.startRelay("serve");
  const live = await stage.run("record", "play-for.yaml", relay.url, {
    flags: [...FLAGS, "--show-payloads"],
    playerFlags: ["--pictures", String(PICTURES.live)],
  });
  await relay.close();
  if (live.report.outcome !== "pass") return { failure: `while recording: ${live.report.reasons.join("; ")}` };
  const pictures = picturesIn(live.output);

  const playerFlags = ["--pictures", String(PICTURES.replayed)];
  const replay = await stage.run("replay", "play-for.yaml", `replay:${live.recording}`, { flags: FLAGS, playerFlags });
  if (replay.report.outcome !== "pass") return { failure: `behind the proxy: ${replay.report.reasons.join("; ")}` };
  const behind = compare(pictures, picturesIn(replay.output));
  if (behind.failure) return { failure: `behind the proxy, ${behind.failure}` };

  const server = await stage.serve(live.recording);
  if (!server.protocol.endsWith(String(draft))) return { failure: `the recording is of ${server.protocol}` };
  const alone = compare(pictures, picturesIn(await stage.play("serve", server, playerFlags)));
  if (alone.failure) return { failure: `from moqtap serve, ${alone.failure}` };
  const counts = `${behind.same} behind the proxy and ${alone.same} from moqtap serve`;
  return { remark: `On ${server.protocol}, pictures equal to the live ones: ${counts}. None differed.` };
}
