// Runs inside a one-draft install. Arguments: the draft, a file with every draft's traffic, and a file for the result.

import { readFile, writeFile } from "node:fs/promises";
import { deserialize } from "node:v8";
import { loadInstalledDrafts } from "@moqtap/capability";
import { memoryRig } from "./rig.js";
import { run } from "./run.js";

const [draft, trafficFile, resultFile] = process.argv.slice(2) as [string, string, string];
const installed = (await loadInstalledDrafts()).join();
if (installed !== draft) throw new Error(`Only draft ${draft} should be installed here, but these are: ${installed}`);

const traffic = deserialize(await readFile(trafficFile));
await writeFile(resultFile, JSON.stringify(await run(memoryRig, traffic, `only draft ${draft} installed`)));
