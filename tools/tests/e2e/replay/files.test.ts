// Which recordings can be replayed, and what is said of those that cannot.

import { appendFileSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { EventFile } from "@moqtap/recording/internal";
import { expect, test, vi } from "vitest";
import { VERSION_1 } from "../../support/watching.js";
import { FRAME_MS, groups, newPath, placesOf, record, replay, textsOf, threeGroups } from "./rig.js";

const recording = await record(16);

async function play(source, { draft = 16, namespace = "live/cam", ms = 1000 } = {}) {
  const rig = await replay(source);
  const subscription = (await rig.connect(draft)).subscribe(namespace, "video");
  await rig.clock.advance(ms);
  return { ...rig, objects: subscription.objects };
}

function fileOf(content, path = newPath()) {
  writeFileSync(path, content);
  return path;
}

test.each([
  [VERSION_1, 16],
  [VERSION_1, 23],
  [VERSION_1.replace(".jsonl", "-faults.jsonl"), 18],
])("a version-1 recording gives all that the relay sent (%#)", async (path, draft) => {
  const lines = readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const sent = lines.filter(
    ({ type, sessionId, streamKind, track }) =>
      ["Object", "Datagram"].includes(type) && sessionId === 1 && streamKind !== "fetch" && track?.name === "video",
  );
  const { objects } = await play(`${path},session=1`, { draft, namespace: "live", ms: 5000 });
  expect(lines[0].version).toBe(1);
  expect(sent.length).toBeGreaterThan(4);
  expect(placesOf(objects)).toEqual(placesOf(sent));
  expect(objects.map(({ payload }) => payload.length)).toEqual(sent.map(({ payloadLength }) => payloadLength));
});

test("an object is read from the file only when it is due", async () => {
  const reads = vi.spyOn(EventFile.prototype, "eventAt");
  const { objects, clock } = await play(recording, { ms: 4 * FRAME_MS });
  expect(objects.length).toBeLessThan(5);
  expect(reads.mock.calls.length).toBeLessThanOrEqual(objects.length + 1);
  await clock.advance(1000);
  expect(reads).toHaveBeenCalledTimes(9);
  reads.mockRestore();
});

test("the fullest session is used, unless another is named", async () => {
  const short = async ({ subscribe }) =>
    void (await subscribe("video")).send({ groupId: 1, objectId: 0, payload: "a" });
  const path = await record(16, [short, threeGroups]);
  const fullest = await play(path);
  expect(placesOf(fullest.objects)).toEqual(groups(10, 3));
  expect(fullest.notes).toEqual(["2 of its sessions have objects. Tracks come from session 2."]);
  expect(textsOf((await play(`${path},session=1`)).objects)).toEqual(["a"]);
  await expect(replay(`${path},session=3`)).rejects.toThrow(/has no session 3. It has sessions 1 to 2/);
});

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["CRLF line ends", (text) => text.replaceAll("\n", "\r\n")],
  ["blank lines", (text) => text.replaceAll("\n", "\n\n")],
  ["its last line cut off", (text) => text.slice(0, -20)],
])("a file with %s plays the same", async (_, change) => {
  const { objects } = await play(fileOf(change(readFileSync(recording, "utf8"))));
  expect(textsOf(objects)).toEqual(groups(10, 3).map((place) => `frame ${place}`));
});

test("a comma or a space may be part of the file's name", async () => {
  const path = join(dirname(recording), "take 2,final.jsonl");
  copyFileSync(recording, path);
  expect((await play(`${path},loop`)).objects.length).toBeGreaterThan(9);
});

test.each([
  ["is missing", async () => newPath(), /ENOENT|no such file|does not exist/],
  ["is a directory", async () => dirname(recording), /must be a plain file/],
  ["is not a recording", async () => fileOf("version: 1\n"), /not a .*recording/],
  ["has no objects", () => record(16, async () => {}), /the relay sent no objects/],
  ["is not named", async () => ",loop", /No recording is named/],
])("a file that %s is refused at the start", async (_, make, reason) => {
  await expect(replay(await make())).rejects.toThrow(reason);
});

test("the file that is replayed is not recorded over", async () => {
  const before = readFileSync(recording, "utf8");
  const options = { record: { path: recording, overwrite: true } };
  await expect(replay(recording, options)).rejects.toThrow(/that is the file being replayed/);
  expect(readFileSync(recording, "utf8")).toBe(before);
});

test("once the file has changed, a client is refused with that reason", async () => {
  const path = fileOf(readFileSync(recording));
  const { connect, clock } = await replay(path);
  appendFileSync(path, "\n");
  const client = await connect(16);
  await clock.advance(500);
  expect(Buffer.from((await client.closed).reason).toString()).toMatch(/has changed since the replay began/);
});
