// The search, on a small player with a bug that real ones have had. All of it is simulated, so it needs no socket.

import { mkdtemp, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DraftId } from "@moqtap/capability";
import { type ClientContext, explore, simulate, type UpstreamSession } from "@moqtap/explore";
import { Publisher, Subscriber } from "@moqtap/peers";
import { toJson } from "@moqtap/proxy/internal";
import { progressPrinter } from "../explore/progress.js";
import { linesOfFinding, totalOf } from "../explore/summary.js";
import { colors } from "../output/text.js";

const GROUPS = 6;
const OBJECTS = 3;
const FRAME_MS = 40;
const STRAGGLERS_MS = 1000;
const RUNS = 80;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

function clip(draft: DraftId): (session: UpstreamSession) => Promise<void> {
  return async ({ connection }) => {
    const track = new Publisher(connection, { role: "server", draft }).track("demo", "video");
    const feed = await track.subscribed().catch(() => {});
    for (let frame = 0; feed?.active && frame < GROUPS * OBJECTS; frame++) {
      await sleep(FRAME_MS);
      await feed.send({ groupId: Math.floor(frame / OBJECTS), objectId: frame % OBJECTS, payload: `frame ${frame}` });
    }
    await sleep(FRAME_MS);
    feed?.done();
  };
}

/** Its bug is that it leaves as soon as it hears that the track has ended. Mended, it waits for what is on its way. */
function player(draft: DraftId, isMended: boolean): (context: ClientContext) => Promise<void> {
  return async ({ dial, report }) => {
    let shown = 0;
    const show = (): void => {
      for (const { groupId, objectId } of video.objects.slice(shown)) {
        report({ received: { track: "video", group: groupId, object: objectId } });
        shown++;
      }
    };
    const subscriber = new Subscriber(await dial(), { role: "client", draft, onEvent: () => queueMicrotask(show) });
    const video = subscriber.subscribe("demo", "video");
    await Promise.race([video.done, subscriber.waitFor("control", ({ facts }) => facts.role === "publish-done")]);
    if (isMended) await sleep(STRAGGLERS_MS);
    subscriber.close();
    await subscriber.closed;
  };
}

/** Resolves with whether the search found the bug, and the mended player passes what it wrote. */
export async function runSearchDemo(draft: DraftId, json: boolean): Promise<boolean> {
  const say = (...lines: string[]): void => void (json || console.log(lines.join("\n")));
  const out = await mkdtemp(join(tmpdir(), "moqtap-demo-"));
  const stage = { upstream: clip(draft), draft };
  say("A built-in player watches a short track, in simulation. It has a bug, and the search is given no hint.");
  const progress = progressPrinter({ json, brief: true });
  const result = await explore({
    ...stage,
    client: player(draft, false),
    tests: "client",
    first: true,
    runs: RUNS,
    out,
    onProgress: progress.show,
  });
  progress.clear();
  const [finding] = result.findings;
  const mended = finding && (await simulate({ ...stage, client: player(draft, true), scenario: finding.scenario }));
  if (finding && mended) {
    const text = await readFile(finding.scenario, "utf8");
    const file = text.split("\n").filter((line) => !/^(description|x-explore):|^$/.test(line));
    say("", ...linesOfFinding(finding, 1), "", ...file.map((line) => colors.dim(`   ${line}`)), "");
    say(`The same file, once the player waits for its last streams: ${mended.outcome}.`);
  }
  say(totalOf(result), "Now try your own: moqtap explore --upstream URL -- COMMAND");
  if (json) console.log(toJson(result));
  return mended?.outcome === "pass";
}
