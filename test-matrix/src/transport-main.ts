// Sweeps one transport in a process of its own. It takes a TransportJob as a message, and answers with the Run.

import { once } from "node:events";
import { type DraftId, loadInstalledDrafts } from "@moqtap/capability";
import { memoryRig } from "./rig.js";
import { run, trafficFor } from "./run.js";
import { type SocketRigName, socketRig } from "./socket-rig.js";

export interface TransportJob {
  readonly name: "memory" | SocketRigName;
  readonly drafts: readonly DraftId[];
  readonly exhaustive: boolean;
}

const [{ name, drafts, exhaustive }] = (await once(process, "message")) as [TransportJob];
await loadInstalledDrafts({ from: import.meta.url });
const rig = name === "memory" ? memoryRig : socketRig(name, exhaustive);
process.send?.(await run(rig, drafts.map(trafficFor)));
