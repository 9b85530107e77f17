import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { parseHex } from "../src/pasted/hex.js";
import { BIN, moqtap } from "./command.js";

const decode = (draft, as, args, input) => moqtap(["decode", "--draft", draft, "--as", as, "--json", ...args], input);

test.each([
  "0a0b0cff",
  "0A 0B 0C FF",
  "0a:0b:0c:ff\r",
  "0x0A0B0CFF",
  "[0xa, 0xb, 0x0c, 0xff]",
  "\\x0a\\x0b\\x0c\\xff",
  '\ufeff"0a0b\u00a00cff"\t',
  "0a-0b-0c-ff",
])("%j is the same four bytes", (text) => {
  expect(parseHex(text)).toEqual(Uint8Array.of(0x0a, 0x0b, 0x0c, 0xff));
});

test.each([
  ["0a 0g", '"g" in the group at column 4 is not a hex digit'],
  ["0a b 0c", "the group at column 4 has an odd number of hex digits (1)"],
  ["\\x5\\x6", "the group at column 1 must have two hex digits after each \\x"],
  ['"\\x03\\x04abcd"', "the group at column 2 must have two hex digits after each \\x"],
])("%j is refused with its place", (text, message) => {
  expect(() => parseHex(text)).toThrow(message);
});

test("a stream gives its header and objects, with IDs above 2^53 intact", () => {
  const { status, json } = decode("14", "stream", ["10 01 c020000000000001 80", "05 02 cafe 00 00 03"]);
  expect(status).toBe(0);
  expect(json()).toMatchObject([
    {
      ok: true,
      header: { streamKind: "subgroup", trackAlias: "1", groupId: "9007199254740993", priority: 128 },
      objects: [
        { objectId: "5", payloadLength: 2, payload: "cafe", indexInStream: 0 },
        { objectId: "6", status: "3", payload: "", indexInStream: 1 },
      ],
    },
  ]);
});

test("standard input gives one answer per line, and a bad line fails the run without ending it", () => {
  const { status, json } = decode("draft-07", "control", [], "\ufeff0a 01 05\r\n\r\n0a 02 05\r\nzz\r\n0A0106 0a0107");
  expect(status).toBe(1);
  expect(json()).toMatchObject([
    { ok: true, messages: [{ type: "UNSUBSCRIBE", subscribeId: "5" }] },
    { ok: false, error: expect.stringMatching(/offset|byte/) },
    { ok: false, error: expect.stringContaining("not a hex digit") },
    { ok: true, messages: [{ subscribeId: "6" }, { subscribeId: "7" }] },
  ]);
});

