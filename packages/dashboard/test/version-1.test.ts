// Each .trace.jsonl is what release 0.1.0 made of the recording beside it, without the messages' own events.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Recording } from "@moqtap/recording";
import { expect, test } from "vitest";
import { TraceBuilder } from "../src/trace/builder.js";
import { Mark } from "../src/trace/trace.js";

const fixture = (name) => fileURLToPath(new URL(`../../../tools/tests/e2e/fixtures/${name}.jsonl`, import.meta.url));
const NEWER = [
  "event",
  "refused",
  "changes",
  "violations",
  "faults",
  "incidents",
  "incidental",
  "alias",
  "track",
  "aside",
  "codes",
];
const pictureOf = ({ trace }) =>
  JSON.parse(JSON.stringify(trace, (key, value) => (NEWER.includes(key) ? undefined : value)));

/** Puts right what the release drew wrongly: a wait that was cut short is no refusal, and a blackhole drops no object. */
function mend({ notes, objects }) {
  for (const note of notes) {
    const index = objects.seq.indexOf(note.unit);
    if (note.text.startsWith("Pass failed")) {
      Object.assign(note, { mark: Mark.Reset, text: note.text.replace("Pass failed", "Never left") });
      objects.mark[index] = Mark.Reset;
    } else if (note.text.startsWith("Black hole")) {
      const text = note.text.replace("Black hole", "Blackhole");
      Object.assign(note, { mark: Mark.Held, text, unit: undefined, lane: undefined });
      objects.mark[index] = Mark.None;
    }
  }
}

// The second has drops, resets, a stop, a blackhole, a reused alias, data before its name, a fetch and shaping.
test.each(["version-1", "version-1-faults"])("%s looks as it did in the release that wrote it", async (name) => {
  const released = JSON.parse(readFileSync(fixture(`${name}.trace`), "utf8"));
  // The release gave this object up twice, at its stream's reset and at the ActionFailed after it. The first now counts.
  if (name === "version-1-faults") expect(released.sessions[0].objects.end.splice(4, 1, 1066.726)).toEqual([1067.419]);
  released.sessions.forEach(mend);
  const builder = new TraceBuilder(1_000_000);
  const recording = await Recording.open(fixture(name));
  for await (const _ of recording.read((event) => builder.add(event)));
  expect(pictureOf(builder)).toEqual(released);
  expect(recording.warnings()).toEqual([]);

  const withoutReader = new TraceBuilder(1_000_000);
  const [, ...lines] = readFileSync(fixture(name), "utf8").trim().split("\n");
  for (const line of lines) withoutReader.add(JSON.parse(line));
  expect(pictureOf(withoutReader)).not.toEqual(released);
});
