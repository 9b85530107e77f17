// Runs inside a one-draft install. It takes an InstallJob as a message, and answers with the Run.

import { once } from "node:events";
import { type DraftId, loadInstalledDrafts } from "@moqtap/capability";
import { memoryRig } from "./rig.js";
import { run } from "./run.js";
import type { Traffic } from "./traffic.js";

export interface InstallJob {
  readonly draft: DraftId;
  /** Every draft's, since this process can write only its own. */
  readonly traffic: readonly Traffic[];
}

const [{ draft, traffic }] = (await once(process, "message")) as [InstallJob];
const installed = (await loadInstalledDrafts()).join();
if (installed !== String(draft))
  throw new Error(`Only draft ${draft} should be installed, but these are: ${installed}`);
process.send?.(await run(memoryRig, traffic, `only draft ${draft} installed`));
