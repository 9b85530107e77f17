import type { DraftId } from "@moqtap/capability";
import type { TransportName } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import { type Command, Option } from "commander";
import type { Outcome } from "../demo/faults.js";
import { parseDraft, requireCodec } from "../drafts.js";
import { EXIT } from "../exit-codes.js";
import { interrupted } from "../interrupt.js";
import { exposureOf, warnOfExposure } from "../output/listening.js";
import { colors, formatTable } from "../output/text.js";
import { transportOption } from "../proxy-flags.js";
import { addWatchFlags, type WatchFlags, watchOptionsOf } from "../watch-flags.js";

interface Flags extends WatchFlags {
  readonly draft?: DraftId;
  readonly transport?: TransportName;
  readonly json?: boolean;
  readonly explore?: boolean;
}

export function addDemoCommand(program: Command): void {
  const command = program
    .command("demo")
    .description("send a track through the proxy with faults, and show what arrived; with --ui, keep going")
    .option("--draft <n>", "default: 14 if it is installed, else the newest", parseDraft)
    .addOption(transportOption("--transport <name>", "default: quic where its binary loads"))
    .addOption(
      new Option("--explore", "search for the bug in a built-in player, in simulation").conflicts([
        "ui",
        "record",
        "transport",
      ]),
    )
    .option("--json", "print one JSON value per object");
  addWatchFlags(command).action((flags: Flags) =>
    (flags.explore ? runSearch : flags.ui ? runLiveDemo : runDemo)(flags),
  );
}

async function runSearch(flags: Flags): Promise<void> {
  const [{ draft }, { runSearchDemo }] = await Promise.all([requireCodec(flags.draft), import("../demo/search.js")]);
  if (!(await runSearchDemo(draft, flags.json === true))) process.exitCode = EXIT.failed;
}

async function runLiveDemo(flags: Flags): Promise<void> {
  const [{ draft }, { startLiveDemo }] = await Promise.all([requireCodec(flags.draft), import("../demo/live.js")]);
  const stage = await startLiveDemo(draft, flags.transport, watchOptionsOf(flags));
  const stop = interrupted();
  const { port, url, certificateHash, uiUrl } = stage.proxy;
  const exposed = await exposureOf(stage.proxy, flags);
  if (flags.json) {
    console.log(toJson({ type: "Listening", port, url, certificateHash, uiUrl, exposed }));
  } else {
    console.log(`A publisher sends video and audio through the proxy at ${url}: draft ${draft}, ${stage.carrier}.`);
    console.log(`Open ${uiUrl} to watch, and to switch faults on and off. Ctrl-C ends.`);
  }
  warnOfExposure(exposed);
  await stop;
  await stage.close();
}

async function runDemo(flags: Flags): Promise<void> {
  const { draft: wanted, transport, json } = flags;
  const [{ draft, traits }, { FAULTS, runFaults }] = await Promise.all([
    requireCodec(wanted),
    import("../demo/faults.js"),
  ]);
  const outcomes = await runFaults(draft, transport, watchOptionsOf(flags), (carrier, url) => {
    if (json) return;
    console.log(`A publisher sends a track through the proxy at ${url} to a subscriber: draft ${draft}, ${carrier}.`);
    console.log(`The proxy's hook ${FAULTS}.\n`);
  });
  console.log(json ? outcomes.map(toJson).join("\n") : report(outcomes, traits.objectIds === "sent"));
  if (!outcomes.every(({ asExpected }) => asExpected)) process.exitCode = EXIT.failed;
}

function report(outcomes: readonly Outcome[], keepsIds: boolean): string {
  const paint = { passed: String, dropped: colors.red, delayed: colors.yellow };
  const rows = outcomes.map(({ groupId, objectId, action, latencyMs, asExpected }) => [
    String(groupId),
    String(objectId),
    paint[action](action),
    (latencyMs === undefined ? "never received" : `received after ${latencyMs.toFixed(1)} ms`) +
      (asExpected ? "" : colors.red(" (not what the proxy promised)")),
  ]);
  const count = (action: Outcome["action"]): number => outcomes.filter((outcome) => outcome.action === action).length;
  const received = outcomes.filter(({ latencyMs }) => latencyMs !== undefined).length;
  return [
    formatTable([["Group", "Object", "Proxy", "Subscriber"], ...rows]),
    "",
    `Sent ${outcomes.length}, dropped ${count("dropped")}, delayed ${count("delayed")}; the subscriber received ${received}.`,
    "An object behind a delayed one on the same stream waits for it. " +
      (keepsIds ? "Survivors keep their IDs." : "Objects carry no IDs here, so the subscriber sees no gap."),
  ].join("\n");
}
