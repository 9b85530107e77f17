import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Recording } from "@moqtap/recording";
import { describe, expect, test } from "vitest";
import { describeUnless, exchange, meet, relayCertificate, rig, scratch, startRelay } from "../support/rig.js";
import { HOSTILE_NAME, moqtap, route, VERSION_1, watched } from "../support/watching.js";

const FIXTURE = readFileSync(VERSION_1, "utf8").replaceAll("\r", "");
const FIXTURE_EVENTS = FIXTURE.trimEnd().split("\n").length - 1;

function file(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

async function read(path) {
  const recording = await Recording.open(path);
  const events = [];
  for await (const batch of recording.read((event) => event)) events.push(...batch);
  return { header: recording.header, events, warnings: recording.warnings() };
}

describe("recording", () => {
  async function recorded(name, reveal) {
    const record = join(scratch, name);
    const { proxy, meet } = await rig(route, { record, reveal, upstreamPath: "/room?jwt=relay-token" });
    await exchange(await meet({ path: "/room?jwt=client-token" }));
    await proxy.close();
    return { text: readFileSync(record, "utf8"), ...(await read(record)) };
  }
  const secrets = ["relay-token", "client-token", "zero"];
  const shown = (text) =>
    secrets.filter((each) => text.includes(each) || text.includes(Buffer.from(each).toString("hex")));

  test("every event is there under a versioned header, without payloads or tokens", async () => {
    const { text, header, events, warnings } = await recorded("plain.jsonl");
    expect(header).toMatchObject({ format: "moqtap-recording", version: 2 });
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.filter(({ type }) => type === "Object")).toHaveLength(3);
    expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(["Forwarded", "SessionEnded"]));
    expect([shown(text), warnings]).toEqual([[], []]);
  });

  test("payloads and tokens are there when asked for", async () => {
    expect(shown((await recorded("revealed.jsonl", { tokens: true, payloads: true })).text)).toEqual(secrets);
  });

  test("a file is overwritten only when asked", async () => {
    const path = file("precious.jsonl", "precious");
    await expect(rig(route, { record: path })).rejects.toThrow(/it exists/);
    expect(readFileSync(path, "utf8")).toBe("precious");
    await (await rig(route, { record: { path, overwrite: true } })).proxy.close();
    expect((await read(path)).header.version).toBe(2);
  });

  test("a killed run stays readable", async () => {
    const relay = await startRelay(route);
    const path = join(scratch, "killed.jsonl");
    const flags = ["--upstream", relay.url, "--upstream-hash", relayCertificate.hash, "--listen", "127.0.0.1:0"];
    const run = moqtap("proxy", ...flags, "--json", "--quiet", "--record", path);
    await exchange(await meet(route, await run.listening(), relay));
    await expect.poll(() => readFileSync(path, "utf8"), { timeout: 20_000 }).toMatch(/"objectId":"2".*\n/);
    run.child.kill("SIGKILL");
    await run.exited;
    expect((await read(path)).events.filter(({ type }) => type === "Object")).toHaveLength(3);
  });

  describeUnless(!existsSync("/dev/full") && "there is no /dev/full", "on a full disk", () => {
    test("the proxy does not start", async () => {
      const started = watched({ record: { path: "/dev/full", overwrite: true } });
      await expect(started).rejects.toThrow("Cannot write /dev/full: ENOSPC");
    });
  });
});