test("it ends when its reader has gone, though its input goes on", async ({ onTestFinished }) => {
  const child = spawn(process.execPath, [BIN, "decode", "--draft", "7", "--as", "control"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdout.destroy();
  child.stdin.write("0a 01 05\n");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a dump's offset is not data, and what stood before the bytes is named", () => {
  const input = "0000  00 01 05 02 80 61 62 63\nDEBUG datagram: 00 01 05 02 80 61 62 63\n";
  const { json, stderr } = decode("14", "datagram", [], input);
  const objects = [{ trackAlias: "1", groupId: "5", objectId: "2", payload: "616263" }];
  expect(json()).toMatchObject([{ objects }, { objects }]);
  expect(stderr).toBe("moqtap: reading the bytes after DEBUG datagram:\n");
});

test.each(
  [
    ["stream", `10 01 05 80 ${"0001aa".repeat(1_000_000)}`, "up to 100000 messages or objects"],
    ["control", "0a000105".repeat(750_000), "up to 100000 messages or objects"],
    ["datagram", "00".repeat(9_000_000), "up to 16777216 characters"],
  ].map(([as, input, limit]) => ({ as, input, limit })),
)("a huge $as input is refused at its limit, and the next is read", ({ as, input, limit }) => {
  expect(decode("14", as, [], `${input}\nzz`).json()).toMatchObject([
    { ok: false, error: expect.stringContaining(limit) },
    { ok: false, error: expect.stringContaining("not a hex digit") },
  ]);
});

test("what the proxy would tolerate is still a violation here", () => {
  expect(decode("16", "stream", ["16 01 05 09 04 01 aa"]).json()).toMatchObject([{ ok: false, offset: 0 }]);
});

test("a body alone is read as the message that --type names", () => {
  expect(decode("16", "body", ["--type", "subscribe_ok", "00 01 00"]).json()).toMatchObject([
    { ok: true, messages: [{ type: "SUBSCRIBE_OK", requestId: "0", trackAlias: "1", parameters: [] }] },
  ]);
});

test("objects alone say nothing that only their header knew, and are not guessed at", () => {
  const [plain, either, neither] = decode(
    "14",
    "objects",
    [],
    "05 02 cafe\n050000 000000 000000 000000\n05 09 aa",
  ).json();
  expect(plain.objects).toEqual([
    { streamKind: "subgroup", objectId: "5", indexInStream: 0, extensions: [], payloadLength: 2, payload: "cafe" },
  ]);
  expect(plain.streamTypes).toEqual(["0x10", "0x12", "0x14", "0x18", "0x1a", "0x1c"]);
  expect(either).toMatchObject({ ok: false, error: expect.stringContaining("type 0x10 and 0x11. Say which") });
  expect(neither).toMatchObject({ ok: false, error: expect.stringContaining("Give --type to see why") });
  expect(decode("14", "objects", ["--type", "0x11", "05 00 01 aa  00 00 09 bb"]).json()).toMatchObject([
    {
      error: "payload at offset 7 is cut short by 8 byte(s)",
      offset: 7,
      objects: [{ payload: "aa" }, { objectId: "6" }],
    },
  ]);
});

test("what was read before an error is shown, and nothing after it", () => {
  const { stdout, status } = moqtap(["decode", "--draft", "18", "--as", "control", "05 00 04 10 02 6e 6f"]);
  expect(stdout).toMatch(
    /^REQUEST_ERROR\n {2}errorCode: 16\n {2}retryInterval: 2\nerror: \w+ at offset 6 is cut short\n$/,
  );
  expect(status).toBe(1);
  const inputs = "0a 0001 05  04 0006 00 01 02 02 07 3f\n0a 0001 05  04 0009 00\n3f 0001 00";
  const [parameters, cut, unknown] = decode("16", "control", [], inputs).json();
  expect(parameters.messages).toEqual([{ type: "UNSUBSCRIBE", requestId: "5" }]);
  expect(parameters.partial).toEqual({
    type: "SUBSCRIBE_OK",
    requestId: "0",
    trackAlias: "1",
    parameters: [{ type: "DELIVERY_TIMEOUT", value: "7" }],
  });
  expect([cut.partial, unknown.partial]).toEqual([{ type: "SUBSCRIBE_OK" }, { type: "0x3f" }]);
});

test("the group order decides a fetch stream's deltas", () => {
  const input = ["05 04  1c 09 00 80 01 aa  0c 01 00 01 bb"];
  const groups = (args) =>
    decode("18", "stream", args)
      .json()[0]
      .objects.map(({ groupId }) => groupId);
  expect([groups(input), groups(["--group-order", "descending", ...input])]).toEqual([
    ["9", "11"],
    ["9", "7"],
  ]);
});

test("an escape sequence from the wire never reaches the terminal", () => {
  const { stdout } = moqtap(["decode", "--draft", "14", "--as", "control", "10 0005 04 1b5b324a"]);
  expect(stdout).toBe("GOAWAY\n  newSessionUri: 0x1b5b324a\n");
});

test.each([
  [["--draft", "99", "--as", "control", "00"], "Draft 99 (@moqtap/draft-99) is not installed"],
  [["--draft", "x", "--as", "control", "00"], "A draft is a number"],
  [["--draft", "14", "00"], "--as"],
  [["--draft", "14", "--as", "body", "00"], "needs --type with one of"],
  [["--draft", "14", "--as", "objects", "--type", "16", "00"], "--type is one of 0x5, 0x10"],
])("decode %j is wrong usage", (args, cause) => {
  expect(moqtap(["decode", ...args])).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(cause) });
});
