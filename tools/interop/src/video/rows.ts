import { type Peers, whyMissing } from "../install.js";
import type { Outcome } from "../verdict.js";
import type { VideoCheck } from "./checks.js";
import { Stage } from "./stage.js";

export type VideoRow = { readonly check: VideoCheck } & ({ readonly outcome: Outcome } | { readonly skipped: string });

export async function runVideoRow(check: VideoCheck, peers: Peers): Promise<VideoRow> {
  const skipped = whyMissing(peers, ["video"]);
  if (skipped) return { check, skipped };
  const stage = new Stage(peers, check.requiredDraft);
  const outcome = await check.run(stage).catch((error: Error) => ({ failure: error.message }));
  await stage.close();
  return { check, outcome: { ...outcome, violations: stage.violations } };
}
