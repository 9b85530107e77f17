import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EventLog } from "@moqtap/recording/internal";
import { expect, onTestFinished, test } from "vitest";
import { startRecorder } from "../src/recorder.js";

/** Records `count` events that all come in one turn of the event loop, and returns each line's `seq`. */
async function recordBurst(count, fields) {
  const directory = mkdtempSync(join(tmpdir(), "moqtap-recorder-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const path = join(directory, "run.jsonl");
  const log = new EventLog();
  const close = await startRecorder(log, { path }, { startedAt: "", upstream: "" });
  for (let seq = 1; seq <= count; seq++) log.add({ type: "Object", seq, time: 0, sessionId: 1, ...fields });
  await close();
  const [, ...lines] = readFileSync(path, "utf8").trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line).seq);
}

test.each([
  ["more events", 200_000, {}],
  ["more payload", 24, { payload: new Uint8Array(1024 * 1024) }],
])("a burst of %s than the log holds is recorded whole", async (_, count, fields) => {
  const seqs = await recordBurst(count, fields);
  expect([seqs.length, seqs.findIndex((seq, index) => seq !== index + 1)]).toEqual([count, -1]);
});
