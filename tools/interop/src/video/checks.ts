// examples/video, run as its README says. Each check knows what the verdicts must be.

import type { DraftId } from "@moqtap/capability";
import type { Outcome } from "../verdict.js";
import { playsFromRecording } from "./replay.js";
import type { Stage } from "./stage.js";

const RUNS = 5;
const GROUP_MS = 1_000;

export interface VideoCheck {
  readonly name: string;
  /** Without it the peers choose, as they do by default. */
  readonly requiredDraft?: number;
  run(stage: Stage): Promise<Outcome>;
}

/** A busy machine also stops the picture. So the freeze must lie between the frames on either side of the lost group. */
function freezeAround(group: number, output: string): number | undefined {
  const freezes = [...output.matchAll(/frozen for (\d+) ms, between the frames at (\d+) and (\d+) ms/g)];
  const found = freezes.find(
    ([, , last, next]) => Number(last) < group * GROUP_MS && Number(next) >= (group + 1) * GROUP_MS,
  );
  return found && Number(found[1]);
}

async function loseKeyframes(stage: Stage): Promise<Outcome> {
  const relay = await stage.startRelay("serve");
  const freezes: number[] = [];
  for (let count = 1; count <= RUNS; count++) {
    const { report, output } = await stage.run(`lost-keyframe-${count}`, "lost-keyframe.yaml", relay.url);
    if (report.outcome !== "pass") return { failure: `run ${count}: ${report.outcome}: ${report.reasons.join("; ")}` };
    const lost = report.rules?.[0]?.units[0];
    const freezeMs = freezeAround(Number(/(\d+)\/0$/.exec(lost ?? "")?.[1]), output);
    if (freezeMs === undefined) {
      // A starved player is still working through the relay's backlog, and is too far behind to miss the group.
      const starvedMs = report.metrics?.starvedMs?.max ?? 0;
      return { failure: `run ${count}: it did not freeze at ${lost}; the page was starved for up to ${starvedMs} ms` };
    }
    freezes.push(freezeMs);
  }
  return { remark: `It froze at the lost group in each run, for ${freezes.join(", ")} ms.` };
}

/** A suite names a scenario with the variables that it sets. */
function sourceOf(name: string): string {
  return name.replace(/ \(.*/, "");
}

/** `bugs` gives, for each scenario that must fail, what its reason must say. Any other must pass. */
function suite(kind: "player" | "relay", bugs: Readonly<Record<string, RegExp>>): VideoCheck {
  const name = `builtin:${kind}`;
  const run = async (stage: Stage): Promise<Outcome> => {
    const relay = await stage.startRelay(kind === "relay" ? "relay" : "serve");
    const { report } = await stage.run(kind, name, relay.url, { playerFlags: kind === "relay" ? ["--publish"] : [] });
    const { scenarios = [], durationMs } = report;
    const wrong = scenarios
      .filter(({ scenario, outcome, reasons }) => {
        const reason = bugs[sourceOf(scenario)];
        return reason ? outcome !== "fail" || !reason.test(reasons.join()) : outcome !== "pass";
      })
      .map(({ scenario, outcome, reasons }) => [scenario, outcome, ...reasons].join(": "));
    const missing = Object.keys(bugs).filter((bug) => !scenarios.some(({ scenario }) => sourceOf(scenario) === bug));
    const failure = [...wrong, ...missing.map((bug) => `${bug} was not run`)].join("; ");
    if (failure || scenarios.length === 0) return { failure: failure || "no scenario was run" };
    const passed = scenarios.length - Object.keys(bugs).length;
    const failed = Object.keys(bugs).map((bug) => ` ${bug} failed, as it should.`);
    return { remark: `In ${Math.round(durationMs / 1000)} s, ${passed} scenarios passed.${failed.join("")}` };
  };
  return { name, run };
}

const PLAYWRIGHT: VideoCheck = { name: "the Playwright test", run: (stage) => stage.playwright() };

const replay = (draft: DraftId): VideoCheck => ({ name: "a replay", run: (stage) => playsFromRecording(stage, draft) });

export const VIDEO_CHECKS: readonly VideoCheck[] = [
  ...[PLAYWRIGHT, replay("lite-05")].map((check) => ({ ...check, name: `${check.name} on moq-lite` })),
  ...[
    PLAYWRIGHT,
    replay(16),
    { name: "a lost keyframe", run: loseKeyframes },
    suite("player", { "builtin:goaway": /the client unsubscribed .* took no new media/ }),
    suite("relay", {}),
  ].map((check) => ({ ...check, name: `${check.name} on draft 16`, requiredDraft: 16 })),
];

export function nameOfCheck({ name }: VideoCheck): string {
  return `video ${name}`;
}
