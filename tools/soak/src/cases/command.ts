// Cases that run the `moqtap` command itself.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Case, MIB } from "../case.js";
import { MixedStreams } from "../mixed-streams.js";
import { startRelay } from "../peers.js";
import { CLI, HEAP_CAP } from "../proxy-process.js";
import { Rig } from "../rig.js";

/** Enough to fill the command's backlog, at any scale. */
const STREAMS_TO_FILL = 20_000;

const slowReader: Case = {
  name: "slow-reader",
  criterion:
    "while nobody reads `moqtap proxy --json`, 60,000 streams pass and memory levels off; printed and lost events then add up",
  capSeconds: 120,
  variants: [{ kind: "quic", mode: "hooked" }],
  async run(run): Promise<void> {
    const rig = await Rig.start(run, { flags: [] });
    const { lines } = rig.proxy;
    const seen = { printed: 0, lost: 0 };
    const caughtUp = new Promise<void>((resolve) => {
      lines.on("line", (line) => {
        const event = JSON.parse(line);
        if (event.type === "EventsLost") {
          seen.lost += event.count;
          resolve();
        } else seen.printed++;
      });
    });
    const before = await rig.proxy.read();
    lines.pause();
    const pair = await rig.connect();
    const traffic = new MixedStreams(pair);
    await traffic.exchange(STREAMS_TO_FILL);
    const full = await rig.proxy.read();
    await traffic.exchange(run.scaled(40_000));
    rig.checkGrowth(before, full, { held: 32 });
    rig.checkGrowth(full, await rig.proxy.read(), { held: 2 });

    lines.resume();
    await caughtUp;
    const lastSeq = new Promise<number>((resolve) => {
      lines.on("line", (line) => {
        const event = JSON.parse(line);
        if (event.type === "SessionEnded") resolve(event.seq);
      });
    });
    await rig.close(pair);
    const total = await lastSeq;
    run.note(`${seen.printed} events printed, ${seen.lost} lost`);
    assert.equal(seen.printed + seen.lost, total, "events vanished uncounted");
  },
};

const scenarioFile: Case = {
  name: "scenario-file",
  criterion: "`moqtap proxy --scenario` refuses a file one byte over 1 MiB, and one of 4 GiB, and names the limit",
  capSeconds: 60,
  variants: [{ kind: "quic", mode: "hooked" }],
  async run(run): Promise<void> {
    // The soak removes this directory when it ends.
    const file = join(process.env.MOQTAP_CACHE_DIR as string, "large.yaml");
    const { port } = await startRelay(run);
    const flags = ["--scenario", file, "--listen", "127.0.0.1:0", "--upstream", `moqt://127.0.0.1:${port}`];
    writeFileSync(file, "#");
    for (const size of [MIB + 1, 4096 * MIB]) {
      truncateSync(file, size);
      const started = performance.now();
      const command = [HEAP_CAP, fileURLToPath(CLI), "proxy", ...flags];
      const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: "utf8", timeout: 25_000 });
      run.note(`exit ${status} in ${Math.round(performance.now() - started)} ms`);
      assert(status, "it did not fail with an exit code");
      assert.match(stdout + stderr, /maxScenarioBytes/);
    }
  },
};

export const COMMAND_CASES: readonly Case[] = [slowReader, scenarioFile];