describe("reading", () => {
  test.each([
    ["as it was written", FIXTURE, 0, []],
    ["with CRLF and a byte order mark", `\ufeff${FIXTURE.replaceAll("\n", "\r\n")}`, 0, []],
    ["with no last line break", FIXTURE.trimEnd(), 0, []],
    ["with its last line cut", FIXTURE.slice(0, -20), 1, [/last line is cut/]],
    ["with a damaged line", FIXTURE.replace('"seq":3,', '"seq":"'), 1, [/1, from line 4/]],
    ["with a time that is null", FIXTURE.replace(/("seq":3,"time":)[\d.]+/, "$1null"), 1, [/1, from line 4/]],
  ])("version 1 opens %s", async (_, content, missing, expected) => {
    const { events, warnings } = await read(file("variant.jsonl", content));
    expect(events.filter(({ inferred }) => !inferred)).toHaveLength(FIXTURE_EVENTS - missing);
    expect(warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });

  test.each([
    ["a newer version", FIXTURE.replace('"version":1', '"version":3'), /version 3.*reads up to 2/],
    ["an empty file", "", /not a moqtap recording/],
    ["other JSON", "null\n", /not a moqtap recording/],
    ["binary data", Buffer.alloc(100, 0xff), /not a moqtap recording/],
  ])("%s is refused with the cause", async (_, content, cause) => {
    await expect(read(file("bad.jsonl", content))).rejects.toThrow(cause);
  });
});

describe("export", () => {
  test("qlog has the MoQT events, and what the proxy did", async () => {
    const { stdout } = await moqtap("export", VERSION_1, "--format", "qlog", "-o", "-").exited;
    const { file_schema, qlog_version, traces } = JSON.parse(stdout);
    const dataOf = (name) => traces[0].events.filter((event) => event.name === name).map(({ data }) => data);
    const messages = dataOf("moqt:control_message_parsed").map(({ message }) => message);
    expect(file_schema).toBe("urn:ietf:params:qlog:file:contained");
    // qvis needs these two.
    expect(qlog_version).toBe("0.3");
    expect(traces[0].events.every(({ group_id }) => typeof group_id === "string")).toBe(true);
    expect(traces[0].event_schemas).toContain("urn:ietf:params:qlog:events:moqt-07");
    expect(messages[0].parameters).toContainEqual({ name: "path", value: "/room?redacted" });
    expect(messages.filter(({ type }) => type === "subscribe")).toMatchObject([
      { request_id: 0, track_namespace: [{ value: "live" }], track_name: { value: "video" }, number_of_parameters: 0 },
      { track_name: { value_bytes: HOSTILE_NAME.toString("hex") } },
      { track_name: { value: "1234" } },
    ]);
    expect(messages.find(({ type }) => type === "request_error").reason).toEqual(expect.any(String));
    expect(dataOf("moqt:subgroup_header_parsed")[0]).toMatchObject({ group_id: 7, properties_present: true });
    expect(dataOf("moqt:subgroup_object_parsed").map((object) => object.object_id_delta)).toEqual([0, 0, 0, 2, 0]);
    expect(dataOf("moqt:subgroup_object_parsed")[0].properties).toEqual([
      { type: 0x40, value: 10 },
      { type: 0x41, length: 1, value_bytes: { length: 1, data: "10" } },
    ]);
    expect(dataOf("moqt:object_datagram_parsed")).toMatchObject([
      { group_id: "4611686018427387903", end_of_group: false },
    ]);
    expect(dataOf("moqt:fetch_object_parsed")).toMatchObject([{ group_id: 1, object_payload_length: 6 }]);
    expect(dataOf("moqtap:action_applied").map(({ action }) => action)).toContain("DropElide");
  });

  test("it goes beside the recording, and overwrites nothing unasked, and never the recording", async () => {
    const path = file("run.jsonl", FIXTURE);
    const html = file("run.html", "precious");
    expect(await moqtap("export", path).exited).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/--overwrite/),
    });
    expect((await moqtap("export", path, "-o", path, "--overwrite").exited).code).toBe(2);
    expect([readFileSync(html, "utf8"), readFileSync(path, "utf8")]).toEqual(["precious", FIXTURE]);
    expect((await moqtap("export", path, "--overwrite").exited).code).toBe(0);
    expect(readFileSync(html, "utf8")).toMatch(/^<!doctype html>/);
  });
});
